"""Compatibility of stored weights with changes to the feature templates."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from namelink.kb.store import Store
from namelink.mentions.features import hash_features
from namelink.mentions.recogniser import Recogniser
from namelink.mentions.templates import TEMPLATE_NAMES, TOKEN_FEATURE_COUNT, TOKEN_TEMPLATES
from namelink.mentions.weights import StoredWeights, read_recogniser, write_recogniser
from namelink.text.buffers import join_texts


@pytest.fixture(scope="module")
def released_store(tmp_path_factory):
    kb_directory = tmp_path_factory.mktemp("released") / "kb"
    return Store(shutil.copytree(Path(__file__).parents[1] / "kb/format-1", kb_directory))


def compute_token_scores(weights, values, neutral_count):
    features = np.array(list(values.values()), np.int64)
    with np.errstate(over="ignore"):
        hash_features(features, weights.get_seeds(list(values)), neutral_count, 1)
    return weights.rows[features].sum(axis=0).tolist()


def test_new_template_preserves_released_kb_scores(released_store):
    weights = read_recogniser(released_store)
    values = {name: index for index, name in enumerate(TEMPLATE_NAMES[:TOKEN_FEATURE_COUNT])}
    original_scores = compute_token_scores(weights, values, TOKEN_TEMPLATES.word)
    assert any(original_scores)
    # A neutral template at the front shifts the indexes of all others.
    extended_values = {"token.new": 7} | values | {"token.newer": 7}
    assert (
        compute_token_scores(weights, extended_values, TOKEN_TEMPLATES.word + 1) == original_scores
    )


def test_released_kb_type_probabilities_are_unchanged(released_store):
    text = "Zorbla Quennick joined Vantrox Corp in Quellmoor."
    types = Recogniser(released_store).detect_mentions(join_texts([text])).mentions["types"]
    expected = [
        [0.9463, 0.0144, 0.0209, 0.0184],
        [0.9307, 0.0181, 0.0361, 0.015],
        [0.0597, 0.5322, 0.1048, 0.3033],
    ]
    assert types == pytest.approx(np.array(expected), abs=1e-4)


def test_weights_are_stored_with_their_templates(released_store, tmp_path, monkeypatch):
    rows = read_recogniser(released_store).rows
    write_recogniser(tmp_path / "weights", StoredWeights(rows, ["token.dropped", "token.word"]))
    monkeypatch.setattr(released_store, "get_table_path", lambda name: tmp_path / "weights")
    weights = read_recogniser(released_store).to_crf_weights()
    assert (weights.rows == rows).all()
    assert weights.token_seeds.tolist() == [
        1 if index == TOKEN_TEMPLATES.word else -1 for index in TOKEN_TEMPLATES
    ]
    assert set(weights.span_seeds) == {-1}
