"""Fuzz target: any markup yields valid tables and JSON, with consistent link offsets."""

import random
from functools import cache

from hypothesis import strategies as st
from wikiparse import FRAGMENTS, parse_pages

from namelink.site import Site
from namelink.wikitext import WikitextParser

INPUT_STRATEGY = st.tuples(
    st.sampled_from(["en", "ar"]), st.text(max_size=4), st.integers(0, 2**64)
)


@cache
def _get_parser(language):
    return WikitextParser(Site(language=language))


def check_input(value):
    """Parse 100 pages, each drawn from a few fragments so that they combine often."""
    language, extra_fragment, seed = value
    rng = random.Random(seed)
    pages = []
    for _ in range(100):
        fragments = rng.sample([*FRAGMENTS, extra_fragment], rng.randint(2, 25))
        pages.append("".join(rng.choices(fragments, k=rng.choice([4, 12, 40, 200]))))
    parse_pages(pages, _get_parser(language))
