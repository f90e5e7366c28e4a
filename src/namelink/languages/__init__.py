"""Language data: one TOML file for each language code, and common.toml for every language.

`schema` describes the keys. Parsing en.toml takes milliseconds, so linking reads this data from
indexes. Kernels must get it from an index or an argument: the kernel cache key does not cover it,
so a module constant would go stale. After an edit, raise the version of each index that holds it.
"""

from functools import cache
from pathlib import Path
from typing import Any
lazy import tomllib

lazy from namelink.languages.schema import INHERITED_SECTIONS, Language

__all__ = [
    "Language",
    "find_language_files",
    "is_same_language",
    "load_common_language",
    "load_language",
    "resolve_language_code",
]

DEFAULT_LANGUAGE = "en"
_COMMON_FILE_NAME = "common"
_CODE_ALIASES = {"simple": "en", "nb": "no"}


@cache
def load_language(language_code: str = DEFAULT_LANGUAGE) -> Language:
    """Load a language's file, merged into the INHERITED_SECTIONS of common.toml and en.toml.

    A `language_code` without a file gets only the inherited sections.
    """
    language_code, language = resolve_language_code(language_code), Language()
    for file_name in dict.fromkeys((_COMMON_FILE_NAME, DEFAULT_LANGUAGE, language_code)):
        table = _read_file(file_name)
        if file_name != language_code:
            table = {key: table[key] for key in INHERITED_SECTIONS if key in table}
        language = _merge_value(language, table)
    return language


@cache
def load_common_language() -> Language:
    """Load common.toml alone."""
    return _merge_value(Language(), _read_file(_COMMON_FILE_NAME))


def resolve_language_code(language_code: str) -> str:
    """Return the code of the file for `language_code`: "en" for "simple", "pt" for "pt-br"."""
    if language_code not in find_language_files():
        language_code = language_code.partition("-")[0]
    return _CODE_ALIASES.get(language_code, language_code)


def is_same_language(language_code: str, other_code: str) -> bool:
    return resolve_language_code(language_code) == resolve_language_code(other_code)


@cache
def find_language_files() -> dict[str, Path]:
    """Map each language code, and "common", to its file."""
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


@cache
def _read_file(name: str) -> dict[str, Any]:
    path = find_language_files().get(name)
    return tomllib.loads(path.read_text("utf-8")) if path else {}


def _merge_value[T](base: T, value: Any) -> T:
    """Add a TOML `value` to `base`: lists and tables are extended, and scalars are replaced."""
    merged_value: Any = value
    if hasattr(base, "_replace"):
        merged_value = base._replace(
            **{key: _merge_value(getattr(base, key), item) for key, item in value.items()}
        )
    elif isinstance(base, tuple):
        merged_value = (*base, *(value.split() if isinstance(value, str) else value))
    elif isinstance(base, frozendict):
        merged_value = base | value
    return merged_value  # type: ignore[no-any-return]
