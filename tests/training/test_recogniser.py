import itertools
import random

import numpy as np

import namelink
from namelink.entity_types import TYPES
from namelink.labelled import read_labelled
from namelink.mentions.model import BLANK_ROW, NEUTRAL_ROW_COUNT
from namelink.mentions.weights import StoredWeights
from namelink.training.articles import LabelledArticle
from namelink.training.recogniser.fitting import fit_crf
from namelink.training.recogniser.lattices import LATTICE_SPAN, LATTICE_TOKEN, Lattices
from namelink.training.recogniser.wiki_labels import label_articles


def test_label_articles_labels_linked_names_and_repeats(starter):
    text = (
        "Albert Einstein left Ulm, Germany for physics. On Monday, Einstein met President "
        "Barack Obama and a German cook. Later Quennick came."
    )
    targets = {
        "Ulm, Germany": "Ulm",
        "physics": "Physics",
        "President Barack Obama": "Barack Obama",
        "German cook": "Chef",
    }
    get_entity_id = starter.kb.find_wiki_entity_id
    links = [
        (text.index(anchor), text.index(anchor) + len(anchor), get_entity_id(title))
        for anchor, title in targets.items()
    ]
    article = LabelledArticle(get_entity_id("Albert Einstein"), "Albert Einstein", text, links)
    documents = label_articles(starter.kb, [article])
    text = "".join(map(chr, documents.text))
    tokens, labels = documents.tokens, documents.labels
    labelled_names = [
        (text[token["start"] : tokens[label["end_token"] - 1]["end"]], label["type_mask"])
        for token, label in zip(tokens, labels, strict=True)
        if label["end_token"]
    ]
    person_mask, location_mask = 1, 2
    assert labelled_names[1:] == [
        ("Albert Einstein", person_mask),
        ("Ulm", location_mask),
        ("Einstein", person_mask),
        ("Barack Obama", person_mask),
    ]
    unlabelled_words = {
        text[start:end] for start, end in tokens[labels["possible_types"] > 0][["start", "end"]]
    }
    assert {"Quennick", "German"} <= unlabelled_words
    assert not {"Monday", "President", "physics"} & unlabelled_words


def test_fit_crf_can_freeze_lexical_weights():
    tokens, spans = np.zeros(1, LATTICE_TOKEN), np.zeros(1, LATTICE_SPAN)
    tokens["features"] = np.arange(32) + NEUTRAL_ROW_COUNT * (np.arange(32) >= 15)
    tokens["features"][0, 0] = BLANK_ROW
    tokens["is_in_name"], spans["end"], spans["type_mask"] = True, 1, 1
    for is_lexical in (False, True):
        weights = StoredWeights.create_untrained().rows
        fit_crf(
            weights,
            [Lattices(tokens, spans, np.array([[1, 1]]))] * 9,
            5,
            0.1,
            is_lexical=is_lexical,
        )
        assert weights[1:15, 0].sum() > 0 > weights[1:15, 1].sum()
        assert weights[NEUTRAL_ROW_COUNT:].any() == is_lexical
        assert not weights[BLANK_ROW].any()


def test_train_learns_annotation_conventions(run, small_kb, tmp_path):
    """In this corpus a title is part of a person's name, and a ship is MISC."""
    names = [
        "".join(parts) for parts in itertools.product(["Zor", "Quen", "Vam"], "aeiou", "lmnrt")
    ]
    random.Random(0).shuffle(names)
    rows = [
        f"Captain NNP I-PER\n{person} NNP I-PER\nsaw VBD O\n{ship} NNP I-MISC\ndock VB O\n. . O\n\n"
        for person, ship in itertools.pairwise(names)
    ]
    (tmp_path / "ships.conll").write_text("".join(rows))
    result = run("train", tmp_path / "ships.conll", "--kb", small_kb, "--out", tmp_path / "kb")
    assert result.returncode == 0, result.stderr

    def detect_names(kb):
        links = namelink.Linker(kb).link("Captain Brellow saw Tindrax dock .")
        return [(link.text, link.type) for link in links]

    assert detect_names(tmp_path / "kb") == [("Captain Brellow", "PER"), ("Tindrax", "MISC")]
    assert detect_names(small_kb) != detect_names(tmp_path / "kb")


def test_train_improves_typed_f1_on_holdout(run, starter, shared, tmp_path):
    sentences = (shared / "data/ner/wikineural-test.conllu").read_text("utf-8").split("\n\n")
    (tmp_path / "train.conll").write_text("\n\n".join(sentences[:6000]), "utf-8")
    (tmp_path / "test.conll").write_text("\n\n".join(sentences[-2000:]), "utf-8")
    result = run("train", tmp_path / "train.conll", "--out", tmp_path / "kb")
    assert result.returncode == 0, result.stderr
    documents = list(read_labelled(tmp_path / "test.conll"))
    gold_spans = {
        (index, *name[:2], name.type)
        for index, document in enumerate(documents)
        for name in document.names
    }
    assert {name[-1] for name in gold_spans} == set(TYPES)

    def compute_f1(linker):
        indexed_links = enumerate(linker.link_many(document.text for document in documents))
        predicted_spans = {
            (index, link.start, link.end, link.type)
            for index, links in indexed_links
            for link in links
        }
        return 200 * len(predicted_spans & gold_spans) / (len(predicted_spans) + len(gold_spans))

    baseline_f1 = compute_f1(starter)
    assert baseline_f1 > 72
    assert compute_f1(namelink.Linker(tmp_path / "kb")) > baseline_f1 + 4
