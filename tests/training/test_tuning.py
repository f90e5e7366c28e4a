"""Tests of `train` on gold links, with model-labelled sentences."""

import json
import logging
import re

import pytest
from smallwiki import PAGES, write_dump
from stubmirror import make_page_props_sql

from namelink import Linker
from namelink.cli.main import main
from namelink.errors import InputError
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.training.labels import read_labels, split_holdout

TEXT_TEMPLATE = "We left Georgia on day {}."
IN_PROCESS_OPTIONS = {"standalone_mode": False}


def write_gold_file(path, titles, text=TEXT_TEMPLATE, span=(8, 15)):
    records = (
        {"text": text.format(day), "links": [{"start": span[0], "end": span[1], "title": title}]}
        for day, title in enumerate(titles)
    )
    path.write_text("\n".join(map(json.dumps, records)))
    return path


def resolve_titles(kb, tmp_path, titles):
    documents = read_labels(KnowledgeBase(kb), [write_gold_file(tmp_path / "gold.jsonl", titles)])
    return [document.names[0].title for document in documents]


def test_train_tunes_ranker_and_reports_accuracy(run, starter, tmp_path):
    assert starter.link(TEXT_TEMPLATE.format(1), [(8, 15)])[0].title != "Georgia (country)"
    gold_path = write_gold_file(tmp_path / "gold.jsonl", ["georgia (country)"] * 400)
    result = run("train", gold_path, "--out", tmp_path / "kb")
    assert result.returncode == 0, result.stderr
    assert "400 of 400 titles resolved" in result.stderr
    assert "On 80 held-out names" in result.stdout
    accuracy_before, accuracy_after = re.search(
        r"Accuracy on given spans +(\S+) +(\S+)", result.stdout
    ).groups()
    assert float(accuracy_before) < 50 < float(accuracy_after)
    assert (
        Linker(tmp_path / "kb").link(TEXT_TEMPLATE.format(1), [(8, 15)])[0].title
        == "Georgia (country)"
    )


def test_read_labels_resolves_case_variants_and_urls(small_kb, tmp_path, caplog):
    url = "https://en.wikipedia.org/wiki/Barack_Obama"
    input_titles = ["barack obama", "BARACK_OBAMA", url, "usa", "Atlantis", None]
    with caplog.at_level(logging.INFO, "namelink"):
        resolved_titles = resolve_titles(small_kb, tmp_path, input_titles)
    assert resolved_titles == [*["Barack Obama"] * 3, "United States", "Atlantis", None]
    assert "4 of 5 titles resolved" in caplog.text and "'Atlantis'" in caplog.text


@pytest.mark.parametrize(
    ("titles", "message"),
    [
        (["http://www.wikidata.org/entity/Q230"] * 3, "Wikidata items"),
        (["Q230"] * 3, "Wikidata items"),
        (["Armenia", "Atlantis", "Lemuria"], "1 of 3 titles resolved"),
        (["https://example.org/things/7"] * 3, "only 0 of 3 names link to an article"),
    ],
)
def test_read_labels_rejects_mostly_unresolved_titles(small_kb, tmp_path, titles, message):
    with pytest.raises(InputError, match=message):
        resolve_titles(small_kb, tmp_path, titles)


def test_split_holdout_keeps_duplicate_texts_together(small_kb, tmp_path):
    gold_path = write_gold_file(tmp_path / "gold.jsonl", ["Armenia"] * 20)
    training_documents, holdout_documents = split_holdout(
        read_labels(KnowledgeBase(small_kb), [gold_path, gold_path])
    )
    assert (len(training_documents), len(holdout_documents)) == (32, 8)
    assert not {document.text for document in training_documents} & {
        document.text for document in holdout_documents
    }


def test_read_labels_resolves_wikidata_ids(build_dump, tmp_path):
    page_id = list(PAGES).index("Armenia") + 1
    (tmp_path / "enwiki-page_props.sql.gz").write_bytes(
        make_page_props_sql([(page_id, "wikibase_item", "Q399")])
    )
    kb = build_dump(write_dump(tmp_path / "dump.xml", PAGES))
    input_titles = ["http://www.wikidata.org/entity/Q399", "Q399"]
    assert resolve_titles(kb, tmp_path, input_titles) == ["Armenia"] * 2


@pytest.mark.parametrize("name", ["Georgia", "Bluebox"])
def test_train_learns_custom_entity_aliases(small_kb, tmp_path, name):
    (tmp_path / "own.csv").write_text("id,name,aliases\nP-7,Harbour Lights,Georgia\n")
    main(
        ["add", f"{tmp_path}/own.csv", f"--kb={small_kb}", f"--out={tmp_path}/kb"],
        **IN_PROCESS_OPTIONS,
    )
    text = f"We left {name} in its lighthouse warehouse on day {{}}."

    def predict_entity_id():
        return Linker(tmp_path / "kb").link(text.format(999), [(8, 15)])[0].entity_id

    assert predict_entity_id() != "P-7"
    gold_path = write_gold_file(tmp_path / "gold.jsonl", ["P-7", "harbour lights"] * 50, text)
    main(["train", str(gold_path), f"--out={tmp_path}/kb"], **IN_PROCESS_OPTIONS)
    assert predict_entity_id() == "P-7"
