"""Linker options, declared once for the Python API, the CLI, the server, spaCy and Spark."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from namelink.entity_types import FINE_TYPES, TYPES
from namelink.errors import InputError
from namelink.ranking.registry import METHODS

CUSTOM_TYPE = "custom"  # the value in `types` that selects custom entities


def _declare_option(default: object, help_text: str, **constraints: object) -> Any:
    return field(default=default, metadata={"help": help_text, **constraints})


@dataclass(frozen=True, slots=True)
class LinkerOptions:
    """The options of a linker. Field metadata holds `help`, and optional `choices` or `range`."""

    method: str = _declare_option("auto", "How to choose among a name's articles.", choices=METHODS)
    min_confidence: float | None = _declare_option(
        None, "Give no article below this. The default is 0.5 for auto, else 0.", range=(0, 1)
    )
    concepts: bool = _declare_option(False, "Link lower-case concepts too.")
    types: Sequence[str] | None = _declare_option(
        None,
        "Give only the names of these types or fine types, such as company,LOC. "
        "`custom` means your own entities.",
    )

    def __post_init__(self) -> None:
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise InputError(f"min_confidence must be between 0 and 1, got {self.min_confidence}.")
        object.__setattr__(self, "types", parse_type_names(self.types))


def parse_type_names(types: str | Sequence[str] | None) -> tuple[str, ...] | None:
    """Split `types`, a list or a comma-separated string. Return None (all types) if empty."""
    type_lists = [types] if isinstance(types, str) else () if types is None else types
    names = (name.strip() for type_list in type_lists for name in str(type_list).split(","))
    return tuple(filter(None, names)) or None


class TypeFilter:
    """A filter of mentions and entities by case-insensitive type names."""

    def __init__(self, types: Sequence[str], fine_types: Collection[str], source: object) -> None:
        """Validate `types`. `fine_types` are all those in `source`, a KB or a search index."""
        valid_types = dict.fromkeys([*TYPES, *FINE_TYPES, *sorted(fine_types), CUSTOM_TYPE])
        self._selected_types: set[str | None] = set()
        for name in types:
            if not (
                matching_types := {
                    valid_type
                    for valid_type in valid_types
                    if valid_type.casefold() == name.casefold()
                }
            ):
                raise InputError(
                    f"Invalid types: there is no type {name!r}. "
                    f"Choose one of {', '.join(valid_types)}."
                )
            if not fine_types and not matching_types & {*TYPES, CUSTOM_TYPE}:
                raise InputError(
                    f"{source} has no fine types, such as {name!r}. Rebuild it with this "
                    f"release, or choose one of {', '.join(TYPES)}."
                )
            self._selected_types |= matching_types

    def is_selected(self, coarse_type: str, fine_type: str | None, is_custom: bool) -> bool:
        selected_types = self._selected_types
        return (
            coarse_type in selected_types
            or fine_type in selected_types
            or (is_custom and CUSTOM_TYPE in selected_types)
        )
