"""Only `namelink.jit.numba_internals` may use Numba's private interfaces."""

import ast
import re
from pathlib import Path

import pytest

import namelink
from namelink.jit import numba_internals

PRIVATE_PATH = re.compile(r"numba\.(core|cpython|np|misc|parfors|_\w+|extending\._\w+)\b")
# Private attributes of dispatchers, compile results and the target context.
PRIVATE_ATTRIBUTES = {
    *("_numba_type_", "_nrt", "_getvalue", "_compiler", "_compile_for_args", "_cache_hits"),
    *("overloads", "targetctx", "typingctx", "targetoptions", "fndesc", "get_overload"),
    *("make_array", "populate_array", "get_data_type", "pyapi"),
}


def find_private_uses(source):
    nodes = list(ast.walk(ast.parse(source)))
    imports, attributes, other_names = [], [], []
    for node in nodes:
        match node:
            case ast.Import(names):
                imports += [alias.name for alias in names]
            case ast.ImportFrom(module, names):
                imports += [f"{module}.{alias.name}" for alias in names]
            case ast.Attribute():
                attributes.append(node)
            case ast.Constant(str(name)) | ast.keyword(name):
                other_names.append(name)
    uses = list(filter(PRIVATE_PATH.match, [*imports, *map(ast.unparse, attributes)]))
    attribute_names = [node.attr for node in attributes]
    uses += PRIVATE_ATTRIBUTES.intersection(attribute_names + other_names)
    if any(path.partition(".")[0] == "numba" for path in imports):
        uses += [name for name in attribute_names if re.match("_[a-z]", name)]
    return uses


def test_only_one_module_uses_private_interfaces():
    paths = Path(namelink.__file__).parent.rglob("*.py")
    matching_paths = [path for path in paths if find_private_uses(path.read_bytes())]
    assert matching_paths == [Path(numba_internals.__file__)]


@pytest.mark.parametrize(
    "source",
    [
        "from numba.core import cgutils",
        "from numba import core",
        "lazy import numba.np.arrayobj",
        "def f():\n    from numba.cpython.unsafe.numbers import trailing_zeros",
        "import numba\nnumba.core.event",
        "from numba.extending import _Intrinsic",
        "from numba import njit\nnjit(f)._cache",
        "kernel.overloads[signature]",
        "vars(value)['_numba_type_']",
        "njit(_nrt=False)",
    ],
)
def test_find_private_uses_detects_private_interface(source):
    assert find_private_uses(source)


def test_find_private_uses_allows_public_interfaces():
    assert not find_private_uses("from numba import njit, types\nfrom numba.extending import box")
