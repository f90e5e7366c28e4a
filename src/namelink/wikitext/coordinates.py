"""Conversion of `{{coord}}` arguments to latitude and longitude in degrees."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_NAMED_ARGUMENT_PATTERN = r"(^|\|)[^|=]*=[^|]*"
_NON_EARTH_PATTERN = r"globe:([^e]|e[^a])"
_NUMBER_PATTERN = r"[-+]?\d+(?:\.\d*)?"
_COORDINATE_PATTERNS = (
    # Degrees, minutes and seconds, each angle followed by its hemisphere.
    r"^\|?"
    + r"\|".join(
        rf"(?P<{axis}_degrees>{_NUMBER_PATTERN})(?:\|(?P<{axis}_minutes>{_NUMBER_PATTERN})?)?"
        rf"(?:\|(?P<{axis}_seconds>{_NUMBER_PATTERN})?)?\|(?P<{axis}_hemisphere>[{hemispheres}])"
        for axis, hemispheres in (("latitude", "ns"), ("longitude", "ew"))
    ),
    rf"^\|?(?P<latitude_degrees>{_NUMBER_PATTERN})\|(?P<longitude_degrees>{_NUMBER_PATTERN})(?:$|\|[^\dnsew]|\|[a-z]{{2}})",
)
_UNITS_PER_DEGREE = {"degrees": 1, "minutes": 60, "seconds": 3600}
_MAX_DEGREES = {"latitude": 90, "longitude": 180}


def parse_coordinates(arguments: pa.StringArray) -> dict[str, pa.Array]:
    """Return `latitude` and `longitude` columns, null where not a valid point on Earth."""
    nonempty_rows = np.flatnonzero(pc.binary_length(arguments))
    normalised_arguments = pc.utf8_lower(
        pc.replace_substring_regex(arguments.take(nonempty_rows), r"\s", "")
    )
    normalised_arguments = pc.replace_substring(normalised_arguments, "−", "-")
    normalised_arguments = pc.if_else(
        pc.match_substring_regex(normalised_arguments, _NON_EARTH_PATTERN), "", normalised_arguments
    )
    normalised_arguments = pc.replace_substring_regex(
        normalised_arguments, _NAMED_ARGUMENT_PATTERN, ""
    )
    angles = np.full((2, len(arguments)), np.nan)
    for pattern in reversed(_COORDINATE_PATTERNS):
        groups = pc.extract_regex(normalised_arguments, pattern)
        matched_rows = nonempty_rows[np.asarray(groups.is_valid())]
        angles[:, matched_rows] = [
            _compute_degrees(groups.drop_null(), axis) for axis in _MAX_DEGREES
        ]
    is_valid = (np.abs(angles.T) <= list(_MAX_DEGREES.values())).all(axis=1)
    return {
        axis: pa.array(degrees, pa.float32(), mask=~is_valid)
        for axis, degrees in zip(_MAX_DEGREES, np.where(is_valid, angles, 0), strict=True)
    }


def _compute_degrees(groups: pa.StructArray, axis: str) -> NDArray[np.float64]:
    degrees = np.zeros(len(groups))
    for group_name, column in zip(groups.type.names, groups.flatten(), strict=True):
        component = group_name.removeprefix(f"{axis}_")
        if component in _UNITS_PER_DEGREE:
            component_values = pc.if_else(pc.equal(column, ""), "0", column).cast(pa.float64())
            degrees += component_values.to_numpy() / _UNITS_PER_DEGREE[component]
        elif component == "hemisphere":
            degrees *= np.where(pc.match_substring_regex(column, "[sw]"), -1, 1)
    return degrees
