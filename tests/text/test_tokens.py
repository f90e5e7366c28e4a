import re
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from namelink.text import tokens as shapes
from namelink.text.alphabet import (
    COMPANY_SUFFIX,
    COORDINATOR,
    TRAILING_ABBREVIATION,
    compute_word_key,
    make_alphabet,
)
from namelink.text.buffers import join_texts
from namelink.text.columns import decode_column, slice_to_column
from namelink.text.keys import compute_text_keys
from namelink.text.tokens import tokenize


def tokenize_text(text, break_offsets=()):
    return tokenize(make_alphabet(), join_texts([text]), np.array(break_offsets, np.int64)).tokens


def split_words(text, break_offsets=()):
    return [text[token["start"] : token["end"]] for token in tokenize_text(text, break_offsets)]


def compute_keys(text):
    name_keys, phrase_keys, form_keys = compute_text_keys(
        *tokenize(make_alphabet(), join_texts([text]))
    )
    return name_keys[0], phrase_keys[0], form_keys[0]


@given(st.text("abÉé19 \n.,'-\u00a0"))
def test_tokens_are_runs_of_letters_or_single_symbols(text):
    assert split_words(text) == re.findall(r"\w+|\S", text)


@given(st.lists(st.sampled_from(["Ab", "ab", "a", "B", "é", "1", *" ,.\n-"])).map("".join))
def test_ascii_fast_path_matches_table_path(text):
    # A soft hyphen is ignored, but forces its word off the fast path.
    slow_path_text = re.sub(r"(?<=[AaB])", "\u00ad", text)
    fields = [name for name in shapes.TOKEN.names if name not in ("start", "end")]
    assert tokenize_text(text)[fields].tolist() == tokenize_text(slow_path_text)[fields].tolist()


@given(st.lists(st.text(st.characters() | st.sampled_from("<>&#;/ab=x"))))
def test_tokens_are_ordered_within_text_bounds(texts):
    joined_texts = join_texts(texts)
    tokens, bounds = tokenize(make_alphabet(), joined_texts)
    for text_index in range(len(texts)):
        text_tokens = tokens[bounds[text_index] : bounds[text_index + 1]]
        offsets = np.column_stack((text_tokens["start"], text_tokens["end"])).ravel()
        assert (
            np.diff(
                [joined_texts.bounds[text_index], *offsets, joined_texts.bounds[text_index + 1]]
            )
            >= 0
        ).all()
        assert (text_tokens["start"] < text_tokens["end"]).all()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('<a href="x">Oslo</a><br/>Bergen', ["Oslo", "Bergen"]),
        ("<Nils Holm> a<b c>d", ["<", "Nils", "Holm", ">", "a", "<", "b", "c", ">", "d"]),
        ("Beyonc&eacute; &amp; co&nbsp;op", ["Beyonc&eacute;", "&amp;", "co", "op"]),
        ("\x1b[1;32mOslo\x1b[0m\x1b[K \x1b[x", ["Oslo", "[", "x"]),
        ("at www.example.org, Oslo", ["at", "www.example.org,", "Oslo"]),
        ("see https://example.org/Oslo now", ["see", "https://example.org/Oslo", "now"]),
        ("Os\u00adlo\u200e 🎉Cafe\u0301", ["Os\u00adlo", "🎉", "Cafe\u0301"]),
        ("東京のタワー𠮷", ["東", "京", "の", "タワー", "𠮷"]),
    ],
)
def test_tokenizer_handles_markup_and_scripts(text, expected):
    assert split_words(text) == expected


@pytest.mark.parametrize("symbols", [".", "-= ", "…\n"])
def test_symbol_run_token_count_is_bounded(symbols):
    words = split_words(f"Oslo {symbols * 10_000}(Bergen)")
    assert (len(words), words[0], words[-3:]) == (35, "Oslo", ["(", "Bergen", ")"])


def test_break_offsets_split_word():
    assert split_words("GoOslo now", [2, 6]) == ["Go", "Oslo", "now"]


def test_tokenizer_sets_shape_and_gap():
    tokens = tokenize_text("oslo Oslo\r\nNATO\r\n\r\niPod 1998,שלום")
    assert list(tokens["shape"]) == [
        shapes.LOWER,
        shapes.CAPITALISED,
        shapes.UPPER,
        shapes.MIXED,
        shapes.NUMBER,
        shapes.SYMBOL,
        shapes.CASELESS,
    ]
    assert list(tokens["gap"][1:6]) == [1, 2, 3, 1, 0]


@pytest.mark.parametrize(
    ("first_text", "second_text", "equal_key_count"),
    [
        ("O'Neil  Hall", "O’Neil\u00a0Hall", 3),
        ("Tromsø Café", unicodedata.normalize("NFD", "Tromsø Café"), 3),
        ("A&B", "A &amp; B", 3),
        ("Straße", "STRASSE", 2),
        ("İzmir", "izmir", 2),
        ("Marks & Sons", "marks and sons", 2),
        ("U.K.", "UK", 1),
        ("Togo", "to go", 1),
        ("Oslo", "Solo", 0),
    ],
)
def test_keys_match_in_order_of_strictness(first_text, second_text, equal_key_count):
    key_matches = [
        first_key == second_key
        for first_key, second_key in zip(
            compute_keys(first_text), compute_keys(second_text), strict=True
        )
    ]
    assert key_matches == [True] * equal_key_count + [False] * (3 - equal_key_count)


def test_word_key_equals_token_key():
    assert tokenize_text("Größe")[0]["key"] == compute_word_key("größe")


@given(st.lists(st.text()))
def test_columns_round_trip(strings):
    text_buffer, bounds = decode_column(pa.array(["skipped", *strings], pa.string())[1:])
    assert slice_to_column(text_buffer, bounds[:-1], bounds[1:]).to_pylist() == strings


@pytest.mark.parametrize(
    "words",
    [
        ["C++", "C#", "Ctrl", "+", "C", "18", "+"],
        ["a.b+c@mail.example.org", ",", "ftp://x.org/A", "example.org", ".", "x.example.org/B"],
        ["Amazon", ".", "com", "st", ".", "paul", "e", ".", "g", "Folding", "@", "home"],
    ],
)
def test_sign_suffixes_and_addresses_form_single_tokens(words):
    text = re.sub(r" ([+.@]) (?=[^x])", r"\1", " ".join(words))
    assert split_words(text.replace("org .", "org.")) == words


def test_bare_domain_key_equals_key_of_its_words():
    assert compute_keys("example.org")[0] == compute_keys("Example.org")[0] != 0


def test_email_quote_prefixes_are_skipped():
    assert split_words("> > a > b\n>c") == ["a", ">", "b", "c"]


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("GmbH", COMPANY_SUFFIX),
        ("INC", COMPANY_SUFFIX | TRAILING_ABBREVIATION),
        ("or", COORDINATOR),
        ("Income", 0),
        (";", 0),
    ],
)
def test_listed_word_has_its_flags(word, expected):
    assert tokenize_text(word)["flags"].tolist() == [expected]
