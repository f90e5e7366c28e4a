"""The ranker's two networks, as a memory-mapped index."""

import zlib
from dataclasses import dataclass

from namelink.jit import Arrays
from namelink.kb.indexes import Index
from namelink.ranking.auto.features.columns import GLOBAL_FEATURES, LOCAL_FEATURES
from namelink.ranking.auto.network import Network


@dataclass(frozen=True, eq=False)
class Ranker(Arrays):
    local_model: Network
    global_model: Network


FEATURES_BY_MODEL = {"local_model": LOCAL_FEATURES, "global_model": GLOBAL_FEATURES}
# The index stores the weights in the current feature order, so its version is a checksum of the
# feature names.
RANKER = Index(
    "ranker",
    zlib.crc32(repr(FEATURES_BY_MODEL).encode()),
    Ranker,
    ("ranker",),
    "namelink.ranking.auto.weights:derive_ranker",
)
