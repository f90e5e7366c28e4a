"""Generate a synthetic dump with English Wikipedia's counts, to benchmark a full-size build.

    python benchmarks/synthetic_dump.py DATA KB OUTPUT_DIRECTORY [--scale 0.05]

DATA contains enwiki-sample/ and enwiki-titles.tsv.xz, and KB is the sample's knowledge base. The
most-linked titles and their anchors come from KB, so that news has real candidates. Other titles
are real or derived from real ones. The text is real prose with rare words and links inserted,
and links follow Zipf's law. There are no footnotes or tables, and few templates.
"""

import gzip
import lzma
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit
from pyarrow import csv

from namelink.dump.pages import read_batches, read_site
from namelink.kb.store import Store
from namelink.kb.tables import read_columns
from namelink.parallel import map_ordered
from namelink.text.columns import get_column_bytes
from namelink.wikitext import WikitextParser

ARTICLE_COUNT, REDIRECT_COUNT, MISSING_TITLE_COUNT, CATEGORY_COUNT = (
    7_000_000,
    12_000_000,
    8_000_000,
    1_500_000,
)
LINK_COUNT, WORD_COUNT, RARE_WORD_COUNT, PART_COUNT = 250_000_000, 4_000_000_000, 10_000_000, 64
# The fractions of articles that are lists and disambiguation pages, and their item counts.
LIST_FRACTION, LIST_ITEMS, DISAMBIGUATION_FRACTION, DISAMBIGUATION_ITEMS = 0.02, 120, 0.04, 8
ZIPF_EXPONENT, ZIPF_SHIFT = 0.9, 10
REAL_TITLE_FRACTION = 0.75  # of the articles' titles
MAX_ARTICLE_WORDS = 20_000
PAGES_PER_BATCH, BUFFER_BYTES = 4000, 96 << 20

ENTITY, LIST, DISAMBIGUATION = range(3)
NOUNS = ("village", "film", "footballer", "company", "album", "species", "politician", "river")
MARKUP_PATTERN = r"[\[\]{}<>&|=*#_~]|''+"
HEADER = (
    b'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" xml:lang="en">\n'
    b"<siteinfo><dbname>enwiki</dbname><base>https://en.wikipedia.org/wiki/Main_Page</base>"
    b"<case>first-letter</case></siteinfo>\n"
)
_ENTITY_FRACTION = 1 - LIST_FRACTION - DISAMBIGUATION_FRACTION
_ITEMS_PER_ARTICLE = LIST_FRACTION * LIST_ITEMS + DISAMBIGUATION_FRACTION * DISAMBIGUATION_ITEMS
_LINKS_PER_ENTITY = (LINK_COUNT / ARTICLE_COUNT - _ITEMS_PER_ARTICLE) / _ENTITY_FRACTION
_WORDS_PER_ENTITY = (WORD_COUNT / ARTICLE_COUNT - 2.4 * _ITEMS_PER_ARTICLE) / _ENTITY_FRACTION
_WORDS_BETWEEN_LINKS = _WORDS_PER_ENTITY / _LINKS_PER_ENTITY - 2.4  # mean anchor length


class PackedStrings(NamedTuple):
    """UTF-8 strings stored as one byte array and their offsets."""

    data: np.ndarray
    bounds: np.ndarray


class SourceData(NamedTuple):
    """The titles, anchors and words from which pages are generated."""

    titles: PackedStrings  # articles by descending inlinks, then redirects, then missing pages
    article_types: np.ndarray  # ENTITY, LIST or DISAMBIGUATION
    redirect_targets: np.ndarray
    page_title_ids: np.ndarray  # in dump order
    sorted_article_ids: np.ndarray  # in alphabetical order
    anchors: PackedStrings  # the KB's anchors for each real title, by descending frequency
    anchor_bounds: np.ndarray
    prose_words: PackedStrings  # each includes its trailing space
    nouns: PackedStrings


def pack_strings(column):
    return PackedStrings(*(np.array(part) for part in get_column_bytes(pa.chunked_array([column]))))


def read_prose(dump):
    site = read_site(dump)
    parser = WikitextParser(site)
    batches = read_batches(dump, 8 << 20, 1)
    texts = pa.concat_tables(parser.parse(batch.parse_articles(site)[0])[0] for batch in batches)[
        "text"
    ]
    lines = pc.list_flatten(
        pc.split_pattern(pc.replace_substring_regex(texts, MARKUP_PATTERN, ""), "\n")
    )
    paragraphs = lines.filter(pc.match_substring_regex(lines, r"^\pL.{150}"))
    text_bytes = np.frombuffer(" \n\n".join(paragraphs.to_pylist()).encode(), np.uint8).copy()
    return PackedStrings(
        text_bytes, np.append(0, np.flatnonzero(text_bytes == ord(" ")) + 1).astype(np.int32)
    )


def read_real_titles(data_directory, kb, max_titles):
    """Return up to `max_titles` titles: the KB's by descending inlinks, then others."""
    entities = read_columns(kb.get_table_path("entities"), "title", "inlinks")
    titles = entities.sort_by([("inlinks", "descending")])["title"].chunks
    if len(entities) < 2 * max_titles:
        with lzma.open(data_directory / "enwiki-titles.tsv.xz") as file:
            read_options = csv.ReadOptions(column_names=["title", "target"])
            parse_options = csv.ParseOptions(delimiter="\t", quote_char=False)
            extra_titles = csv.read_csv(file, read_options, parse_options)["title"]
        titles += extra_titles.take(np.random.default_rng(0).permutation(len(extra_titles))).chunks
    titles = pc.unique(pa.chunked_array(titles))
    return titles.filter(pc.invert(pc.match_substring_regex(titles, f"{MARKUP_PATTERN}|[:%]|^$")))[
        :max_titles
    ]


def extend_titles(real_titles, title_count, rng):
    """Return `title_count` titles, real ones first, and the index of each one's base title."""
    words = pc.list_flatten(pc.split_pattern(real_titles[:500_000], " "))
    words = words.filter(pc.utf8_is_alnum(words))
    synthetic_count = int(1.1 * title_count)
    base_indexes = (len(real_titles) * rng.random(synthetic_count) ** 1.5).astype(np.int32)
    form_indexes = rng.choice(3, synthetic_count, p=[0.8, 0.12, 0.08])
    prefixes, suffixes = (
        pa.array(delimiters).take(form_indexes) for delimiters in ([" ", " (", ", "], ["", ")", ""])
    )
    qualifiers = words.take(rng.integers(len(words), size=synthetic_count))
    synthetic_titles = pc.binary_join_element_wise(
        real_titles.take(base_indexes), prefixes, qualifiers, suffixes, ""
    )
    encoded_titles = pa.concat_arrays([real_titles, synthetic_titles]).dictionary_encode()
    first_indexes = np.flatnonzero(
        np.diff(np.maximum.accumulate(encoded_titles.indices), prepend=-1)
    )
    return encoded_titles.dictionary[:title_count], np.append(
        np.arange(len(real_titles)), base_indexes
    )[first_indexes[:title_count]]


def read_anchors(kb, titles):
    names = read_columns(kb.get_table_path("names"), "name", "entity", "links")
    names = names.filter(
        (pc.field("links") > 0) & ~pc.match_substring_regex(pc.field("name"), MARKUP_PATTERN)
    )
    ranks = pc.index_in(read_columns(kb.get_table_path("entities"), "title")["title"], titles)
    names = names.append_column("rank", ranks.take(names["entity"])).drop_null()
    names = names.sort_by([("rank", "ascending"), ("links", "descending")])
    bounds = np.searchsorted(names["rank"], np.arange(len(titles) + 1))
    return pack_strings(names["name"].combine_chunks()), bounds


def load_source_data(data_directory, kb, scale):
    rng = np.random.default_rng(0)
    article_count, redirect_count, missing_count = (
        int(full_count * scale)
        for full_count in (ARTICLE_COUNT, REDIRECT_COUNT, MISSING_TITLE_COUNT)
    )
    real_titles = read_real_titles(data_directory, kb, int(article_count * REAL_TITLE_FRACTION))
    titles, base_indexes = extend_titles(
        real_titles, article_count + redirect_count + missing_count, rng
    )
    # Only synthetic titles become lists and disambiguation pages.
    fractions = (
        np.array([LIST_FRACTION, DISAMBIGUATION_FRACTION])
        * article_count
        / (article_count - len(real_titles))
    )
    article_types = np.full(article_count, ENTITY, np.uint8)
    article_types[len(real_titles) :] = rng.choice(
        3, article_count - len(real_titles), p=[1 - fractions.sum(), *fractions]
    )
    return SourceData(
        pack_strings(titles),
        article_types,
        base_indexes[article_count : article_count + redirect_count],
        rng.permutation(article_count + redirect_count),
        np.array(pc.sort_indices(titles[:article_count]), np.int64),
        *read_anchors(kb, real_titles),
        read_prose(min(data_directory.glob("enwiki-sample/*.xml*"))),
        pack_strings(pa.array(NOUNS)),
    )


jit = njit(nogil=True, cache=True, _nrt=False)


@jit
def sample_zipf(rank_count):
    """Sample a rank below `rank_count` by inverting the Zipf-Mandelbrot distribution."""
    exponent = 1 - ZIPF_EXPONENT
    lower_bound, upper_bound = ZIPF_SHIFT**exponent, (rank_count + ZIPF_SHIFT) ** exponent
    return min(
        int(
            (lower_bound + (upper_bound - lower_bound) * np.random.random()) ** (1 / exponent)
            - ZIPF_SHIFT
        ),
        rank_count - 1,
    )


@jit
def sample_uniform(upper_bound):
    return int(np.random.random() * upper_bound)


@jit
def write_bytes(buffer, offset, content):
    """Copy `content` to `buffer` at `offset`. Like all the writers, return the end offset."""
    for index in range(len(content)):
        buffer[np.uint64(offset + index)] = content[np.uint64(index)]
    return offset + len(content)


@jit
def write_strings(buffer, offset, column, start_index, string_count):
    return write_bytes(
        buffer,
        offset,
        column.data[column.bounds[start_index] : column.bounds[start_index + string_count]],
    )


@jit
def write_integer(buffer, offset, value):
    end = offset + int(np.log10(value + 0.5)) + 1
    for index in range(end - 1, offset - 1, -1):
        buffer[index], value = ord("0") + value % 10, value // 10
    return end


@jit
def write_rare_word(buffer, offset, word_id):
    """Write a capitalised pseudo-word that is unique to `word_id`."""
    start, word_id = offset, word_id + 5000
    while word_id:
        buffer[offset], buffer[offset + 1] = (
            b"bdfghklmnprstvz"[word_id % 15],
            b"aeiou"[word_id // 15 % 5],
        )
        offset, word_id = offset + 2, word_id // 75
    buffer[start] -= ord("a") - ord("A")
    return write_bytes(buffer, offset, b" ")


@jit
def write_title(buffer, offset, source, title_id):
    if title_id < len(source.article_types) and source.article_types[title_id] == LIST:
        offset = write_bytes(buffer, offset, b"List of ")
    return write_strings(buffer, offset, source.titles, title_id, 1)


@jit
def sample_target(source, page_index):
    """Sample a missing page, a redirect, a nearby article (for mutual links) or any article."""
    article_count, page_count, random_value = (
        len(source.article_types),
        len(source.page_title_ids),
        np.random.random(),
    )
    if random_value < 0.05:
        return page_count + sample_uniform(len(source.titles.bounds) - 1 - page_count)
    if random_value < 0.13:
        return article_count + sample_zipf(page_count - article_count)
    while random_value < 0.25:
        nearby_title_id = source.page_title_ids[(page_index + sample_uniform(41) - 20) % page_count]
        if nearby_title_id < article_count:
            return nearby_title_id
        random_value += 0.01
    return sample_zipf(article_count)


@jit
def write_link(buffer, offset, source, target_id):
    start = write_bytes(buffer, offset, b"[[")
    offset, random_value = write_title(buffer, start, source, target_id), np.random.random()
    anchor_range = source.anchor_bounds[target_id : target_id + 2]
    if random_value < 0.5 and len(anchor_range) == 2 and anchor_range[1] > anchor_range[0]:
        anchor_index = anchor_range[0] + int(
            (anchor_range[1] - anchor_range[0]) * np.random.random() ** 4
        )
        offset = write_strings(
            buffer, write_bytes(buffer, offset, b"|"), source.anchors, anchor_index, 1
        )
    elif random_value < 0.15:
        word_start = offset
        while word_start > start and buffer[word_start - 1] != ord(" "):
            word_start -= 1
        offset = write_bytes(buffer, write_bytes(buffer, offset, b"|"), buffer[word_start:offset])
    elif random_value > 0.97:
        offset = write_strings(
            buffer,
            write_bytes(buffer, offset, b"|"),
            source.titles,
            sample_zipf(len(source.article_types)),
            1,
        )
    return write_bytes(buffer, offset, b"]] ")


@jit
def write_article(buffer, offset, source, page_index, scale):
    title_id, noun_index = source.page_title_ids[page_index], sample_uniform(len(NOUNS))
    if np.random.random() < 0.85:
        offset = write_strings(
            buffer,
            write_bytes(buffer, offset, b"{{Short description|"),
            source.titles,
            sample_zipf(len(source.article_types)),
            1,
        )
        offset = write_bytes(
            buffer,
            write_strings(buffer, write_bytes(buffer, offset, b" "), source.nouns, noun_index, 1),
            b"}}\n",
        )
    offset = write_bytes(
        buffer,
        write_title(buffer, write_bytes(buffer, offset, b"'''"), source, title_id),
        b"''' is a ",
    )
    offset = write_bytes(
        buffer, write_strings(buffer, offset, source.nouns, noun_index, 1), b" in "
    )
    word_index = sample_uniform(len(source.prose_words.bounds) - 4 * MAX_ARTICLE_WORDS)
    link_count = _LINKS_PER_ENTITY * np.random.lognormal(-0.5, 1) + np.random.random()
    for _ in range(min(int(link_count), int(MAX_ARTICLE_WORDS / _WORDS_BETWEEN_LINKS))):
        offset = write_link(buffer, offset, source, sample_target(source, page_index))
        has_rare_word = np.random.random() < 0.2
        if has_rare_word:
            offset = write_rare_word(buffer, offset, sample_zipf(int(RARE_WORD_COUNT * scale)))
        word_count = 1 + sample_uniform(2 * _WORDS_BETWEEN_LINKS - 1 - 0.4)
        offset, word_index = (
            write_strings(buffer, offset, source.prose_words, word_index, word_count),
            word_index + word_count,
        )
    for _ in range(1 + sample_uniform(9)):
        offset = write_strings(
            buffer,
            write_bytes(buffer, offset, b"\n[[Category:"),
            source.titles,
            sample_zipf(int(CATEGORY_COUNT * scale / 2)),
            1,
        )
        offset = write_bytes(
            buffer,
            write_strings(
                buffer, write_bytes(buffer, offset, b" "), source.nouns, noun_index // 2 * 2 % 4, 1
            ),
            b"s]]",
        )
    return offset


@jit
def write_page_text(buffer, offset, source, page_index, scale):
    title_id, article_count = source.page_title_ids[page_index], len(source.article_types)
    if title_id >= article_count:
        target_id = source.redirect_targets[title_id - article_count]
        return write_bytes(
            buffer,
            write_title(buffer, write_bytes(buffer, offset, b"#REDIRECT [["), source, target_id),
            b"]]",
        )
    if source.article_types[title_id] == ENTITY:
        return write_article(buffer, offset, source, page_index, scale)
    if source.article_types[title_id] == LIST:
        for _ in range(LIST_ITEMS):
            offset = write_link(
                buffer,
                write_bytes(buffer, offset, b"\n* "),
                source,
                sample_target(source, page_index),
            )
        return offset
    start = sample_uniform(article_count - DISAMBIGUATION_ITEMS)
    for target_id in source.sorted_article_ids[start : start + DISAMBIGUATION_ITEMS]:
        offset = write_link(buffer, write_bytes(buffer, offset, b"\n* "), source, target_id)
    return write_bytes(buffer, offset, b"\n{{disambiguation}}")


@jit
def write_pages(buffer, source, start, end, scale):
    np.random.seed(start)
    offset = 0
    for page_index in range(start, end):
        offset = write_title(
            buffer,
            write_bytes(buffer, offset, b"<page><title>"),
            source,
            source.page_title_ids[page_index],
        )
        offset = write_integer(
            buffer, write_bytes(buffer, offset, b"</title><ns>0</ns><id>"), page_index + 1
        )
        offset = write_page_text(
            buffer, write_bytes(buffer, offset, b"</id><revision><text>"), source, page_index, scale
        )
        offset = write_bytes(buffer, offset, b"</text></revision></page>\n")
    return offset


def write_page_props(path, source):
    page_ids = np.flatnonzero(source.page_title_ids < len(source.article_types)) + 1
    with gzip.open(path, "wt", compresslevel=1) as file:
        for batch_ids in np.array_split(page_ids, len(page_ids) // 20_000 + 1):
            rows = ",".join(
                f"({page_id},'wikibase_item','Q{page_id * 7919 % 130_000_001}',NULL)"
                for page_id in batch_ids.tolist()
            )
            file.write(f"INSERT INTO `page_props` VALUES {rows};\n")


def generate_dump(data_directory, kb, output_directory, scale):
    """Write the dump parts and page properties to the new `output_directory`."""
    source = load_source_data(data_directory, Store(kb), scale)
    staging_directory = output_directory.with_name(f"{output_directory.name}.unfinished")
    staging_directory.mkdir(parents=True, exist_ok=True)

    def write_part(indexed_range):
        part_number, (part_start, part_end) = indexed_range
        name = f"enwiki-20260901-pages-articles{part_number}.xml-p{part_start + 1}p{part_end}.zst"
        buffer = np.empty(BUFFER_BYTES, np.uint8)
        with pa.output_stream(staging_directory / name) as file:
            file.write(HEADER)
            for start in range(part_start, part_end, PAGES_PER_BATCH):
                end = min(start + PAGES_PER_BATCH, part_end)
                file.write(buffer[: write_pages(buffer, source, start, end, scale)].data)
            file.write(b"</mediawiki>\n")

    part_bounds = np.linspace(
        0, len(source.page_title_ids), max(2, round(PART_COUNT * scale)) + 1, dtype=int
    )
    list(map_ordered(write_part, enumerate(pairwise(part_bounds.tolist()), 1)))
    write_page_props(staging_directory / "enwiki-20260901-page_props.sql.gz", source)
    staging_directory.rename(output_directory)


EXISTING_DIRECTORY = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
scale_option = click.option(
    "--scale",
    type=click.FloatRange(1e-4, 1),
    default=1.0,
    help="The fraction of English Wikipedia's counts.",
)


@click.command(help=__doc__)
@click.argument("data_directory", type=EXISTING_DIRECTORY)
@click.argument("kb", type=EXISTING_DIRECTORY)
@click.argument("output_directory", type=click.Path(path_type=Path))
@scale_option
def main(data_directory, kb, output_directory, scale):
    if output_directory.exists():
        raise click.BadParameter(f"OUTPUT_DIRECTORY {output_directory} exists. Specify a new path.")
    generate_dump(data_directory, kb, output_directory, scale)


if __name__ == "__main__":
    main()
