import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings
from smallwiki import PAGES, write_dump

import namelink

# Seeded, and with no deadline because a kernel's first call compiles it.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# No test may reach the real download site.
os.environ["NAMELINK_MIRROR"] = "none://"
os.environ.pop("NAMELINK_KB", None)


@pytest.fixture(scope="session")
def shared():
    """The directory of public test data, which is outside the repository."""
    directory = Path(os.environ.get("NAMELINK_SHARED", Path(__file__).parents[2] / "shared"))
    if not directory.is_dir():
        pytest.skip(f"{directory} is absent")
    return directory


@pytest.fixture(scope="session")
def run():
    """A function that runs the CLI in a subprocess. Its output is bytes if `stdin` is."""

    def run(*arguments, stdin=None, **options):
        return subprocess.run(
            [sys.executable, "-m", "namelink", *map(str, arguments)],
            input="" if stdin is None else stdin,
            capture_output=True,
            encoding=None if isinstance(stdin, bytes) else "utf-8",
            **options,
        )

    return run


@pytest.fixture(scope="session")
def build_dump(tmp_path_factory):
    """A function that runs `build` in-process, to save start-up time, and returns the KB path."""
    from namelink.cli.build import command

    def build_dump(*arguments):
        output_directory = tmp_path_factory.mktemp("kb") / "kb"
        result = CliRunner().invoke(
            command, [*map(str, arguments), "--out", str(output_directory)], catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return output_directory

    return build_dump


@pytest.fixture(scope="session")
def build_kb(tmp_path_factory, build_dump):
    """A function that builds a KB from {title: wikitext} and returns its path."""

    def build_kb(pages, *options):
        return build_dump(write_dump(tmp_path_factory.mktemp("dump") / "dump.xml", pages), *options)

    return build_kb


@pytest.fixture(scope="session")
def small_kb(build_kb):
    return build_kb(PAGES, "--all-methods")


@pytest.fixture(scope="session")
def starter():
    return namelink.Linker()
