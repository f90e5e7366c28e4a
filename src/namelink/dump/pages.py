"""XML dump reader: parses the header and splits the pages into batches for worker threads."""

import html
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from lxml import etree

from namelink.dump.header import parse_header
from namelink.dump.scanner import PageColumns, scan_pages
from namelink.dump.streams import StreamDecodeError, read_chunks
from namelink.errors import DumpError
from namelink.jit.scan import PADDING_BYTES
from namelink.site import Site

MAX_REVISION_BYTES = 64 << 20  # of XML; MediaWiki's default limit is 2 MB

_ROOT_TAG = re.compile(rb"<mediawiki[\s>]")
_HEADER_END = re.compile(rb"<page[\s>]|</mediawiki\s*>")
_FOOTER = re.compile(rb"</mediawiki\s*>\s*(<!--.*?-->\s*)?\Z", re.DOTALL)
_STUB_TEXT_TAG = re.compile(rb'<text (?=[^>]*\b(id|location)=")(?=[^>]*\bbytes="[1-9])[^>]*/>')
_TIMESTAMP = re.compile(rb"<timestamp>([^<]*)")
_PAGE_END, _REVISION_END = b"</page>", b"</revision>"
# Title prefixes that mark non-articles when a dump lists no namespaces.
_DEFAULT_NAMESPACE_PREFIXES = (
    "Talk|(User|Project|Wikipedia|File|Image|MediaWiki|Template|Help|Category|Portal|Module)"
    "( talk)?"
)
_REDOWNLOAD_REMEDY = "Download it again."


def read_site(path: Path) -> Site:
    """Return the Site described by the header of the dump at `path`."""
    first_chunk = b""
    with closing(read_chunks(path, 1)) as chunks:
        try:
            first_chunk = next(chunks, (b"", 0))[0]
            if not _HEADER_END.search(first_chunk):
                next(chunks, None)
        except StreamDecodeError as error:
            raise _create_parse_error(
                path, first_chunk, len(first_chunk), f"is truncated or corrupt ({error})"
            ) from None
    root_match, end_match = _ROOT_TAG.search(first_chunk), _HEADER_END.search(first_chunk)
    if not root_match:
        raise DumpError(
            f"{path} is not a MediaWiki XML dump: it does not start with <mediawiki>. "
            "Pass a file such as enwiki-20260901-pages-articles.xml.bz2."
        )
    if not end_match:
        raise _create_parse_error(path, first_chunk, len(first_chunk), "is truncated")
    if b"</text>" not in first_chunk and _STUB_TEXT_TAG.search(first_chunk):
        raise DumpError(f"{path} is a stub dump, with no text. Pass the pages-articles dump.")
    try:
        return parse_header(first_chunk[root_match.start() : end_match.start()] + b"</mediawiki>")
    except (etree.XMLSyntaxError, ValueError) as error:
        raise DumpError(f"{path} has a malformed header ({error}). {_REDOWNLOAD_REMEDY}") from None


@dataclass(frozen=True)
class PageBatch:
    """The unparsed XML of consecutive complete pages."""

    path: Path
    chunks: list[bytes]
    offset: int  # in the decompressed XML
    compressed_bytes: int  # read from the file since the previous batch
    truncation_error: DumpError | None = None  # Set if the file is truncated after these pages.

    def parse_articles(self, site: Site) -> tuple[pa.Table, DumpError | None]:
        """Return the articles that precede the first error, and that error or None.

        The table's columns are `id`, `title`, `text`, `redirect` and `timestamp`.
        """
        xml = b"".join([*self.chunks, bytes(PADDING_BYTES)])
        xml_length = len(xml) - PADDING_BYTES
        error_offset, cause = _find_invalid_utf8(xml), "is not UTF-8"
        columns = PageColumns.allocate(xml_length)
        content_namespaces = np.array(site.content_namespaces, np.int64)
        scan_error_offset = scan_pages(
            np.frombuffer(xml, np.uint8),
            xml_length if error_offset < 0 else error_offset,
            content_namespaces,
            columns,
        )
        if error_offset < 0:
            error_offset, cause = scan_error_offset, "is not well-formed XML"
        row_count = int(columns.texts.row_count[0])
        titles = columns.titles.to_arrow()[:row_count]
        redirects = pc.if_else(
            columns.is_redirect[:row_count], columns.redirects.to_arrow()[:row_count], None
        )
        table = pa.table(
            [
                columns.ids[:row_count],
                titles,
                columns.texts.to_arrow(),
                redirects,
                columns.timestamps[:row_count],
            ],
            names=["id", "title", "text", "redirect", "timestamp"],
        )
        if not columns.has_namespace[:row_count].all():
            excluded_namespaces = set(site.namespaces.values()) - {0, *site.content_namespaces}
            prefixes = map(re.escape, site.get_namespace_names(*excluded_namespaces))
            has_prefix = pc.match_substring_regex(
                titles, f"^({'|'.join(prefixes) or _DEFAULT_NAMESPACE_PREFIXES}):"
            )
            table = table.filter(pc.or_(columns.has_namespace[:row_count], pc.invert(has_prefix)))
        if error_offset < 0:
            return table, self.truncation_error
        return table, _create_parse_error(
            self.path, xml[:error_offset], self.offset + error_offset, cause
        )


def read_batches(path: Path, batch_bytes: int, worker_count: int) -> Generator[PageBatch]:
    """Split a dump into batches of about `batch_bytes`, independent of `worker_count`."""
    read_site(path)
    pending_chunks: list[bytes] = []
    pending_bytes = offset = end_offset = reported_position = 0
    previous_chunk, cause = b"", "is truncated"
    try:
        with closing(read_chunks(path, worker_count)) as chunks:
            for chunk, file_position in chunks:
                end_offset += len(chunk)
                pending_bytes += len(chunk)
                split_index = chunk.rfind(_PAGE_END) if pending_bytes >= batch_bytes else -1
                if split_index >= 0:
                    split_index += len(_PAGE_END)
                    previous_chunk = chunk[:split_index]
                    yield PageBatch(
                        path,
                        [*pending_chunks, previous_chunk],
                        offset,
                        file_position - reported_position,
                    )
                    pending_chunks, pending_bytes = [chunk[split_index:]], len(chunk) - split_index
                    reported_position = file_position
                    offset = end_offset - pending_bytes
                    continue
                pending_chunks.append(chunk)
                if pending_bytes > batch_bytes + MAX_REVISION_BYTES:
                    pending_chunks = list(_drop_old_revisions(b"".join(pending_chunks)))
                    pending_bytes = sum(map(len, pending_chunks))
                    if len(pending_chunks[-1]) > MAX_REVISION_BYTES:
                        raise DumpError(
                            f"{path} has a page of over {MAX_REVISION_BYTES >> 20} MB"
                            f"{_describe_last_page(b''.join(pending_chunks))}. "
                            "Remove that page from the dump."
                        )
    except StreamDecodeError as error:
        cause = f"is truncated or corrupt ({error})"
    remainder = b"".join(pending_chunks)
    is_complete = cause == "is truncated" and _FOOTER.search(remainder[-4096:])
    split_index, truncation_error = len(remainder), None
    if not is_complete:
        split_index -= len(remainder.rpartition(_PAGE_END)[2])
        truncation_error = _create_parse_error(path, previous_chunk + remainder, end_offset, cause)
    compressed_bytes = max(path.stat().st_size - reported_position, 0)
    yield PageBatch(path, [remainder[:split_index]], offset, compressed_bytes, truncation_error)


def _drop_old_revisions(xml: bytes) -> Iterator[bytes]:
    """Drop all but the newest complete revision of the last page in `xml`.

    The full history of a page may not fit in memory.
    """
    page_start = max(xml.rfind(_PAGE_END), 0)
    revisions_start = xml.find(b"<revision", page_start)
    if revisions_start < 0:
        yield from (xml[:page_start], xml[page_start:])
        return
    *revisions, remainder = xml[revisions_start:].split(_REVISION_END)
    yield xml[:revisions_start]
    if revisions:
        yield max(reversed(revisions), key=_get_revision_sort_key) + _REVISION_END
    yield remainder


def _get_revision_sort_key(revision: bytes) -> bytes:
    timestamp_match = _TIMESTAMP.search(revision)
    return (
        timestamp_match[1]
        if timestamp_match and not re.search(rb"<text [^>]*deleted=", revision)
        else b""
    )


def _find_invalid_utf8(xml: bytes) -> int:
    """Return the offset of the first byte that is not valid UTF-8, or -1."""
    offsets = pa.py_buffer(np.array([0, len(xml)], np.int32))
    try:
        # Arrow validates without holding the GIL, but only Python reports the error's offset.
        pc.cast(pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(xml)]), "string")
    except pa.ArrowInvalid:
        try:
            xml.decode()
        except UnicodeDecodeError as error:
            return error.start
    return -1


def _describe_last_page(xml: bytes) -> str:
    start = xml.rfind(b"<title>", 0, max(xml.rfind(b"</title>"), 0))
    if start < 0:
        return ""
    title = xml[start + len("<title>") : start + 300].partition(b"<")[0].decode(errors="replace")
    return f", {'after' if _PAGE_END in xml[start:] else 'in'} the page {html.unescape(title)!r}"


def _create_parse_error(path: Path, preceding_xml: bytes, offset: int, cause: str) -> DumpError:
    return DumpError(
        f"{path} {cause} at byte {offset:,} of its XML{_describe_last_page(preceding_xml)}. "
        f"{_REDOWNLOAD_REMEDY}"
    )
