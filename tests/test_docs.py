"""Checks of the README and docs: examples run in an empty directory, and links resolve."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def extract_examples(page):
    """Return the `sh` and `python` blocks; `console` ones need a network, server or checkout."""
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", list(filter(extract_examples, PAGES)), ids=lambda page: page.name)
def test_doc_examples_exit_successfully(page, tmp_path):
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in extract_examples(page):
        command = ["bash", "-eo", "pipefail", "-c"] if language == "sh" else [sys.executable, "-c"]
        result = subprocess.run(
            [*command, code],
            cwd=tmp_path,
            env=os.environ | {"PATH": search_path},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, f"{code}\n{result.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_doc_links_resolve_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
