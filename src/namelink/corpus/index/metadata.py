"""Storage of each document's date and kept columns.

Whether 03/04/2026 is in March or April depends on the other dates of its file, so such dates are
stored when the input has been read, in the field order that fits all of them.
"""

import logging
import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from namelink.corpus.document import Document
from namelink.corpus.index.dates import DATE_ORDERS, DateOrder, DateReadings, parse_date
from namelink.corpus.index.erasure import mark_dirty
from namelink.corpus.readers.rows import format_cell

log = logging.getLogger("namelink")

DEFAULT_DATE_COLUMN = "date"
_UPDATE_DATE_SQL = """
UPDATE metadata SET date = :date WHERE document IN (
    SELECT number FROM json_each(:numbers) CROSS JOIN documents ON number = value WHERE run = :run
)
"""


class MetadataOptions(NamedTuple):
    """The keys of `Document.extra_fields` to store."""

    date_column: str | None = None  # None: "date", where it holds dates. Empty: no dates
    date_order: DateOrder | None = None  # None: infer it for each file
    keep_columns: Sequence[str] = ()

    @property
    def date_key(self) -> str:
        return DEFAULT_DATE_COLUMN if self.date_column is None else self.date_column


@dataclass(slots=True)
class _DateGroup:
    """The documents of one file whose dates have the same readings."""

    example: str = ""  # the location and value of the first
    document_numbers: list[int] = field(default_factory=list)


class MetadataWriter:
    """Writes the table `metadata` for one run. Call `resolve_dates` after the last document."""

    def __init__(self, options: MetadataOptions) -> None:
        self._options = options
        self._unresolved_dates: dict[str, dict[DateReadings, _DateGroup]] = defaultdict(dict)
        self._cleared_count = 0

    def store_metadata(self, db: sqlite3.Connection, number: int, document: Document) -> None:
        query = "SELECT date, kept FROM metadata WHERE document = ?"
        old_date, old_kept_json = db.execute(query, [number]).fetchone() or (None, None)
        date = self._read_date(number, document, old_date)
        kept = {
            column: _encode_value(document.extra_fields.get(column))
            for column in self._options.keep_columns
        }
        kept_json = orjson.dumps(kept).decode() if kept else None
        is_column_dropped = False
        if old_kept_json and old_kept_json != kept_json:
            mark_dirty(db)
            is_column_dropped = bool(orjson.loads(old_kept_json).keys() - kept.keys())
        self._cleared_count += is_column_dropped or bool(
            old_date and document.extra_fields.get(self._options.date_key) is None
        )
        db.execute("REPLACE INTO metadata VALUES (?, ?, ?)", [number, date, kept_json])

    def _read_date(self, number: int, document: Document, old_date: str | None) -> str | None:
        """Return the date to store now, and record a date that is invalid or depends on order."""
        if not (text := format_cell(document.extra_fields.get(self._options.date_key)).strip()):
            return None
        readings = parse_date(text)
        if date := readings.get(None) or readings.get(self._options.date_order):
            return date
        if self._options.date_order:
            readings = frozendict()
        # A pipe has no source, but its locations start with its name.
        groups = self._unresolved_dates[document.source or document.location.rpartition(",")[0]]
        if readings not in groups:
            groups[readings] = _DateGroup(f"{document.location or document.id}: {text!r:.60}")
        groups[readings].document_numbers.append(number)
        return old_date if old_date in readings.values() else None

    def resolve_dates(self, db: sqlite3.Connection, run_id: int | None) -> list[str]:
        """Store the dates whose field order their file determines, and return error messages."""
        errors = []
        for groups in self._unresolved_dates.values():
            if invalid_group := groups.pop(frozendict(), None):
                message = self._describe_invalid_dates(invalid_group)
                if self._options.date_column or self._options.date_order:
                    errors.append(message)
                else:
                    log.warning("%s", message)
            if error := _apply_common_order(db, run_id, groups):
                errors.append(error)
        self._unresolved_dates.clear()
        if self._cleared_count:
            log.warning(
                "%d document(s) no longer have the date or a kept column of their earlier version. "
                "If that is not intended, index them with the earlier --date-column and --keep.",
                self._cleared_count,
            )
        return errors

    def _describe_invalid_dates(self, group: _DateGroup) -> str:
        order = self._options.date_order
        return (
            f"{group.example} is not a date{f' with --date-order {order}' if order else ''}. "
            f"{len(group.document_numbers)} document(s) with such values are indexed without a "
            "date. Write dates as 2026-03-04, or pass another --date-column ('' for none)."
        )


def _apply_common_order(
    db: sqlite3.Connection, run_id: int | None, groups: Mapping[DateReadings, _DateGroup]
) -> str | None:
    """Store the dates on which all orders that fit `groups` agree. Return an error for the rest."""
    orders, decisive_example = list(DATE_ORDERS), ""
    for readings, group in groups.items():
        remaining_orders = [order for order in orders if order in readings]
        if not remaining_orders:
            return (
                f"{group.example} has its day and month in another order than {decisive_example}. "
                "The documents are indexed, but no such date of this file was read. Correct the "
                "dates, or pass --date-order dmy, mdy or ymd."
            )
        if remaining_orders != orders:
            orders, decisive_example = remaining_orders, group.example
    error = None
    for readings, group in groups.items():
        if len({readings[order] for order in orders}) == 1:
            numbers_json = orjson.dumps(group.document_numbers).decode()
            parameters = {"date": readings[orders[0]], "numbers": numbers_json, "run": run_id}
            db.execute(_UPDATE_DATE_SQL, parameters)
        elif not error:
            choices = " or ".join(f"--date-order {order} ({readings[order]})" for order in orders)
            error = (
                f"{group.example} is ambiguous. The documents are indexed, but no such date of "
                f"this file was read. Index it again with {choices}."
            )
    return error


def _encode_value(value: object) -> orjson.Fragment | str:
    """Return `value` as JSON, or as text if orjson could not read it back and write it again."""
    try:
        return orjson.Fragment(orjson.dumps(value, format_cell, orjson.OPT_PASSTHROUGH_DATETIME))
    except orjson.JSONEncodeError:  # an integer wider than 64 bits, or deep nesting
        return format_cell(value)
