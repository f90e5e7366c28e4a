"""Options that control how input files are read."""

from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def single_value_option(
    name: str, validate: Callable[[str], object] = str, **settings: Any
) -> Decorator:
    """Return an option that rejects repetition, where click would use the last value."""

    def get_single_value(
        context: click.Context, option: click.Parameter, values: tuple[str, ...]
    ) -> Any:
        if len(values) > 1:
            raise click.BadParameter(f"expected one value, got {len(values)}.")
        return validate(values[0]) if values else None

    return click.option(name, multiple=True, callback=get_single_value, **settings)


def _validate_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError, UnicodeError:
        raise click.BadParameter(
            f"expected an encoding such as utf-8, cp1252 or shift_jis, got {name!r}."
        ) from None
    return name


encoding_option = single_value_option(
    "--encoding",
    _validate_encoding,
    help="The text's encoding, such as cp1252.  [default: detected]",
)
sheet_option = single_value_option("--sheet", help="The sheet of an Excel workbook to read.")
