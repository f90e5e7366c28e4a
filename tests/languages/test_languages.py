import subprocess
import sys
import tomllib

import pytest

from namelink.builder.stages.types.type_words import TYPE_WORDS_KEYS
from namelink.languages import (
    find_language_files,
    load_common_language,
    load_language,
    resolve_language_code,
)
from namelink.languages.schema import Language


def assert_matches_schema(table, defaults):
    assert table.keys() <= set(defaults._fields)
    for key, value in table.items():
        default = getattr(defaults, key)
        if hasattr(default, "_fields"):
            assert_matches_schema(value, default)
        elif isinstance(default, tuple):
            assert all(isinstance(item, str) for item in value), key
        elif isinstance(default, frozendict):
            assert isinstance(value, dict), key
        elif default is not None:
            assert type(value) is type(default), key


@pytest.mark.parametrize("code", find_language_files())
def test_file_loads_and_has_only_known_keys(code):
    table = tomllib.loads(find_language_files()[code].read_text("utf-8"))
    assert_matches_schema(table, Language())
    assert table.get("type_words", {}).keys() <= set(TYPE_WORDS_KEYS)
    if code not in ("common", "en"):  # no code reads these keys from another file
        assert not table.keys() & {"tokens", "credits", "compounds"}
        assert "months" not in table.get("templates", {})
    assert code == "common" or "infobox_templates" not in table.get("pages", {})
    assert len(load_language(code).grammar.plural_suffix) == 1


@pytest.mark.parametrize(
    ("code", "expected"),
    [("simple", "en"), ("nb", "no"), ("de-ch", "de"), ("nds-nl", "nds-nl"), ("xx", "xx")],
)
def test_code_resolves_to_file(code, expected):
    assert resolve_language_code(code) == expected
    assert load_language(code) == load_language(expected)


@pytest.mark.parametrize("code", ["xx", "", "../languages/de"])
def test_language_without_file_has_only_inherited_sections(code):
    language = load_language(code)
    assert language.tokens == load_language("en").tokens
    assert language.word_classes == Language().word_classes
    assert not language.adjective_endings


def test_language_lists_extend_common_lists():
    assert {"bzw", "mr"} <= set(load_language("en").tokens.leading_abbreviations)
    assert "mr" not in load_common_language().tokens.leading_abbreviations


def test_linking_parses_no_language_file():
    script = (
        "import namelink.languages\n"
        "assert namelink.Linker().link('Mr. Obama flew to Paris.')\n"
        "print(namelink.languages._read_file.cache_info().currsize)"
    )
    command = [sys.executable, "-c", script]
    subprocess.run(command, check=True)  # derives the indexes if they are not cached
    assert subprocess.check_output(command, text=True).strip() == "0"
