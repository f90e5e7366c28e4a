from datetime import date

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from namelink.errors import InputError
from namelink.linker.results.arrow import nest_links

TEXTS = ["😀 Barack Obama met Zorblat Quux in São Paulo.", None, "", "Obama left Armenia."]
FRAME_CONSTRUCTORS = [pd.DataFrame, pl.DataFrame, pa.table]


def list_rows(frame):
    table = pa.Table.from_pandas(frame) if isinstance(frame, pd.DataFrame) else pa.table(frame)
    return table.to_pylist()


def build_expected_rows(linker, texts):
    return [
        {"row": row, "link_only": False, **link.to_dict()}
        for row, text in enumerate(texts)
        for link in linker.link(text or "")
    ]


@pytest.mark.parametrize("types", [None, "PER"])
@pytest.mark.parametrize("make_frame", FRAME_CONSTRUCTORS)
def test_link_frame_matches_link_and_preserves_frame_type(starter, make_frame, types):
    linker, texts = starter.with_options(types=types), TEXTS * 300  # several batches
    frame = make_frame({"id": [f"n{row}" for row in range(len(texts))], "body": texts})
    links = linker.link_frame(frame, "body")
    assert type(links) is type(frame)
    expected_rows = build_expected_rows(linker, texts)
    rows = list_rows(links.reset_index(drop=True) if make_frame is pd.DataFrame else links)
    assert rows == [{"id": f"n{link['row']}", **link} for link in expected_rows] != []


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_link_frame_preserves_pandas_index(starter, dtype):
    index = pd.Index(["a", "b", "b", "b"], name="story")
    frame = pd.DataFrame({"text": pd.array(TEXTS, dtype), "key": range(4), 7: 0}, index)
    links = starter.link_frame(frame, id_column="key")
    assert links.index.name == "story"
    assert list(zip(links.index, links["key"], strict=True)) == [("a", 0)] * 3 + [("b", 3)] * 2
    assert list(frame.columns) == ["text", "key", 7]


@pytest.mark.parametrize("texts", [[], [None, None], [""]])
@pytest.mark.parametrize("make_frame", FRAME_CONSTRUCTORS)
def test_link_frame_without_mentions_returns_empty_frame(starter, make_frame, texts):
    links = starter.link_frame(make_frame({"text": texts}))
    assert links.shape == (0, 13)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (pd.DataFrame({"body": ["a"]}), {}, "no column 'text'. It has: 'body'"),
        (pd.DataFrame({"text": ["a"]}), {"id_column": "key"}, "no column 'key'"),
        (pd.DataFrame({"text": ["a"], "title": ["b"]}), {"id_column": "title"}, "Rename the input"),
        (pd.DataFrame({"text": ["a", 1]}), {}, "only strings"),
        (pl.DataFrame({"text": [1]}), {}, "only strings"),
        (pl.LazyFrame({"text": ["a"]}), {}, "collect"),
        (["a"], {}, "cannot be read as a table"),
    ],
)
def test_link_frame_rejects_invalid_input(starter, frame, options, message):
    with pytest.raises(InputError, match=message):
        starter.link_frame(frame, **options)


def test_link_many_rejects_data_frame(starter):
    with pytest.raises(InputError, match="link_frame"):
        starter.link_many(pd.DataFrame({"Oslo": ["a"]}))


def test_nest_links_groups_by_document(starter):
    texts = pa.array([*TEXTS, None])
    nested_links = nest_links(starter.link_frame(pa.table({"text": texts})), texts).to_pylist()
    assert [links and [tuple(link.values()) for link in links] for links in nested_links] == [
        None if text is None else starter.link(text) for text in texts.to_pylist()
    ]


@pytest.mark.parametrize("make_frame", FRAME_CONSTRUCTORS)
def test_link_frame_keeps_columns(starter, make_frame):
    days = [date(2026, 3, day) for day in range(1, 5)]
    columns = {"id": list("abcd"), "date": days, "title": list("ABCD"), "row": [9, 8, 7, 6]}
    frame = make_frame({"body": TEXTS, **columns})
    row = list_rows(starter.link_frame(frame, "body", keep=[*columns, "text"]))[-1]
    assert list(row.items())[:6] == [
        ("id", "d"),
        ("row", 3),
        ("date", days[3]),
        ("input_title", "D"),
        ("input_row", 6),
        ("input_text", TEXTS[3]),
    ]
    assert row["title"] == row["text"] == "Armenia"
    assert list_rows(starter.link_frame(frame, "body", keep="date"))[0]["date"] == days[0]
    with pytest.raises(InputError, match="no column 'day'"):
        starter.link_frame(frame, "body", keep=["day"])


@pytest.mark.parametrize("types", [None, "PER"])
@pytest.mark.parametrize("make_frame", FRAME_CONSTRUCTORS)
def test_link_frame_entities_match_link(starter, make_frame, types):
    linker, texts = starter.with_options(types=types), [*TEXTS, "Sa\u0303o Paulo, Brazil"] * 300
    frame = make_frame({"text": texts, "name": list(range(len(texts)))})
    entities = linker.link_frame(frame, keep=["name"], entities=True)
    assert type(entities) is type(frame)
    rows = list_rows(entities.reset_index(drop=True) if make_frame is pd.DataFrame else entities)
    assert (
        rows
        == [
            {"row": row, "input_name": row, **entity.to_dict()}
            for row, links in enumerate(linker.link_many(text or "" for text in texts))
            for entity in links.entities()
        ]
        != []
    )


@pytest.mark.parametrize("texts", [[], [None], [""]])
@pytest.mark.parametrize("make_frame", FRAME_CONSTRUCTORS)
def test_link_frame_without_entities_returns_empty_frame(starter, make_frame, texts):
    assert starter.link_frame(make_frame({"text": texts}), entities=True).shape == (0, 12)
