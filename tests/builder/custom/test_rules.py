import json
import shutil

import pytest
from cli_helpers import invoke_command, run_add_command

from namelink import Linker
from namelink.errors import InputError
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.rules import read_rules
from namelink.ranking.registry import METHODS

ENTITIES = "name,id\nQuuxware,q1\nAnn Vole,a1\nAnn Vole,a2\n"
RULES = """\
Georgia,Georgia_(U.S. state),
Columbia,,Columbia University
Armenia,,*
the old system,Quuxware,
WHO,NASA,
America,USA,"""


@pytest.fixture(scope="module")
def rules_kb(small_kb, tmp_path_factory):
    return run_add_command(
        tmp_path_factory.mktemp("rules") / "kb", ENTITIES, "--kb", small_kb, rules=RULES
    )


@pytest.fixture
def kb_copy(rules_kb, tmp_path):
    return shutil.copytree(rules_kb, tmp_path / "kb")


def format_rules(kb):
    return list(map(str, read_rules(KnowledgeBase(kb))))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("spans", [None, [(0, 7), (16, 23)]])
def test_every_method_applies_rules(rules_kb, method, spans):
    links = Linker(rules_kb, method, min_confidence=0).link("Georgia borders Armenia.", spans)
    assert [(link.title, link.confidence) for link in links] == [
        ("Georgia (U.S. state)", 1),
        (None, 0),
    ]


def test_never_rule_removes_only_its_candidate(rules_kb, small_kb):
    text = "She studied at Columbia."
    base_candidates, filtered_candidates = (
        Linker(kb).link(text, candidates=9)[-1].candidates for kb in (small_kb, rules_kb)
    )
    assert "Columbia University" in [candidate.title for candidate in base_candidates]
    assert [candidate.title for candidate in filtered_candidates] == [
        candidate.title for candidate in base_candidates if candidate.title != "Columbia University"
    ]
    assert Linker(rules_kb).link("At Columbia University.")[-1].title == "Columbia University"


def test_always_rule_detects_name_but_not_common_word(rules_kb):
    links = Linker(rules_kb).link("Who runs the old system, and who tells the WHO?")
    assert [(link.text, link.title) for link in links if link.title] == [
        ("the old system", "Quuxware"),
        ("WHO", "NASA"),
    ]


def test_explanation_and_info_report_rules(rules_kb, capsys):
    links = Linker(rules_kb).link("They flew from Georgia to Armenia and Texas.", explain=True)
    assert [link.explanation.rule for link in links] == [
        "Georgia always means Georgia (U.S. state)",
        "Armenia is never linked",
        None,
    ]
    invoke_command("info", "--kb", rules_kb)
    assert "America always means United States" in capsys.readouterr().out
    invoke_command("info", "--kb", rules_kb, "--json")
    listed_rules = json.loads(capsys.readouterr().out)["rules"]
    assert {"name": "Armenia", "always": None, "never": "*"} in listed_rules


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("Georgia,Georgia (contry),", r"line 2: .* Did you mean one of 'Georgia \(country\)'"),
        ("Lone Star,,texass", "Did you mean one of 'Texas'"),
        ("X,Texas,\nX,NASA,", "line 3 says that X always means NASA, but .*line 2"),
        ("X,Texas,*", "line 2 says that X is never linked"),
        ("X,,", "says nothing about 'X'"),
        (",Texas,", "has no name"),
    ],
)
def test_invalid_rule_is_rejected_without_modifying_kb(kb_copy, rules_kb, rules, message):
    with pytest.raises(InputError, match=message):
        run_add_command(kb_copy, None, rules=rules)
    assert format_rules(kb_copy) == format_rules(rules_kb)


def test_new_rule_replaces_only_contradicted_rules(kb_copy, rules_kb):
    run_add_command(kb_copy, "name\nAardvark Works\n", rules="Armenia,Armenia,\nColumbia,,Texas")
    assert set(format_rules(kb_copy)) ^ set(format_rules(rules_kb)) == {
        "Armenia is never linked",
        "Armenia always means Armenia",
        "Columbia never means Texas",
    }
    assert Linker(kb_copy).link("We run the old system.")[-1].title == "Quuxware"


def test_remove_options_delete_entities_and_rules(kb_copy, small_kb):
    for options, message in {
        ("--remove", "q1"): "Also pass --remove-rule 'the old system'",
        ("--remove", "Nobody"): "none of the custom entities",
        ("--remove-rule", "Nobody"): "no rule for 'Nobody'",
    }.items():
        with pytest.raises(InputError, match=message):
            run_add_command(kb_copy, None, *options)
    run_add_command(kb_copy, None, "--remove", "a1", "--remove-rule", "georgia")
    assert [sense.entity.title for sense in KnowledgeBase(kb_copy).lookup("Ann Vole")] == [
        "Ann Vole (own)"
    ]
    names = {rule.name for rule in read_rules(KnowledgeBase(kb_copy))}
    run_add_command(
        kb_copy,
        None,
        "--remove=Ann Vole",
        "--remove=Quuxware",
        *(f"--remove-rule={name}" for name in names),
    )
    assert KnowledgeBase(kb_copy).manifest == KnowledgeBase(small_kb).manifest
