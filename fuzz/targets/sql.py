"""Fuzz target: SQL rows round-trip at any chunk size; corrupt input raises only DumpError."""

import re
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import strategies as st

from namelink.dump import sql, streams
from namelink.errors import DumpError

_FRAGMENTS = [b"(", b")", b",", b"'", b"\\", b";", b"),(", b"1", b"\n", b"\0", b"NULL"]
_BLOBS = st.lists(st.sampled_from(_FRAGMENTS) | st.binary(max_size=3), max_size=6).map(b"".join)
_ROWS = st.lists(st.tuples(st.integers(0, 2**40), _BLOBS, _BLOBS), min_size=1, max_size=8)

INPUT_STRATEGY = st.tuples(
    _ROWS, st.integers(120, 200), st.integers(0, 300), st.integers(0, 300), _BLOBS
)


def _quote_blob(blob):
    escapes = {b"\n": b"\\n", b"\0": b"\\0"}
    return b"'%s'" % re.sub(
        rb"['\\\n\0]", lambda match: escapes.get(match[0], b"\\" + match[0]), blob
    )


def _write_and_read_rows(path, content):
    path.write_bytes(content)
    batches = sql.read_rows(path, "page_props", ["pp_page", "pp_propname", "pp_value"])
    return [tuple(row.values()) for batch in batches for row in batch.to_pylist()]


def check_input(value):
    rows, streams.CHUNK_BYTES, start, end, replacement = value
    values = b",".join(
        b"(%d,%s,%s,NULL)" % (page_id, *map(_quote_blob, blobs)) for page_id, *blobs in rows
    )
    content = b"INSERT INTO `page_props` VALUES %s;\n" % values
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "page_props.sql")
        assert _write_and_read_rows(path, content) == [
            (b"%d" % page_id, *blobs) for page_id, *blobs in rows
        ]
        with suppress(DumpError):
            _write_and_read_rows(path, content[:start] + replacement + content[end:])
