"""Tests custom entities added to the starter, which has well-known entities of the same names."""

import pytest
from cli_helpers import run_add_command
from hypothesis import given
from hypothesis import strategies as st

from namelink import Linker

ENTITIES_CSV = """\
id,name,description,type
c1,Nortex Inc,,customer
c2,Acme Corp,,customer
c3,Velvia,,customer
c4,Quenby Halloran Freight,,company
c5,Брусника Логистик,,company
c6,Zöllmark,,company
p1,Connect,,product
p2,Atlas,,product
p3,Mercury,Our billing and invoicing software,product
e1,Ann Vole,Chief accountant,person
e2,Ann Vole,Goalkeeper of the football squad,person
"""


@pytest.fixture(scope="module")
def linker(tmp_path_factory, starter):
    return Linker(
        run_add_command(
            tmp_path_factory.mktemp("list") / "kb", ENTITIES_CSV, "--kb", starter.kb.path
        )
    )


def list_custom_ids(links):
    return [link.entity_id for link in links if link.title and not link.url]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We met Nortex today.", ["c1"]),
        ("we met nortex today", ["c1"]),
        ("We met Nortex Incorporated today.", ["c1"]),
        ("We met Nortec Inc today.", ["c1"]),
        ("We met Velvia Ltd. today.", ["c3"]),
        ("We met Quenby Haloran Freight today.", ["c4"]),
        ("We met Halloran Quenby Freight today.", ["c4"]),
        ("We sold Connect and Atlas to Acme Corp. and Velvia.", ["p1", "p2", "c2", "c3"]),
        ("Connect the cable to the printer.", []),
        ("Freddie Mercury sang for Queen. Our invoicing runs on Mercury.", ["p3"]),
        ("Freddie Mercury sang for Queen. In 1991 Mercury died.", []),
        ("The planet Mercury orbits the Sun, as Venus does.", []),
        ("The accountant Ann Vole spoke.", ["e1"]),
        ("The goalkeeper Ann Vole saved it.", ["e2"]),
    ],
)
def test_custom_entities_are_disambiguated_by_context(linker, text, expected):
    assert list_custom_ids(linker.link(text)) == expected


def test_link_has_custom_id_and_type(linker):
    link = linker.link("We met Nortex Incorporated today.")[0]
    assert (link.text, link.entity_id, link.fine_type) == ("Nortex Incorporated", "c1", "customer")


@given(st.integers(1, 5), st.sampled_from("dgkwz"), st.integers(0, 3))
def test_single_edit_misspelling_yields_candidate(linker, offset, letter, edit_index):
    word = "Quenby"
    ending = (
        letter + word[offset:],
        letter + word[offset + 1 :],
        word[offset + 1 :],
        word[offset : offset + 2][::-1] + word[offset + 2 :],
    )[edit_index]
    name = f"{word[:offset]}{ending} Halloran Freight"
    link = linker.link(name, [(0, len(name))], candidates=9)[0]
    assert "Quenby Halloran Freight" in [candidate.title for candidate in link.candidates]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Бруснка Логистик", "Брусника Логистик"),
        ("Zölmark", "Zöllmark"),
        ("QHF", "Quenby Halloran Freight"),
    ],
)
def test_misspelling_in_any_script_or_acronym_yields_candidate(linker, name, expected):
    link = linker.link(name, [(0, len(name))], candidates=9)[0]
    assert expected in [candidate.title for candidate in link.candidates]
