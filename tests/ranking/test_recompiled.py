"""Tests on a copy of the package, compiled with an extra feature and Numba's bounds checks.

One compilation serves both tests, since it is the slowest step of the suite.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import namelink
from namelink.ranking.registry import METHODS

# The scores of release 0.1.0 with the format-1 fixture, except for "Texas" and "Glasgow", whose
# local confidence is high enough for the cascade to skip the global model.
EXPECTED_SCORES = {
    "Georgia borders Armenia.": {
        "Georgia (country)": 0.935996,
        "Georgia (U.S. state)": 0.00219471,
        "Armenia": 0.959663,
    },
    "The pop band Texas played in Glasgow, and Obama studied at Columbia.": {
        "Texas (band)": 0.998732,
        "Texas": 9.60622e-06,
        "Glasgow": 0.963733,
        "Barack Obama": 0.952061,
        "Columbia University": 0.976651,
        "Columbia, South Carolina": 0.000168596,
    },
}
EDGE_CASE_TEXTS = [
    "",
    " ",
    "X",
    ", Oslo",
    "& Co. (N.Y.)",
    "Intl. Bus. Mach. Corp. of N. Amer, NY",
    "Univ. of Oxfrod (Gr?at Britain)",
    "Pneumonoultramicroscopicsilicovolcanoconiosis, a",
    "PARIS (AP) - Mr. O'Neil, Neb",
    "東京 \U0001f600 É. Zola ́ &amp; <b>Harbour Lights",
    "the nokia corp and Dmitriy Shostakovitch of Oslo University Inc",
    "Georgia, Texas. The Space Shuttle Columbia flew. " * 400,  # several chunks
    "Very Long Name " * 100,
    "[4] Paris, M., Oslo K et al. (2020",
    "(see Oslo & Rome, 2014; C++ $BA",
    "Acme (NYSE: BA) a b (AB) #los_a @",
    "Oslo, ME 3 Ki-moon 1 Oslo12 Os-\n> lo-",
    "Shell a@b.c x.org/ C",
    "Elle aime l'Allemagne ",
    "Я живу в Москве. \"(#\n\n我爱北京: Oslo'",
    ", ".join(f"Smith {letter}" for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
]


def add_feature(package_directory):
    """Add a feature as documented. It becomes column 0, which shifts all other columns."""
    module_path = package_directory / "ranking/auto/features/mention.py"
    declaration = "    LOG_LINKS = auto()\n"
    assignment = "    row[MentionFeature.LOG_LINKS.value] ="
    source = module_path.read_text().replace(declaration, f"    ADDED = auto()\n{declaration}")
    module_path.write_text(
        source.replace(assignment, f"    row[MentionFeature.ADDED.value] = 5\n{assignment}")
    )


@pytest.fixture(scope="module")
def script_output(tmp_path_factory, starter):
    directory, tests_directory = tmp_path_factory.mktemp("recompiled"), Path(__file__).parents[1]
    ignore_cache = shutil.ignore_patterns("__pycache__")
    package_directory = Path(namelink.__file__).parent
    add_feature(shutil.copytree(package_directory, directory / "namelink", ignore=ignore_cache))
    kb = shutil.copytree(tests_directory / "kb/format-1", directory / "kb")
    for method in METHODS:
        namelink.Linker(kb, method)  # indexed here, so that only linking is compiled there
    environment = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    environment |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0", "PYTHONPATH": str(directory)}
    result = subprocess.run(
        [
            sys.executable,
            shutil.copy(tests_directory / "ranking/link_with_checks.py", directory),
            kb,
        ],
        input=json.dumps([*EXPECTED_SCORES, *EDGE_CASE_TEXTS]),
        env=environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_linking_has_no_out_of_bounds_access(script_output):
    assert script_output["has_bounds_checks"]


def test_format_1_scores_are_unchanged_by_added_feature(script_output):
    assert script_output["features"][0] == "mention.added"
    for scores, expected_scores in zip(
        script_output["scores"], EXPECTED_SCORES.values(), strict=False
    ):
        assert scores == pytest.approx(expected_scores, rel=1e-4)
