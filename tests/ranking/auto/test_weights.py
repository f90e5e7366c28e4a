"""Stored weights are matched to features by name."""

import numpy as np

from namelink.kb.store import Store
from namelink.kb.weights import read_weights
from namelink.ranking.auto.features.columns import GLOBAL_FEATURES
from namelink.ranking.auto.model import FEATURES_BY_MODEL
from namelink.ranking.auto.network import HIDDEN_SIZE, Network, score_rows
from namelink.ranking.auto.weights import (
    deserialise_network,
    read_ranker,
    serialise_network,
    write_ranker,
)


def test_feature_names_are_unique():
    assert len(set(GLOBAL_FEATURES)) == len(GLOBAL_FEATURES)


def test_deserialise_network_handles_reordered_and_new_features():
    rng = np.random.default_rng(0)
    shapes = (3, HIDDEN_SIZE), HIDDEN_SIZE, HIDDEN_SIZE + 1, (5, 4)
    *layers, rows = (rng.standard_normal(shape, np.float32) for shape in shapes)
    named_weights = serialise_network("model", Network(*layers), ["a", "b", "c"])
    network = deserialise_network("model", named_weights, ["c", "new", "a", "b"])
    expected = score_rows(Network(*layers), rows[:, [2, 3, 0]].copy(), 0)
    np.testing.assert_allclose(score_rows(network, rows, 0), expected, atol=1e-4)


def test_write_ranker_stores_weights_by_feature_name(tmp_path):
    ranker = read_ranker(Store())
    write_ranker(tmp_path / "ranker.parquet", ranker)
    named_weights = read_weights(tmp_path / "ranker.parquet")
    for model_name, features in FEATURES_BY_MODEL.items():
        for feature, weights in zip(features, getattr(ranker, model_name).weights, strict=True):
            assert (named_weights[f"{model_name}/weights/{feature}"] == weights).all()
