"""Import of optional dependencies, with installation instructions if one is missing."""

from importlib import import_module
from typing import Any

from namelink.errors import InputError, create_message


def create_missing_extra_error(purpose: str, library: str | None, extra: str) -> InputError:
    """Return the error for a `purpose`, such as "Reading a.pdf", that requires `library`."""
    return InputError(
        create_message(
            f"{purpose} needs {library}",
            f'To install it, run this in your clone of namelink: pip install ".[{extra}]"',
            client_remedy=f"Ask the service's operator to install the extra {extra!r}.",
        )
    )


def import_extra(module_name: str, extra: str, purpose: str) -> Any:
    """Import a module that `extra` provides. Raise InputError if it is not installed."""
    try:
        return import_module(module_name)
    except ImportError as error:
        raise create_missing_extra_error(purpose, error.name or module_name, extra) from None
