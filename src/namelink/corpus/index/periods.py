"""Filtering and counting documents by date."""

from collections import Counter
from collections.abc import Mapping
from datetime import date

from namelink.corpus.index.dates import PERIOD_LENGTHS, PeriodUnit
from namelink.corpus.index.results import PeriodCount
from namelink.errors import InputError

_MAX_DAY_SPAN, _MAX_MONTH_SPAN = 62, 5 * 366  # in days, for the automatic choice of a unit

# Whether `document` lies wholly within the range from `parse_date_range`. "~" sorts after "-", so
# a month or a year sorts after all of its days.
IS_IN_RANGE_SQL = """(
    :since IS NULL AND :until IS NULL OR document IN (
        SELECT document FROM metadata
        WHERE date >= ifnull(:since, '') AND date || '~' <= ifnull(:until, '') || '~'
    )
)"""


def get_period_length(unit: PeriodUnit) -> int:
    """Return the length of the prefix of an ISO date that identifies its `unit`."""
    if unit not in PERIOD_LENGTHS:
        raise InputError(f"by must be one of {', '.join(PERIOD_LENGTHS)}, got {unit!r}.")
    return PERIOD_LENGTHS[unit]


def choose_period_unit(dates: list[str]) -> PeriodUnit:
    """Return the finest unit that all `dates` have and that gives at most about 60 periods."""
    precision = min(map(len, dates), default=PERIOD_LENGTHS["day"])
    days = [date.fromisoformat(f"{value}-01-01"[:10]) for value in dates]
    day_span = (max(days) - min(days)).days if days else 0
    if day_span > _MAX_MONTH_SPAN or precision == PERIOD_LENGTHS["year"]:
        return "year"
    return "month" if day_span > _MAX_DAY_SPAN or precision == PERIOD_LENGTHS["month"] else "day"


def count_by_period(counts_by_date: Mapping[str, int], unit: PeriodUnit) -> tuple[PeriodCount, ...]:
    """Sum `counts_by_date` by `unit`, omitting the dates that are less precise than `unit`."""
    period_length = get_period_length(unit)
    counts: Counter[str] = Counter()
    for value, document_count in counts_by_date.items():
        if len(value) >= period_length:
            counts[value[:period_length]] += document_count
    return tuple(PeriodCount(*item) for item in sorted(counts.items()))
