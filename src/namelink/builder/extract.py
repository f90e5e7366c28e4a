"""Export of a dump's articles as JSON Lines."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from namelink.dump.pages import PageBatch, read_batches
from namelink.dump.revisions import select_newest_revisions
from namelink.errors import DumpError
from namelink.jit.types import Mask
from namelink.parallel import map_ordered
from namelink.site import Site
from namelink.wikitext import WikitextParser
from namelink.wikitext.jsonl import to_json_lines

BATCH_BYTES = 4 << 20  # of XML; large enough to amortise the Python overhead per batch


def extract_lines(
    paths: Iterable[Path], site: Site, worker_count: int
) -> Generator[tuple[memoryview, int]]:
    """Yield chunks of complete lines, each with the number of file bytes read for it.

    A DumpError is raised only after the lines that precede it have been yielded.
    """
    parser = WikitextParser(site)
    newest_revision_masks: list[Mask] = []
    # Wikimedia's dumps have unique titles, so they need no costly deduplication pass.
    if not site.is_wikimedia:
        paths = list(paths)
        newest_revision_masks = select_newest_revisions(
            _read_articles_until_error(paths, site, worker_count)
        )

    def convert_batch(
        indexed_batch: tuple[int, PageBatch],
    ) -> tuple[memoryview, int, DumpError | None]:
        batch_index, batch = indexed_batch
        articles, error = batch.parse_articles(site)
        if batch_index < len(newest_revision_masks):
            articles = articles.filter(newest_revision_masks[batch_index])
        pages, links = parser.parse(articles)
        # For a redirect to another namespace, the parser has no target but the XML may have one.
        has_external_target = pc.and_(
            pc.equal(pages["redirect"], ""), articles["redirect"].is_valid()
        )
        redirects = pc.if_else(has_external_target, articles["redirect"], pages["redirect"])
        pages = pages.drop_columns("redirect").append_column("redirect", redirects)
        return to_json_lines(pages, links), batch.compressed_bytes, error

    with closing(_read_all_batches(paths, worker_count)) as batches:
        for lines, stored_bytes, error in map_ordered(
            convert_batch, enumerate(batches), worker_count
        ):
            yield lines, stored_bytes
            if error:
                raise error


def _read_all_batches(paths: Iterable[Path], worker_count: int) -> Generator[PageBatch]:
    for path in paths:
        yield from read_batches(path, BATCH_BYTES, worker_count)


def _read_articles_until_error(
    paths: list[Path], site: Site, worker_count: int
) -> Iterator[pa.Table]:
    """Stop silently at a DumpError, which the output pass reports at the same position."""
    with suppress(DumpError), closing(_read_all_batches(paths, worker_count)) as batches:
        for articles, error in map_ordered(
            lambda batch: batch.parse_articles(site), batches, worker_count
        ):
            yield articles
            if error:
                return
