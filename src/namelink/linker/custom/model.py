"""The weights of the logistic regression that scores custom entities.

They ship with the package. Each KB caches them as an index, so linking does not import PyArrow.
"""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from namelink.jit import Arrays
from namelink.jit.types import Weights
from namelink.kb.indexes import Index, IndexWriter
from namelink.kb.store import Store
from namelink.linker.custom.features import Feature
lazy from namelink.kb.weights import read_weights, stack_feature_weights

MODEL_NAME, WEIGHTS_PATH = "custom_model", Path(__file__).with_name("weights.parquet")
FEATURE_NAMES = tuple(feature.name.lower() for feature in Feature)


@dataclass(frozen=True, eq=False)
class CustomModel(Arrays):
    weights: Weights  # log odds, in the order of Feature


def derive_model(store: Store, writer: IndexWriter) -> None:
    weights = stack_feature_weights(MODEL_NAME, read_weights(WEIGHTS_PATH), FEATURE_NAMES)
    writer.append("weights", weights.astype(np.float64))


CUSTOM_MODEL = Index(
    "custom-model",
    zlib.crc32(WEIGHTS_PATH.read_bytes() + repr(FEATURE_NAMES).encode()),
    CustomModel,
    (),
    f"{__name__}:derive_model",
)
