"""The kernel cache key: a hash of a module's source and of all that it imports.

Numba detects edits only in a kernel's own file, although imported functions and constants are
compiled into the kernel too.
"""

import hashlib
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path

_SOURCE_ROOT = Path(__file__).parents[2]
# Kernel modules import these, but no kernel compiles anything from them.
_EXCLUDED_MODULES = (
    "namelink",
    "namelink.errors",
    "namelink.filesystem",
    "namelink.kb.migrations",
    "namelink.kb.store",
    "namelink.languages",
    "namelink.ranking.registry",
)


@cache
def compute_cache_key(module_name: str) -> str:
    """Hash the source of `module_name` and of the namelink modules that it imports transitively."""
    module_names = [module_name]
    for name in module_names:
        module_names.extend(
            imported_name
            for imported_name in _find_imports(name)
            if imported_name not in module_names
        )
    return hashlib.sha256(b"".join(map(_read_source, module_names))).hexdigest()[:10]


@cache
def _find_source_path(module_name: str) -> Path | None:
    stem = _SOURCE_ROOT.joinpath(*module_name.split("."))
    return next(filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py")), None)


@cache
def _read_source(module_name: str) -> bytes:
    path = _find_source_path(module_name)
    return path.read_bytes() if path else b""


@cache
def _find_imports(module_name: str) -> list[str]:
    """List the namelink modules that `module_name` imports at module level.

    Every form of absolute import puts the module in the bytecode's `co_names`, and the names after
    `import` in a constant tuple. Cached bytecode loads much faster than the source parses.
    """
    path = _find_source_path(module_name)
    code = path and SourceFileLoader(module_name, str(path)).get_code(module_name)
    if not code:
        return []
    module_names = [name for name in code.co_names if name.partition(".")[0] == "namelink"]
    member_names = {name for names in code.co_consts if isinstance(names, tuple) for name in names}
    submodule_names = [
        f"{package}.{path.stem}"
        for package in module_names
        for path in _list_package(package)
        if path.stem in member_names
    ]
    return [name for name in (*module_names, *submodule_names) if name not in _EXCLUDED_MODULES]


@cache
def _list_package(package_name: str) -> list[Path]:
    return sorted(_SOURCE_ROOT.joinpath(*package_name.split(".")).glob("*"))
