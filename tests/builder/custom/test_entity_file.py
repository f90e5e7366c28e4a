import json

import pytest

from namelink.builder.custom.entity_file import CustomEntity, read_entities
from namelink.errors import InputError

EXPECTED_ENTITY = CustomEntity(
    name="Zörb Labs",
    aliases=("Zörb", "ZL"),
    description="A maker of rockets, in Texas",
    url="https://zorb.example/about",
    related=("NASA", "Texas"),
)
URL = EXPECTED_ENTITY.url
DESCRIPTION_CELL = '"A maker of rockets, in Texas"'
HEADER = "name,aliases,description,url,related\n"


def parse_entity_text(directory, text, name="own.csv", encoding="utf-8"):
    (directory / name).write_bytes(text.encode(encoding))
    return read_entities([directory / name])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}Zörb Labs,Zörb|ZL,{DESCRIPTION_CELL},{URL},NASA|Texas\n",
        f'{HEADER}Zörb Labs,Zörb; ZL;,{DESCRIPTION_CELL},zorb.example/about,"NASA\nTexas"\n,,,,\n',
        f'{HEADER} Zo\u0308rb\u00a0Labs ,"Zörb, ZL",{DESCRIPTION_CELL},{URL},'
        "\"['NASA', 'Texas']\"",
        "Name;Alias;Description;URL;Related Entities\r\n"
        + f"Zörb Labs;Zörb|ZL|Zörb Labs;{DESCRIPTION_CELL};{URL};NASA|Texas\r\n" * 2,
        f"{HEADER}\x1b[32mZörb Labs\x1b[0m,Zörb|ZL,{DESCRIPTION_CELL},{URL},NASA|Texas\n",
    ],
)
def test_entity_file_is_independent_of_encoding_and_dialect(tmp_path, text, encoding):
    assert parse_entity_text(tmp_path, text, encoding=encoding) == [EXPECTED_ENTITY]


def test_jsonl_accepts_lists_and_delimited_strings(tmp_path):
    record = {**EXPECTED_ENTITY._asdict(), "related": "NASA|Texas"}
    assert parse_entity_text(tmp_path, json.dumps(record), "own.jsonl") == [EXPECTED_ENTITY]


@pytest.mark.parametrize(
    ("cell", "aliases"),
    [
        ("Vole, Ann", ("Vole, Ann",)),
        ("Vole, Inc., Annie", ("Vole, Inc.", "Annie")),
        ("Annie, of Leeds|", ("Annie, of Leeds",)),
        ("-", ()),
    ],
)
def test_comma_inside_alias_is_preserved(tmp_path, cell, aliases):
    assert parse_entity_text(tmp_path, f'name,aliases\nAnn Vole,"{cell}"\n')[0].aliases == aliases


@pytest.mark.parametrize(
    "null_marker", ["N/A", "n/a", "#N/A", "none", "None", "NULL", "NA", "nan", "-"]
)
def test_null_marker_is_read_as_empty_cell(tmp_path, caplog, null_marker):
    text = (
        f"name,id,aliases,description,url,related,type,wikidata\nAnn Vole{f',{null_marker}' * 7}\n"
    )
    assert parse_entity_text(tmp_path, text) == [CustomEntity("Ann Vole")]
    assert f"reading {null_marker!r} as an empty cell" in caplog.text


def test_null_marker_is_allowed_as_name(tmp_path):
    entities = parse_entity_text(tmp_path, "name,aliases\nNone,NA|\nAnn Vole,Nan\n")
    assert [(entity.name, *entity.aliases) for entity in entities] == [
        ("None", "NA"),
        ("Ann Vole", "Nan"),
    ]


def test_ids_and_types_are_preserved_verbatim(tmp_path):
    entities = parse_entity_text(
        tmp_path, "Name,ID,Type\nAnn Vole,007,Customer\nAnn Vole,8,athlete\n"
    )
    assert [(entity.entity_id, entity.type, entity.fine_type) for entity in entities] == [
        ("007", "MISC", "Customer"),
        ("8", "PER", "athlete"),
    ]
    assert (
        parse_entity_text(tmp_path, '{"name": "A", "id": 12.0}', "own.jsonl")[0].entity_id == "12"
    )


def test_comma_splitting_and_ignored_columns_log_warnings(tmp_path, caplog):
    parse_entity_text(tmp_path, 'name,aliases,nicknames\nAnn Vole,"Annie, AV",x\n')
    assert "line 2: reading 'Annie, AV' as 2 names" in caplog.text
    assert "ignoring 'nicknames'" in caplog.text


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("own.csv", "", "holds no entities"),
        ("own.csv", "name,url\n", "holds no entities"),
        ("own.csv", "label,url\nA,b\n", "no column 'name'"),
        ("own.csv", "name,url\nA,a\n,b\n", "line 3 has no name"),
        ("own.csv", "name,description\nA,a\nA,b\n", "line 3 has the name 'A', as does .*line 2"),
        ("own.csv", "name,url\nA,Java\tScript:alert(1)\n", "line 2: the URL .* is a script"),
        ("own.csv", f"name\n{'x' * 256}\n", "line 2 has a name of over 255"),
        ("own.csv", "name,wikidata\nA,42\n", "not a Wikidata id"),
        ("own.jsonl", '{"text": "A"}', "no column 'name'"),
        ("own.jsonl", '{"name": "A"}\n{"name": ["B"]}', "line 2: 'name' must be text"),
        ("own.jsonl", '{"name": "A", "aliases": {"en": "B"}}', "'aliases' must be text"),
    ],
)
def test_invalid_entity_error_reports_location(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        parse_entity_text(tmp_path, text, name)
