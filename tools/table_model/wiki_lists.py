"""Print the lists and enumerations of a knowledge base's held-out articles, as columns.

The format is that of wiki_tables.py, with an empty title for a red link. Wikipedia's tables are
mostly about sport, and its lists cover more of the topics of user tables.
"""

import json
import re
from pathlib import Path
from random import Random

import click
from wiki_tables import INDIRECT_TARGET, MAX_ROWS, MIN_LINKS

from namelink.builder.stages.evaluation_set import LEFT_OUT_FILE

LIST_SEPARATOR, ENUMERATION_SEPARATOR = (
    re.compile(r"[^\n]{0,200}\n"),
    re.compile(r"[,;] (and )?(the )?| and "),
)
MAX_HEADING_LENGTH = 40
MAX_COLUMNS_PER_ARTICLE = 2  # of lists, and of enumerations


def find_link_runs(text, links, separator_pattern):
    """Yield runs of consecutive links whose separators match `separator_pattern`."""
    link_run = []
    for link in [*links, None]:
        if link_run and not (
            link and separator_pattern.fullmatch(text, link_run[-1]["end"], link["start"])
        ):
            if len(link_run) >= MIN_LINKS:
                yield link_run[:MAX_ROWS]
            link_run = []
        link_run.append(link)


def to_column(text, link_run, is_list):
    rows, titles = [], []
    for link in link_run:
        name, title = text[link["start"] : link["end"]], link["title"] or ""
        trailing_text = text[link["end"] : link["end"] + 200].partition("\n")[0].strip(" ,:-–—")
        rows.append([name, trailing_text * is_list])
        titles.append(None if name != title and INDIRECT_TARGET.search(title) else title)
    previous_line = text[: link_run[0]["start"]].rstrip("\n").rpartition("\n")[2]
    heading = previous_line * (is_list and len(previous_line) <= MAX_HEADING_LENGTH)
    return {"header": [heading, ""], "rows": rows, "column": 0, "titles": titles}


@click.command(help=__doc__)
@click.option("--kb", required=True, type=click.Path(True, path_type=Path))
def main(kb):
    rng = Random(0)
    with (kb / LEFT_OUT_FILE).open(encoding="utf-8") as lines:
        for article in map(json.loads, lines):
            text = article["text"]
            links = [link for link in article["links"] if not text[link["start"]].isdigit()]
            line_start_links = [link for link in links if text[link["start"] - 1] == "\n"]
            list_columns = [
                to_column(text, link_run, True)
                for link_run in find_link_runs(text, line_start_links, LIST_SEPARATOR)
            ]
            list_columns = [column for column in list_columns if column["header"][0] != "See also"]
            enumerations = (
                link_run
                for link_run in find_link_runs(text, links, ENUMERATION_SEPARATOR)
                if len(link_run) > MIN_LINKS
            )
            for columns in (
                list_columns,
                [to_column(text, link_run, False) for link_run in enumerations],
            ):
                for column in rng.sample(columns, min(len(columns), MAX_COLUMNS_PER_ARTICLE)):
                    print(json.dumps({"id": article["id"], **column}))


if __name__ == "__main__":
    main()
