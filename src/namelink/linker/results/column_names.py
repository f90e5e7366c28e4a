"""Resolution of name collisions between a user's columns and the output columns."""

from collections.abc import Iterable, Sequence


def make_unique_names(
    existing_names: Iterable[str], requested_names: Sequence[str], prefix: str = "matched"
) -> list[str]:
    """Return `requested_names`, each changed if needed to differ from `existing_names`.

    For example, "title" becomes "matched_title", then "matched_title_2" and so on.
    """
    used_names, unique_names = {name.strip().casefold() for name in existing_names}, []
    for name in requested_names:
        unique_name, attempt = name, 0
        while unique_name.casefold() in used_names or (attempt and unique_name in requested_names):
            attempt += 1
            unique_name = f"{prefix}_{name}" if attempt == 1 else f"{prefix}_{name}_{attempt}"
        used_names.add(unique_name.casefold())
        unique_names.append(unique_name)
    return unique_names


def name_kept_columns(output_names: Iterable[str], keep_columns: Sequence[str]) -> list[str]:
    """Return the output name of each of `keep_columns`: "input_title" if "title" is in use."""
    return make_unique_names(output_names, keep_columns, "input")
