"""Network serialisation. Weights are keyed by feature name, so that the feature set can change."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path

from namelink.jit.types import Vector
from namelink.kb.indexes import IndexWriter
from namelink.kb.store import Store
from namelink.kb.weights import (
    name_feature_weights,
    read_weights,
    stack_feature_weights,
    write_weights,
)
from namelink.ranking.auto.model import FEATURES_BY_MODEL, Ranker
from namelink.ranking.auto.network import HIDDEN_SIZE, Network


def serialise_network(
    model_name: str, network: Network, features: Sequence[str]
) -> dict[str, Vector]:
    feature_weights = name_feature_weights(model_name, network.weights, features)
    return {
        **feature_weights,
        f"{model_name}/biases": network.biases,
        f"{model_name}/output": network.output,
    }


def deserialise_network(
    model_name: str, named_weights: Mapping[str, Vector], features: Sequence[str]
) -> Network:
    """Build the network for `features`. One missing from `named_weights` gets zero weights."""
    weights = stack_feature_weights(model_name, named_weights, features, (HIDDEN_SIZE,))
    return Network(
        weights, named_weights[f"{model_name}/biases"], named_weights[f"{model_name}/output"]
    )


def write_ranker(path: Path, ranker: Ranker) -> None:
    named_weights: dict[str, Vector] = {}
    for model_name, features in FEATURES_BY_MODEL.items():
        named_weights |= serialise_network(model_name, getattr(ranker, model_name), features)
    write_weights(path, named_weights)


def read_ranker(kb: Store) -> Ranker:
    named_weights = read_weights(kb.get_table_path("ranker"))
    return Ranker(
        **{
            model_name: deserialise_network(
                model_name, named_weights, FEATURES_BY_MODEL[model_name]
            )
            for model_name in FEATURES_BY_MODEL
        }
    )


def derive_ranker(store: Store, writer: IndexWriter) -> None:
    ranker = read_ranker(store)
    for model_name in FEATURES_BY_MODEL:
        for layer in fields(Network):
            writer.append(
                f"{model_name}.{layer.name}", getattr(getattr(ranker, model_name), layer.name)
            )
