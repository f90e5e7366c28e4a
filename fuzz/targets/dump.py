"""Fuzz target: a corrupted XML dump yields valid tables or raises DumpError."""

import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import strategies as st

from namelink.dump.pages import read_batches, read_site
from namelink.errors import DumpError

_VALID_DUMP = (
    b'<mediawiki><siteinfo><base>http://a/wiki/B</base><namespaces><namespace key="1">T</namespace>'
    b'</namespaces></siteinfo><page><title>A</title><ns>0</ns><id>1</id><redirect title="B"/>'
    b"<revision><timestamp>1</timestamp><model>wikitext</model><text>a &lt; b</text></revision>"
    b"</page><page><title>C</title><revision><text>[[d]]</text></revision></page></mediawiki>"
)
_FRAGMENTS = b"< > </ /> & &# &#x ; ' \" = <!-- --> <![CDATA[ ]]> <page> </page> <text> <a> [ \xc3"
_INSERTIONS = st.lists(st.sampled_from(_FRAGMENTS.split()) | st.binary(max_size=2), max_size=5)

INPUT_STRATEGY = st.lists(
    st.tuples(st.integers(0, len(_VALID_DUMP)), st.integers(0, 9), _INSERTIONS), max_size=3
)


def check_input(edits):
    xml = _VALID_DUMP
    for offset, deletion_length, insertions in edits:
        xml = xml[:offset] + b"".join(insertions) + xml[offset + deletion_length :]
    with tempfile.TemporaryDirectory() as directory, suppress(DumpError):
        path = Path(directory, "dump.xml")
        path.write_bytes(xml)
        site = read_site(path)
        for batch in read_batches(path, 1, 1):
            batch.parse_articles(site)[0].validate(full=True)
