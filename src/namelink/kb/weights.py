"""The stored format of models with named features: a Parquet table with one array per row.

A feature's weights are stored under its name, so features can be added, removed and reordered.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from namelink.kb.tables import read_columns, write_table

type NamedArrays = Mapping[str, NDArray[Any]]

_SCHEMA = pa.schema(
    [("name", pa.string()), ("shape", pa.list_(pa.int32())), ("values", pa.list_(pa.float32()))]
)


def write_weights(path: Path, arrays: NamedArrays) -> None:
    values = [array.astype(np.float32).ravel() for array in arrays.values()]
    shapes = [array.shape for array in arrays.values()]
    write_table(path, _SCHEMA, [pa.table([list(arrays), shapes, values], _SCHEMA.names)])


def read_weights(path: Path) -> dict[str, NDArray[np.float32]]:
    table = read_columns(path)
    return {
        name.as_py(): values.values.to_numpy().reshape(shape.as_py())
        for name, shape, values in zip(*table.columns, strict=True)
    }


def name_feature_weights(
    model_name: str, weights: NDArray[Any], features: Sequence[str]
) -> dict[str, NDArray[Any]]:
    """Split `weights`, whose first axis follows `features`, into one named array per feature."""
    return dict(zip(_list_array_names(model_name, features), weights, strict=True))


def stack_feature_weights(
    model_name: str, arrays: NamedArrays, features: Sequence[str], shape: tuple[int, ...] = ()
) -> NDArray[np.float32]:
    """Stack the arrays of `features` in order. A missing feature gets zeros of `shape`."""
    zeros = np.zeros(shape, np.float32)
    return np.array([arrays.get(name, zeros) for name in _list_array_names(model_name, features)])


def _list_array_names(model_name: str, features: Sequence[str]) -> list[str]:
    return [f"{model_name}/weights/{feature}" for feature in features]
