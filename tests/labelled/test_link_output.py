import json

import pytest

from namelink.corpus.document import Document
from namelink.corpus.writers import write_documents
from namelink.errors import InputError
from namelink.evaluate.gold import TitleResolver, read_gold_set
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.labelled import read_labelled
from namelink.linker import Links
from namelink.records import Candidate, Link
from namelink.training.labels import read_labels

TEXT = "😀 Oslo\r\nand Paris"
LINKS = [
    Link(2, 6, "Oslo", "LOC", "Oslo", "https://en.wikipedia.org/wiki/Oslo", "Q585", 0.9),
    Link(
        12, 17, "Paris", "PER", None, None, None, 0.3, candidates=(Candidate("Paris", "", 1, 0.3),)
    ),
]


def write_link_output(directory, format, keep_columns, **options):
    documents = [
        (
            Document(
                index, text, extra_fields={"text": text, "index": 7, "links": "a", "title": "b"}
            ),
            Links(links, text),
        )
        for index, (text, links) in enumerate([("", []), ("no names", []), (TEXT, LINKS)])
    ]
    with (path := directory / f"links.{format}").open("wb") as stream:
        write_documents(documents, stream, format, keep_columns=keep_columns, **options)
    return path


@pytest.mark.parametrize("format", ["jsonl", "json", "parquet"])
def test_link_output_with_text_is_labelled_data(tmp_path, format):
    path = write_link_output(tmp_path, format, ["index", "links", "title", "text"])
    documents = list(read_labelled(path))
    assert [(document.id, document.text, document.has_links) for document in documents] == [
        ("0", "", True),
        ("1", "no names", True),
        ("2", TEXT, True),
    ]
    assert [name[:4] for document in documents for name in document.names] == [
        (2, 6, "Oslo", "LOC"),
        (12, 17, None, "PER"),
    ]


@pytest.mark.parametrize("format", ["jsonl", "json", "parquet", "tsv", "csv", "xlsx"])
@pytest.mark.parametrize(("keep_columns", "entities"), [([], False), ([], True), (["text"], True)])
def test_unusable_link_output_names_the_remedy(tmp_path, format, keep_columns, entities):
    path = write_link_output(tmp_path, format, keep_columns, entities=entities)
    with pytest.raises(InputError, match="--keep text and without --entities"):
        list(read_labelled(path))


def test_link_output_resolves_to_the_same_entities(run, small_kb, tmp_path):
    kb_path, path = tmp_path / "kb", tmp_path / "links.json"
    (tmp_path / "entities.csv").write_text("id,name,type\nsku_1,Zorblat_db,product\n")
    assert run("add", tmp_path / "entities.csv", "--kb", small_kb, "--out", kb_path).returncode == 0
    text = "They know that NASA uses Zorblat_db."
    run("link", "--kb", kb_path, "--text", text, "--keep", "text", "--out", path)
    kb, expected = KnowledgeBase(kb_path), ["NASA", "Zorblat_db"]
    gold_set = read_gold_set(path, TitleResolver(kb))
    assert [label.article for label in gold_set.gold_labels.values()] == expected
    assert [name.title for name in read_labels(kb, [path])[0].names] == expected
    path.write_text(json.dumps({"text": "it", "links": [{"start": 0, "end": 2, "title": "sku_1"}]}))
    assert read_labels(kb, [path])[0].names[0].title == "Zorblat_db"
