"""Print the linked table columns of the articles that --kb held out, or else of all articles.

Each is a line of JSON: {"header", "rows", "column", "titles"}, where "column" is an index and a
title is null for a cell without a link.
"""

import bz2
import json
import re
from collections import Counter
from pathlib import Path
from xml.etree.ElementTree import iterparse

import click
import mwparserfromhell

from namelink.builder.stages.evaluation_set import LEFT_OUT_FILE

TABLE_MARKUP = re.compile(r"^\{\|(?:(?!^\{\|).)*?^\|\}", re.MULTILINE | re.DOTALL)
HIDDEN_MARKUP = re.compile(
    r"<ref[^>]*/>|<ref.*?</ref>|<!--.*?-->|\[\[(?:File|Image):.*?\]\]", re.DOTALL
)
# A link to "Norway national football team" or "1999 in film" does not refer to its anchor's entity.
INDIRECT_TARGET = re.compile(r" at the | national .*team|^\d{4}\b|\b\d{4}$|^List of|#|^\w+:\S")
MAX_ROWS, MIN_LINKS, MAX_TABLE_LENGTH = 100, 3, 30_000


def read_cell(cell):
    """Return the cell's text, and the target of a link that spans it up to a trailing note."""
    text = " ".join(cell.contents.strip_code().split())
    for link in cell.contents.filter_wikilinks()[:1]:
        anchor, target = (link.text or link.title).strip_code().strip(), str(link.title).strip()
        trailing_text = text.removeprefix(anchor)
        covers_cell = text.startswith(anchor) and re.fullmatch(
            r"\s*(\(.*\)|, [^,]*|\W*)", trailing_text
        )
        if covers_cell and re.search(r"[^\W\d]", anchor):
            return text, None if anchor != target and INDIRECT_TARGET.search(target) else target
    return text, None


def extract_linked_columns(wikitext):
    rows, header = [], None
    if len(wikitext) > MAX_TABLE_LENGTH:
        wikitext = wikitext[: wikitext.rfind("\n|-", 0, MAX_TABLE_LENGTH)] + "\n|}"
    wikitext = wikitext.replace("\n", "\n|-\n", 1)  # the first row's marker is optional
    table = mwparserfromhell.parse(wikitext, skip_style_tags=True)
    for row in table.filter_tags(matches=lambda tag: tag.tag == "tr"):
        cells = [
            tag for tag in row.contents.filter_tags(recursive=False) if tag.tag in ("td", "th")
        ]
        if len(cells) > 1 and all(cell.tag == "th" for cell in cells):
            header = header or [read_cell(cell)[0] for cell in cells]
        elif cells:
            rows.append(list(map(read_cell, cells)))
    for column_count, _ in Counter(map(len, rows)).most_common(1):
        rows = [row for row in rows if len(row) == column_count][:MAX_ROWS]
        for column_index in range(column_count):
            titles = [row[column_index][1] for row in rows]
            if sum(map(bool, titles)) >= max(MIN_LINKS, len(rows) / 3):
                yield {
                    "header": header
                    if header and len(header) == column_count
                    else [""] * column_count,
                    "rows": [[text for text, _ in row] for row in rows],
                    "column": column_index,
                    "titles": titles,
                }


@click.command(help=__doc__)
@click.argument("dumps", nargs=-1, type=click.Path(True, dir_okay=False))
@click.option("--kb", type=click.Path(True, path_type=Path))
def main(dumps, kb):
    lines = (kb / LEFT_OUT_FILE).read_bytes().splitlines() if kb else []
    held_out_titles = {json.loads(line)["id"] for line in lines}
    for dump in dumps:
        with bz2.open(dump) as xml_file:
            for page in (node for _, node in iterparse(xml_file) if node.tag.endswith("}page")):
                if (title := page.findtext("{*}title")) in held_out_titles or not kb:
                    text = re.sub(
                        "'{2,}", "", HIDDEN_MARKUP.sub("", page.findtext("{*}revision/{*}text"))
                    )
                    for table in TABLE_MARKUP.findall(text):
                        for column in extract_linked_columns(table):
                            print(json.dumps({"id": title, **column}))
                page.clear()


if __name__ == "__main__":
    main()
