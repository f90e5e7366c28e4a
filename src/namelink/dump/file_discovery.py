"""Discovery and ordering of the dump parts in a directory."""

import re
from collections.abc import Sequence
from pathlib import Path

from namelink.errors import DumpError

# Wikimedia appends a part's page id range to ".xml": pages-articles1.xml-p1p41242.bz2.
_DUMP_SUFFIX = re.compile(r"(\.xml(-p\d+p\d+)?|(\.xml[^.]*)?\.(bz2|gz|xz|zst|7z))$", re.IGNORECASE)
_NON_DUMP_NAME = re.compile(
    r"^\.|\.(txt|sql|json|jsonl|csv|tsv|tar)\b|-rss\.xml$"
    r"|-(stub-articles|stub-meta|abstract\d*\.xml|all-titles|pages-logging)",
    re.IGNORECASE,
)
# A Content File Export splits an oversize page's revisions across files with this infix.
_REVISION_RANGE = re.compile(r"(?<=\d)r\d+r\d+(?=\.xml)")


def find_dump_files(sources: Sequence[Path]) -> list[Path]:
    """Return the files in `sources` and the dump parts in its directories, deduplicated."""
    paths_by_resolved_path: dict[Path, Path] = {}
    for source in sources:
        if not source.exists():
            raise DumpError(f"{source} does not exist. Pass a dump file or a directory of parts.")
        for path in _list_parts(source) if source.is_dir() else [source]:
            paths_by_resolved_path.setdefault(path.resolve(), path)
    return list(paths_by_resolved_path.values())


def _list_parts(directory: Path) -> list[Path]:
    try:
        paths = sorted(directory.iterdir(), key=_compute_natural_sort_key)
    except OSError as error:
        raise DumpError(
            f"Cannot read {directory}: {error.strerror}. Check its permissions."
        ) from None
    newest_parts = {
        _REVISION_RANGE.sub("", path.name): path
        for path in paths
        if _DUMP_SUFFIX.search(path.name)
        and not _NON_DUMP_NAME.search(path.name)
        and not path.is_dir()
    }
    if not newest_parts:
        raise DumpError(
            f"{directory} contains no dump files. Pass a directory with files such as "
            "enwiki-20260901-pages-articles.xml.bz2, or the file itself."
        )
    return list(newest_parts.values())


def _compute_natural_sort_key(path: Path) -> list[str | int]:
    return [
        int(segment) if i % 2 else segment
        for i, segment in enumerate(re.split(r"([0-9]+)", path.name))
    ]
