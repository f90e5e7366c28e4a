"""Streaming linking of documents, with partial batches for slow sources."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence

from namelink.corpus.document import Document, DocumentWithLinks
from namelink.corpus.readers.markdown_masking import mask_markdown
from namelink.records import Span
lazy from namelink.linker import Linker

_BURST_TIMEOUT_SECONDS = 0.05
_MAX_QUEUED_DOCUMENTS = 64
_MAX_READ_AHEAD_CHARACTERS = 1_000_000  # read-ahead pauses after a longer document


def link_documents(
    linker: Linker,
    documents: Iterable[Document],
    *,
    workers: int | None = None,
    candidates: int = 0,
    explain: bool = False,
    on_pause: Callable[[], object] | None = None,
) -> Iterator[DocumentWithLinks]:
    """Yield each document with its links, in input order.

    With `on_pause`, a partial batch is linked whenever `documents` blocks. `on_pause` is called
    after its results have been yielded.
    """
    pending_documents: deque[Document] = deque()

    def iter_inputs(burst: Iterable[Document]) -> Iterator[tuple[str, Sequence[Span] | None]]:
        for document in burst:
            pending_documents.append(document)
            text = (
                mask_markdown(document.text)
                if document.file_format == "markdown"
                else document.text
            )
            yield text, document.spans

    for burst in _split_into_bursts(documents) if on_pause else [documents]:
        predictions = linker.link_many(
            iter_inputs(burst), workers=workers, candidates=candidates, explain=explain
        )
        for links in predictions:
            yield pending_documents.popleft(), links
        if on_pause:
            on_pause()


def _split_into_bursts(documents: Iterable[Document]) -> Iterator[Iterator[Document]]:
    """Split `documents` wherever the cumulative wait exceeds _BURST_TIMEOUT_SECONDS."""
    document_queue: queue.Queue[Document | BaseException] = queue.Queue(_MAX_QUEUED_DOCUMENTS)
    final_exception: BaseException | None = None

    def fill_queue() -> None:
        try:
            for document in documents:
                document_queue.put(document)
                if len(document.text) > _MAX_READ_AHEAD_CHARACTERS:
                    document_queue.join()
            document_queue.put(StopIteration())
        except BaseException as error:
            document_queue.put(error)

    def iter_burst() -> Iterator[Document]:
        nonlocal final_exception
        item = document_queue.get()
        remaining_seconds = _BURST_TIMEOUT_SECONDS
        while isinstance(item, Document):
            document_queue.task_done()
            yield item
            wait_start_time = time.monotonic()
            try:
                item = document_queue.get(timeout=max(remaining_seconds, 0))
            except queue.Empty:
                return
            remaining_seconds -= time.monotonic() - wait_start_time
        final_exception = item

    threading.Thread(target=fill_queue, daemon=True).start()
    while final_exception is None:
        yield iter_burst()
    if not isinstance(final_exception, StopIteration):
        raise final_exception
