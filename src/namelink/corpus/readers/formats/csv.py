"""Reader for CSV and TSV, based on the csv module.

The delimiter is the one that splits the top rows and yields the selected column. The sniffers of
csv, DuckDB and CleverCSV do not know that column, and misread title rows and one-column files.
"""

import csv
import logging
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from namelink.corpus.readers.files import MAX_DOCUMENT_BYTES, InputFile
from namelink.corpus.readers.headers import (
    MAX_HEADER_SEARCH_ROWS,
    contains_column,
    count_filled_cells,
    find_header_index,
    generate_header,
)
from namelink.corpus.readers.rows import Row, Table, TableSelection
from namelink.corpus.readers.size_limits import MAX_ELEMENTS, check_element_count
from namelink.errors import InputError

log = logging.getLogger("namelink")

type NumberedLine = tuple[int, str]

_DELIMITERS = "\t;|,"  # the first wins a tie, since cells often contain commas
_SINGLE_COLUMN_DELIMITER = "\x1f"  # a control character that does not occur in text
_OPTIONAL_QUOTING_DELIMITERS = ("\t", _SINGLE_COLUMN_DELIMITER)
_MAX_REPARSES_PER_LINE = 20  # on average
_MAX_SAMPLE_CHARACTERS = 1 << 22


class _Sample(NamedTuple):
    """The top rows, parsed with one candidate delimiter."""

    delimiter: str
    rows: list[list[str]]
    has_initial_space: bool  # a space follows each delimiter
    split_fraction: float  # the fraction of non-empty rows that have several cells
    has_column: bool

    def get_rank(self) -> tuple[bool, bool, float]:
        score = self.split_fraction / 2 if self.has_initial_space else self.split_fraction
        return score == 1, self.has_column, score


def read_tables(file: InputFile, selection: TableSelection) -> Iterator[Table]:
    csv.field_size_limit(MAX_DOCUMENT_BYTES)
    lines = _read_checked_lines(file)
    column = selection.column if selection.has_header else None
    top_lines = _read_top_lines(lines, column)
    # Excel's delimiter declaration.
    delimiter_hint = re.fullmatch(r'"?sep=(.)"?[,;\s]*', top_lines[0]) if top_lines else None
    hint_line_count = 1 if delimiter_hint else 0
    sample = max(
        (
            _parse_sample(top_lines[hint_line_count:], delimiter, column, selection.has_header)
            for delimiter in (
                delimiter_hint[1]
                if delimiter_hint and delimiter_hint[1] in _DELIMITERS
                else _DELIMITERS
            )
        ),
        key=_Sample.get_rank,
    )
    header_index = find_header_index(sample.rows, column, file.name)
    if header_index is None:
        return
    numbered_lines = enumerate(chain(top_lines[hint_line_count:], lines), hint_line_count + 1)
    if selection.has_header:
        is_split = len(sample.rows[header_index]) > 1
    else:
        is_split = sample.split_fraction > 0.5
    delimiter = sample.delimiter if is_split else _SINGLE_COLUMN_DELIMITER
    title_rows: list[list[str]] = []
    if selection.has_header:
        line_texts = (line for _, line in numbered_lines)
        parser = csv.reader(
            line_texts, delimiter=delimiter, skipinitialspace=sample.has_initial_space
        )
        *title_rows, header = islice(parser, header_index + 1)
    else:
        column_count = max(map(len, sample.rows)) if is_split else 1
        header = generate_header(column_count, selection.column, file.name)
    yield Table(
        file.name,
        header,
        _RowParser(
            file,
            delimiter,
            len(header),
            sample.has_initial_space,
            hint_line_count + len(title_rows),
        ).parse_rows(numbered_lines),
        "tsv" if delimiter == "\t" else "csv",
        [
            Row(line_number, cells)
            for line_number, cells in enumerate(title_rows, hint_line_count + 1)
        ],
        delimiter if is_split else ",",
        has_header=selection.has_header,
    )


def _read_checked_lines(file: InputFile) -> Iterator[str]:
    for line in file.read_lines():
        if len(line) > MAX_ELEMENTS:
            check_element_count(f"A line of {file.name}", max(map(line.count, _DELIMITERS)))
        yield line


def _read_top_lines(lines: Iterator[str], column: str | None) -> list[str]:
    """Read up to the line that contains `column`, to avoid blocking on a slow pipe."""
    top_lines = []
    for line in islice(lines, 3 * MAX_HEADER_SEARCH_ROWS):
        top_lines.append(line)
        if sum(map(len, top_lines)) > _MAX_SAMPLE_CHARACTERS or (
            column
            and any(
                _parse_sample([line], delimiter, column, True).has_column
                for delimiter in _DELIMITERS
            )
        ):
            break
    return top_lines


def _parse_sample(
    lines: list[str], delimiter: str, column: str | None, has_header: bool
) -> _Sample:
    def has_leading_spaces(cells: list[str]) -> bool:
        return len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])

    rows = list(islice(csv.reader(lines, delimiter=delimiter), MAX_HEADER_SEARCH_ROWS))
    filled_rows = list(filter(count_filled_cells, rows))
    # A delimiter followed by a space is punctuation, unless the header has that form too.
    has_initial_space = has_header and all(
        map(has_leading_spaces, filled_rows[-1:] if column else filled_rows)
    )
    if has_initial_space:
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))[
            :MAX_HEADER_SEARCH_ROWS
        ]
    else:
        rows = [[delimiter.join(cells)] if has_leading_spaces(cells) else cells for cells in rows]
    split_flags = [len(cells) > 1 for cells in rows if count_filled_cells(cells)]
    has_column = any(column and contains_column(cells, column) for cells in rows)
    return _Sample(
        delimiter, rows, has_initial_space, sum(split_flags) / (len(split_flags) or 1), has_column
    )


class _RowParser:
    """A parser for data rows that confines an unmatched quotation mark's error to its row."""

    def __init__(
        self,
        file: InputFile,
        delimiter: str,
        column_count: int,
        skip_initial_space: bool,
        title_line_count: int,
    ) -> None:
        self._file, self._delimiter = file, delimiter
        self._column_count, self._skip_initial_space = column_count, skip_initial_space
        head = file.head.decode(file.encoding or "utf-8", "replace").removeprefix("\ufeff")
        head = "".join(head.splitlines(keepends=True)[title_line_count:])
        # Positive if quotation marks delimit cells, negative if they are literal text.
        self._quoting_score = (
            _score_quoting(head, delimiter) if delimiter in _OPTIONAL_QUOTING_DELIMITERS else 1
        )

    def parse_rows(self, lines: Iterator[NumberedLine]) -> Iterator[Row | InputError]:
        for line_number, cells in (
            self._parse_unquoted(lines) if self._quoting_score < 0 else self._parse_quoted(lines)
        ):
            if cells is None:
                message = 'has a quotation mark that is not closed or not doubled. Write " as "".'
            elif len(cells) > self._column_count and "".join(cells[self._column_count :]).strip():
                message = (
                    f"has {len(cells)} cells but the header has {self._column_count}. "
                    f"Put quotation marks around cells that contain {self._delimiter!r}."
                )
            else:
                yield Row(line_number, cells[: self._column_count])
                continue
            yield InputError(f"{self._file.name}, line {line_number} {message}")

    def _parse_unquoted(self, lines: Iterator[NumberedLine]) -> Iterator[tuple[int, list[str]]]:
        for line_number, line in lines:
            text = line.rstrip("\r\n")
            yield line_number, text.split(self._delimiter) if text else []

    def _parse_quoted(
        self, lines: Iterator[NumberedLine]
    ) -> Iterator[tuple[int, list[str] | None]]:
        pending_lines: deque[NumberedLine] = deque()
        row_lines: list[NumberedLine] = []
        reparse_count = 0

        def iter_lines() -> Iterator[str]:
            delimiter_count = 0
            while line := (pending_lines.popleft() if pending_lines else next(lines, None)):
                delimiter_count = (
                    delimiter_count + line[1].count(self._delimiter) if row_lines else 0
                )
                row_lines.append(line)
                if delimiter_count > MAX_ELEMENTS:
                    raise csv.Error
                yield line[1]

        while True:
            try:
                for cells in csv.reader(
                    iter_lines(),
                    delimiter=self._delimiter,
                    skipinitialspace=self._skip_initial_space,
                    strict=True,
                ):
                    if (
                        len(row_lines) > 1
                        and not self._quoting_score
                        and self._is_one_row_per_line(row_lines)
                    ):
                        yield from self._parse_unquoted(iter(row_lines))
                    else:
                        yield row_lines[0][0], cells
                    row_lines.clear()
                return
            except csv.Error:
                # An unmatched quotation mark consumed the following lines, so parse them again.
                first_line, *consumed_lines = row_lines
                reparse_count += len(consumed_lines)
                if reparse_count > _MAX_REPARSES_PER_LINE * row_lines[-1][0]:
                    raise InputError(
                        f"{self._file.name} has too many stray quotation marks to continue from "
                        f"line {first_line[0]}. Save it again as CSV."
                    ) from None
                pending_lines.extendleft(reversed(consumed_lines))
                row_lines.clear()
                if self._delimiter in _OPTIONAL_QUOTING_DELIMITERS:
                    yield from self._parse_unquoted(iter([first_line]))
                else:
                    yield first_line[0], None

    def _is_one_row_per_line(self, lines: list[NumberedLine]) -> bool:
        """Return whether `lines`, which parse as one quoted row, are instead one row each."""
        if self._column_count > 1:
            rows = [cells for _, cells in self._parse_unquoted(iter(lines)) if cells]
            return all(len(cells) == self._column_count and cells[0].strip('"') for cells in rows)
        log.warning(
            "%s: lines %d to %d are enclosed in quotation marks and are read as one row. "
            "If they are several, number the lines in a first column, with a tab after it.",
            *(self._file.name, lines[0][0], lines[-1][0]),
        )
        return False


def _score_quoting(sample: str, delimiter: str) -> int:
    """Return the number of CSV-quoted cells minus the number of lines with literal quotes."""
    non_boundary = f"[^{delimiter}\\r\\n]"
    quoted_cell_pattern = re.compile(f'(?<!{non_boundary})"((?:[^"]|"")*+)"(?!{non_boundary})')
    quoted_cell_count = sum(
        '"' in cell or "\n" not in cell for cell in quoted_cell_pattern.findall(sample)
    )
    literal_quote_line_count = sum(
        '"' in line for line in quoted_cell_pattern.sub("", sample).splitlines()
    )
    return (
        quoted_cell_count - literal_quote_line_count
        if quoted_cell_count != literal_quote_line_count
        else -bool(literal_quote_line_count)
    )
