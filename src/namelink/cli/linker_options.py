"""Click options generated from the fields of `LinkerOptions`."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

import click

from namelink.options import LinkerOptions

_Command = Callable[..., Any]
_OPTION_FIELDS = {field.name: field for field in fields(LinkerOptions)}


def linker_option(name: str) -> Callable[[_Command], _Command]:
    """Return the click option decorator for the `LinkerOptions` field `name`."""
    default, metadata = _OPTION_FIELDS[name].default, _OPTION_FIELDS[name].metadata
    settings: dict[str, Any] = {"multiple": True, "metavar": "A,B"}
    if isinstance(default, bool):
        settings = {"is_flag": True}
    elif "choices" in metadata:
        settings = {
            "type": click.Choice(metadata["choices"]),
            "default": default,
            "show_default": True,
        }
    elif "range" in metadata:
        settings = {"type": click.FloatRange(*metadata["range"]), "default": default}
    return click.option(f"--{name.replace('_', '-')}", help=metadata["help"], **settings)


def linker_options(command: _Command) -> _Command:
    """Add an option to `command` for every `LinkerOptions` field."""
    for name in reversed(_OPTION_FIELDS):
        command = linker_option(name)(command)
    return command


def select_linker_options(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entries of `parameters` that are `LinkerOptions` fields."""
    return {name: parameters[name] for name in _OPTION_FIELDS if name in parameters}
