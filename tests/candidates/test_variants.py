import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from namelink.candidates import variants as kinds
from namelink.candidates.variants import (
    MAX_VARIANT_COUNT,
    NO_DROPPABLE_WORDS,
    VARIANT,
    VariantOptions,
    write_variants,
)
from namelink.candidates.words import hash_affixes
from namelink.jit import kernel
from namelink.text.alphabet import make_alphabet
from namelink.text.buffers import join_texts, to_code_points
from namelink.text.keys import compute_text_keys
from namelink.text.tokens import tokenize

OPTIONS = VariantOptions(hash_affixes("en"), NO_DROPPABLE_WORDS, 1, 2, 0.5)


@kernel
def call_write_variants(text, tokens, variant_kinds, options, output):
    return write_variants(text, tokens, variant_kinds, options, output)


def list_variant_keys(name, variant_kinds, options=OPTIONS, capacity=MAX_VARIANT_COUNT):
    tokens = tokenize(make_alphabet(), join_texts([name])).tokens
    output = np.zeros(capacity, VARIANT)
    variant_count = call_write_variants(
        to_code_points(name.lower()), tokens, variant_kinds, options, output
    )
    return output["key"][:variant_count].tolist()


def list_name_keys(names):
    return compute_text_keys(*tokenize(make_alphabet(), join_texts(names)))[0].tolist()


@pytest.mark.parametrize(
    ("variant_kind", "name", "expected"),
    [
        (kinds.SURNAME, "Ann van Vole", ["van Vole", "Vole"]),
        (kinds.GIVEN_NAME, "Ann Lee Vole de Wit", ["Ann Vole", "Ann Wit"]),
        (kinds.SHORTENED, "Nortex Holdings, Inc.", ["Nortex Holdings", "Nortex"]),
        (kinds.SHORTENED, "Nortex Freight", []),
        (kinds.INITIALS, "Bank of Velvia", ["BV", "BOV"]),
        (kinds.ABBREVIATED, "Velvia", ["Ve", "Vel", "Velv", "Va", "Vea"]),
        (kinds.INFLECTED, "Voles", ["Vole", "Voless"]),
        (kinds.MIDDLE_DROPPED, "Ann Q. Vole", ["Ann Vole"]),
        (kinds.INVERTED, "Freight Office", ["Office of Freight"]),
        (kinds.ARTICLE, "The Voles", ["Voles"]),
        (
            kinds.ARTICLE,
            "Voles: The Return",
            ["The Voles: The Return", "Voles: Return", "The Voles: Return"],
        ),
    ],
)
def test_kind_yields_expected_names(variant_kind, name, expected):
    assert list_variant_keys(name, variant_kind) == list_name_keys(expected)


@pytest.mark.parametrize(
    ("variant_kind", "name", "equivalent_name", "different_name"),
    [
        (kinds.REORDERED, "Mark Woods Inc", "Wood, Mark", "Marks & Wood"),
        (kinds.RESPELLED, "Kwenby Halloran", "Qwanby Haloran", "Kwenby Hamoran"),
    ],
)
def test_coded_key_is_shared_by_equivalent_names(
    variant_kind, name, equivalent_name, different_name
):
    keys = [
        list_variant_keys(text, variant_kind) for text in (name, equivalent_name, different_name)
    ]
    assert keys[0] == keys[1] != keys[2]


def test_affixes_come_from_options():
    affixes = OPTIONS.affixes.copy()
    token = tokenize(make_alphabet(), join_texts(["Die"])).tokens[0]
    affixes[0] = token["key"], token["factor"]
    keys = list_variant_keys("Zeit", kinds.ARTICLE, OPTIONS._replace(affixes=affixes))
    assert keys == list_name_keys(["Die Zeit"])


@given(st.lists(st.sampled_from(["The", "Ann", "of", "&", "Inc", ":", "(", "7"]), min_size=1))
def test_small_output_buffer_gets_first_variants(words):
    name, all_kinds = " ".join(words), 2**24 - 1
    expected = list_variant_keys(name, all_kinds, capacity=1000)[:3]
    assert list_variant_keys(name, all_kinds, capacity=3) == expected
