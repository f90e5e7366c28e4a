"""Differential test of the parser against mwparserfromhell: `python tests/wikioracle.py DUMP`."""

import html
import re
import sys
import unicodedata
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import mwparserfromhell

from namelink.dump.pages import read_batches, read_site
from namelink.wikitext import WikitextParser, vocabulary

NON_ARTICLE_PREFIXES = {
    *vocabulary.INTERWIKI_PREFIXES.split(),
    *vocabulary.LANGUAGE_CODES.split(),
    "image",
    "project",
}


def normalise_title(title):
    title = unicodedata.normalize("NFC", html.unescape(unquote(title))).partition("#")[0]
    title = re.sub(r"[\s_]+", " ", re.sub("[\u200e\u200f\u202a-\u202e]", "", title)).strip()
    return title if len(title[:1].upper()) > 1 else title[:1].upper() + title[1:]


def parse_with_oracle(wikitext, site):
    """Return the article links and the categories that the oracle finds in an English page."""
    namespaces = {name.lower() for name in site.namespaces}
    link_counts, categories = Counter(), set()
    wikicode = mwparserfromhell.parse(re.sub(r"(?s)<!--.*?-->", "", wikitext), skip_style_tags=True)
    for link in wikicode.ifilter_wikilinks():
        raw_title = str(link.title).strip()
        title = normalise_title(re.sub(r"(?i)^:?\s*((en|w):)*", "", raw_title))
        prefix, colon, unprefixed_title = title.partition(":")
        prefix = prefix.strip().lower()
        if colon and prefix == "category" and not raw_title.startswith(":"):
            categories.add(normalise_title(unprefixed_title))
        elif title and not (colon and (prefix in namespaces or prefix in NON_ARTICLE_PREFIXES)):
            link_counts[title] += 1
    return link_counts, categories


def parse_with_both(dump_path):
    """Yield each article's source, and its links and categories from each of the parsers."""
    site = read_site(dump_path)
    parser = WikitextParser(site)
    for batch in read_batches(dump_path, 1 << 20, 1):
        articles, _ = batch.parse_articles(site)
        pages, links = parser.parse(articles)
        target_counts = [Counter() for _ in range(len(pages))]
        for link in links.to_pylist():
            target_counts[link["row"]][link["target"]] += 1
        for source, page, link_counts in zip(
            articles.to_pylist(), pages.to_pylist(), target_counts, strict=True
        ):
            if page["redirect"] is None:
                yield (
                    source,
                    (link_counts, set(page["categories"])),
                    parse_with_oracle(source["text"], site),
                )


def count_agreement(results):
    counts = Counter()
    for _, actual, expected in results:
        counts["pages"] += 1
        for item_type, actual_items, expected_items in zip(
            ("links", "categories"), actual, expected, strict=True
        ):
            actual_items, expected_items = Counter(actual_items), Counter(expected_items)
            counts[f"{item_type} in both"] += (actual_items & expected_items).total()
            counts[f"{item_type} only in namelink"] += (actual_items - expected_items).total()
            counts[f"{item_type} only in the oracle"] += (expected_items - actual_items).total()
    return counts


if __name__ == "__main__":
    for name, count in count_agreement(parse_with_both(Path(sys.argv[1]))).items():
        print(f"{count:>9,}  {name}")
