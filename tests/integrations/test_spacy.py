import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import spacy
from spacy.tokens import Doc

import namelink.integrations.spacy  # noqa: F401 - registers the factory in an uninstalled checkout
from namelink import Linker

TEXT = "1984 saw Columbia and Discovery fly for NASA."
MULTIPROCESS_SCRIPT = """
import multiprocessing, sys
import spacy

if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    for doc in spacy.load("saved").pipe([sys.argv[1]] * 4, n_process=2, batch_size=1):
        print([(entity.kb_id_, entity._.link.confidence) for entity in doc.ents])
"""


@pytest.fixture
def nlp(small_kb):
    nlp = spacy.blank("en")
    nlp.add_pipe("namelink", config={"kb": str(small_kb)})
    return nlp


def test_blank_pipeline_output_matches_linker(nlp, small_kb):
    text = f"😀  {TEXT} They met Zorblat Quux."
    links = Linker(small_kb).link(text)
    for doc in (nlp(text), list(nlp.pipe(["", text]))[1]):
        assert [
            (entity.start_char, entity.end_char, entity.label_, entity.kb_id_)
            for entity in doc.ents
        ] == [(link.start, link.end, link.type, link.title or "NIL") for link in links]
        assert (doc.ents[0].kb_id_, doc.ents[-1].kb_id_) == ("Space Shuttle Columbia", "NIL")
        assert [entity._.link for entity in doc.ents] == doc._.links == links
        assert doc._.links._repr_html_() == links._repr_html_()
        assert Doc(nlp.vocab).from_bytes(doc.to_bytes())._.links.entities() == links.entities()


def test_types_option_leaves_other_entities_unlinked(starter):
    nlp = spacy.blank("en")
    nlp.add_pipe("namelink", config={"types": ["PER"]})
    assert [entity.text for entity in nlp("Barack Obama flew to Armenia.").ents] == ["Barack Obama"]
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"pattern": name, "label": "X"} for name in ("Armenia", "Barack Obama")])
    assert [entity.kb_id_ for entity in nlp("Armenia met Barack Obama.").ents] == [
        "",
        "Barack Obama",
    ]


def test_doc_saved_by_first_release_keeps_links(nlp):
    doc = nlp.make_doc("Oslo")
    doc.user_data["namelink"] = {"0": (0, 4, "Oslo", "LOC", "Oslo", "", None, 1, False, None, None)}
    assert doc[:]._.link.title == doc._.links.entities()[0].title == "Oslo"


def test_existing_entities_keep_spans_and_labels(nlp):
    labels = {"the NASA's": "AGENCY", "1981": "DATE"}
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"pattern": name, "label": label} for name, label in labels.items()])
    doc = nlp("Columbia was the NASA's pride in 1981.")
    assert [(entity.text, entity.label_, entity.kb_id_) for entity in doc.ents] == [
        ("the NASA's", "AGENCY", "NASA"),
        ("1981", "DATE", ""),
    ]
    assert nlp("Columbia flew.").ents == ()


def test_saved_pipeline_loads_via_entry_point_in_spawned_processes(small_kb, tmp_path, monkeypatch):
    monkeypatch.chdir(small_kb.parent)
    nlp = spacy.blank("en")
    nlp.add_pipe("namelink", config={"kb": small_kb.name})
    expected = str([(entity.kb_id_, entity._.link.confidence) for entity in nlp(TEXT).ents])
    nlp.to_disk(tmp_path / "saved")

    # Write the entry point metadata that installing the package would create.
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    factory = project["entry-points"]["spacy_factories"]["namelink"]
    (metadata_directory := tmp_path / "namelink-0.dist-info").mkdir()
    (metadata_directory / "entry_points.txt").write_text(
        f"[spacy_factories]\nnamelink = {factory}\n"
    )

    (tmp_path / "script.py").write_text(MULTIPROCESS_SCRIPT)
    output = subprocess.check_output([sys.executable, "script.py", TEXT], cwd=tmp_path, text=True)
    assert output.splitlines() == [expected] * 4
