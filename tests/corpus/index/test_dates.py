from datetime import date, datetime, timedelta

import pytest

from namelink.corpus.index import dates
from namelink.corpus.index.dates import parse_date, parse_date_range
from namelink.corpus.index.periods import choose_period_unit
from namelink.errors import InputError


@pytest.mark.parametrize(
    "value",
    [
        "2026-03-04",
        " 2026/3/4 ",
        "2026.03.04 10:00",
        "20260304",
        "20260304235959",
        "2026-03-04T23:30:00-08:00",
        "2026-03-04T00:10:00.123456789Z",
        "2026-03-04T00:10:00+01:00[Europe/Paris]",
        "2026-03-04 10:00:00 UTC",
        "Wed, 04 Mar 2026 23:30:00 -0500 (EST)",
        "Wed, 4 Mar 26 23:30 +0100",
        "Wed Mar 04 20:19:24 +0000 2026",
        "Wed Mar 04 2026 10:00:00 GMT+0100 (Central European Standard Time)",
        "4 March 2026",
        "MARCH 4th, 2026 at 5pm",
        "04-Mar-26",
        1772582400,
        1772582400000,
        date(2026, 3, 4),
        datetime(2026, 3, 4, 12),
    ],
)
def test_unambiguous_date_has_one_reading(value):
    assert parse_date(value) == {None: "2026-03-04"}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("March 2026", {None: "2026-03"}),
        ("2026-03", {None: "2026-03"}),
        ("3/2026", {None: "2026-03"}),
        (2026.0, {None: "2026"}),
        ("4 Mar 68", {None: "1968-03-04"}),
        ("03/04/2026", {"dmy": "2026-04-03", "mdy": "2026-03-04"}),
        ("10:15 3. 4. 2026", {"dmy": "2026-04-03", "mdy": "2026-03-04"}),
        ("25-04-2026 10:00:00 +0200", {"dmy": "2026-04-25"}),
        ("3/25/26 5:30 PM", {"mdy": "2026-03-25"}),
        ("03/04/05", {"dmy": "2005-04-03", "mdy": "2005-03-04", "ymd": "2003-04-05"}),
    ],
)
def test_readings_have_the_precision_and_orders_of_the_value(value, expected):
    assert parse_date(value) == expected


@pytest.mark.parametrize(
    "value",
    [
        *("", "yes", "may", "Monday", "3 March", "10:30", "12/26", "1.2.3", "45", "46085", "nan"),
        *("2026-02-30", "2026-13-01", "31/31/2026", "3-5 March 2026", "9" * 99, "\udce9", "²", "٣"),
    ],
)
def test_other_value_has_no_reading(value):
    assert parse_date(value) == {}


def test_timestamps_of_one_day_are_parsed_once():
    dates._parse_free_form_date.cache_clear()
    for minutes in range(2 * 24 * 60):
        timestamp = datetime(2026, 3, 4) + timedelta(minutes=minutes)
        assert parse_date(f"{timestamp:%d %b %Y %H:%M:%S} +0100") == {None: str(timestamp.date())}
    assert dates._parse_free_form_date.cache_info().misses == 2


@pytest.mark.parametrize(
    ("since", "until", "message"),
    [
        ("03/04/2026", None, "since is ambiguous.*2026-03-04 or 2026-04-03"),
        (None, "soon", "until must be a date.*'soon'"),
        ("2026-04", "2026-03-31", "since must not be after until"),
    ],
)
def test_invalid_range_is_rejected(since, until, message):
    with pytest.raises(InputError, match=message):
        parse_date_range(since, until)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["2026-03-01", "2026-04-15"], "day"),
        (["2026-03-01", "2026-04"], "month"),
        (["2025-03-01", "2026-04-15"], "month"),
        (["2001-03-01", "2026-04-15"], "year"),
    ],
)
def test_period_unit_depends_on_span_and_precision(values, expected):
    assert choose_period_unit(values) == expected
