"""Reader for CoNLL files with IO, IOB1, IOB2, BIOES or BILOU tags, in any column order."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from namelink.errors import InputError
from namelink.labelled.documents import (
    TYPE_BY_LABEL,
    LabelledDocument,
    LabelledName,
    map_label_to_type,
)
from namelink.labelled.tokens import TaggedToken, is_document_start, read_token_documents

_TAG = re.compile(r"([BIESLU])[-_](\S+)|([BI])", re.I)
_NER_ATTRIBUTE = re.compile(r"(?:^|\|)(?:NER?|name)=([^|]+)", re.I)  # in CoNLL-U's last column
_PHRASE_CHUNK_LABELS = {"NP", "VP", "PP", "NC", "VC", "PC"}
_WORD_RANGE = re.compile(r"\d+[-.]\d+")
_OUTSIDE_TOKEN = TaggedToken("")


def read_conll(lines: list[str], source_name: str) -> Iterator[LabelledDocument]:
    content_lines = [line for line in lines if line.strip() and not is_document_start(line)]
    content_lines = [line for line in content_lines if not line.startswith("#")] or content_lines
    separator = (
        "\t"
        if 2 * sum("\t" in line.strip() for line in content_lines) > len(content_lines)
        else None
    )
    rows = [_split_cells(line, separator) for line in content_lines]
    column_count = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    columns = list(zip(*(row for row in rows if len(row) == column_count), strict=True))
    tag_column = _find_tag_column(columns)
    if tag_column is None:
        raise InputError(
            f"{source_name} is not labelled data: it has no column of tags such as B-PER and O. "
            "Pass JSON Lines, NIF, AIDA TSV, or CoNLL with spaces or tabs between its columns."
        )
    has_token_ids = column_count > 2 and _is_token_id_column(columns[0])
    token_column = next(i for i in range(has_token_ids, column_count) if i != tag_column)

    def parse_token(line: str, line_number: int) -> TaggedToken | None:
        cells = _split_cells(line, separator)
        if has_token_ids and (line.startswith("#") or _WORD_RANGE.fullmatch(cells[0])):
            return None
        # A token may contain spaces, which split it into extra cells.
        extra_cell_count = 0 if separator else max(len(cells) - column_count, 0)
        cells[token_column : token_column + extra_cell_count + 1] = [
            " ".join(cells[token_column : token_column + extra_cell_count + 1])
        ]
        tag = _parse_tag(cells[tag_column]) if len(cells) > max(tag_column, token_column) else None
        if tag:
            text = cells[token_column]
            return tag._replace(text=text) if text else None
        if line.startswith("#") or line == content_lines[0] or cells == ["O"]:
            return None  # a comment, a header or a blank token
        raise InputError(
            f"{source_name}, line {line_number}: {line.strip()[:60]!r} has no tag in column "
            f"{tag_column + 1}. Every token needs a tag such as B-PER, I-PER or O."
        )

    return read_token_documents(lines, parse_token, has_links=False)


def _split_cells(line: str, separator: str | None) -> list[str]:
    return [cell.strip() for cell in line.rstrip().split(separator)]


@lru_cache(maxsize=4096)
def _parse_tag(cell: str) -> TaggedToken | None:
    """Parse `cell` as a tag into a TaggedToken without text, or return None if invalid."""
    if attribute_match := _NER_ATTRIBUTE.search(cell):
        cell = attribute_match[1]
    if cell in ("O", "o", "_") or cell.startswith("SpaceAfter="):
        return _OUTSIDE_TOKEN
    if tag_match := _TAG.fullmatch(cell):
        prefix, label = (tag_match[1] or tag_match[3]).upper(), tag_match[2]
    elif cell.upper() in TYPE_BY_LABEL or not map_label_to_type(cell):
        prefix, label = "I", cell
    else:
        return None
    entity_type = map_label_to_type(label) if label else None
    if label and not entity_type:
        return _OUTSIDE_TOKEN
    return TaggedToken("", LabelledName(0, 0, type=entity_type), prefix in "BSU", prefix in "ESLU")


def _find_tag_column(columns: list[tuple[str, ...]]) -> int | None:
    """Return the index of the tag column with the most entity tags, ignoring chunk tags."""
    if len(columns) < 2:
        return None
    column_scores = {}
    for column_index, column in enumerate(columns):
        cell_counts = Counter(column)
        tags = {cell: tag for cell in cell_counts if (tag := _parse_tag(cell)) and cell != "_"}
        valid_count = sum(cell_counts[cell] for cell in tags) + cell_counts["_"]
        if (
            tags
            and 2 * valid_count > len(column)
            and not any(cell[2:] in _PHRASE_CHUNK_LABELS for cell in tags)
        ):
            column_scores[column_index] = (
                sum(cell_counts[cell] for cell, tag in tags.items() if tag.label),
                column_index,
            )
    return max(column_scores.values())[1] if column_scores else None


def _is_token_id_column(column: tuple[str, ...]) -> bool:
    token_ids = [int(cell) for cell in column if cell.isdecimal() and len(cell) < 10]
    sequential_count = sum(
        next_id in (0, 1, previous_id + 1) for previous_id, next_id in pairwise(token_ids)
    )
    return 2 * (sequential_count + 1) > len(column) and bool(token_ids)
