"""Type aliases for the arrays of kernels. A structured array's alias is beside its dtype."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
CodePoints = NDArray[np.uint32]
HashKeys = NDArray[np.int64]
Mask = NDArray[np.bool_]

Offsets = NDArray[np.integer[Any]]  # row `i` of a ragged array is `offsets[i] : offsets[i + 1]`
Ranges = NDArray[np.integer[Any]]  # a start and an end in each row
Positions = NDArray[np.integer[Any]]  # indexes into another array
Ids = NDArray[np.integer[Any]]  # of words, tags, features or types
EntityIds = NDArray[np.integer[Any]]
Counts = NDArray[np.integer[Any]]

Weights = NDArray[np.floating[Any]]  # one for each term or feature
Scores = NDArray[np.floating[Any]]  # one for each candidate or class
Probabilities = NDArray[np.floating[Any]]
Vector = NDArray[np.floating[Any]]
Matrix = NDArray[np.floating[Any]]
QuantisedMatrix = NDArray[np.int8]

Records = NDArray[np.void]  # any structured array
Record = Any  # an element of `Records`, whose fields NumPy does not type

# These casts let kernels avoid one specialisation per integer width and literal.
to_int64 = cast(Callable[[Any], int], np.int64)
to_bool = cast(Callable[[Any], bool], np.bool_)
