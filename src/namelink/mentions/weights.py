"""The recogniser's stored table: weights quantised to int8, with their templates' names."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from namelink.entity_types import TYPES
from namelink.jit.types import Ids, Matrix
from namelink.kb.indexes import IndexWriter
from namelink.kb.store import Store
from namelink.kb.tables import read_columns, write_table
from namelink.mentions.model import COLUMN_COUNT, ROW_COUNT, TAGS, UNTRAINED_SEED, CrfWeights
from namelink.mentions.templates import TEMPLATE_NAMES, TOKEN_FEATURE_COUNT

_QUANTISATION_STEP = 1 / 16
_TEMPLATES_KEY = b"templates"


class StoredWeights(NamedTuple):
    rows: Matrix  # including BLANK_ROW
    templates: Sequence[str]  # a template's index here is its hash seed

    @classmethod
    def create_untrained(cls) -> StoredWeights:
        return cls(np.zeros((ROW_COUNT + 1, COLUMN_COUNT), np.float32), TEMPLATE_NAMES)

    def get_seeds(self, templates: Sequence[str]) -> Ids:
        seeds_by_name = {name: seed for seed, name in enumerate(self.templates)}
        return np.array([seeds_by_name.get(name, UNTRAINED_SEED) for name in templates], np.int64)

    def to_crf_weights(self) -> CrfWeights:
        """Return the same rows, with seeds for the current templates."""
        seeds = np.split(self.get_seeds(TEMPLATE_NAMES), [TOKEN_FEATURE_COUNT])
        return CrfWeights(self.rows, np.ones(1, np.float32), *seeds)


def derive_weights(store: Store, writer: IndexWriter) -> None:
    weights = read_recogniser(store).to_crf_weights()
    # Quantised, so that more rows fit in the CPU cache.
    writer.append("rows", (weights.rows / _QUANTISATION_STEP).astype(np.int8))
    writer.append("scale", weights.scale * _QUANTISATION_STEP)
    writer.append("token_seeds", weights.token_seeds)
    writer.append("span_seeds", weights.span_seeds)


def read_recogniser(store: Store) -> StoredWeights:
    table = read_columns(store.get_table_path("recogniser"))
    rows = StoredWeights.create_untrained().rows
    rows[:ROW_COUNT] = np.column_stack(table.columns) * np.float32(_QUANTISATION_STEP)
    return StoredWeights(rows, table.schema.metadata[_TEMPLATES_KEY].decode().split())


def write_recogniser(path: Path, weights: StoredWeights) -> None:
    quantised_rows = np.clip(
        np.rint(weights.rows[:ROW_COUNT] / _QUANTISATION_STEP), -127, 127
    ).astype(np.int8)
    columns = [(f"{tag}-{name}", pa.int8()) for tag in TAGS for name in TYPES]
    schema = pa.schema(columns, {_TEMPLATES_KEY: " ".join(weights.templates)})
    write_table(path, schema, [pa.table(list(quantised_rows.T), schema.names)])
