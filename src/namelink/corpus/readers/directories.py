"""Recursive listing of the input files in a directory."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

from namelink.corpus.document import ErrorHandler
from namelink.corpus.readers.file_formats import find_format_by_name
from namelink.errors import InputError

log = logging.getLogger("namelink")


def iter_directory_files(
    directory: Path, include_unknown_formats: bool, on_error: ErrorHandler
) -> Iterator[Path]:
    """Yield the non-hidden files under `directory`, recursively and sorted by name.

    Files with an unknown suffix are skipped unless `include_unknown_formats` is true. Symbolic
    links are followed, but no directory is read twice.
    """

    def report_listing_error(error: OSError) -> None:
        on_error(
            InputError(f"Cannot list {error.filename}: {error.strerror}. Check its permissions.")
        )

    file_count = skipped_count = 0
    root = directory.resolve()
    visited_directories: set[Path] = set()
    for parent, subdirectories, file_names in os.walk(
        directory, onerror=report_listing_error, followlinks=True
    ):
        real_path = Path(parent).resolve()
        # Skip a symbolic link into `directory` or to an ancestor: its files are listed anyway.
        is_back_link = real_path in root.parents or (
            real_path.is_relative_to(root)
            and real_path != root / Path(parent).relative_to(directory)
            and all(map(_is_visible, real_path.relative_to(root).parts))
        )
        if real_path in visited_directories or is_back_link:
            subdirectories.clear()
            continue
        visited_directories.add(real_path)
        subdirectories[:] = sorted(filter(_is_visible, subdirectories))
        for name in sorted(filter(_is_visible, file_names)):
            path = Path(parent, name)
            # A broken symbolic link is included, so that opening it reports the error.
            if (include_unknown_formats or find_format_by_name(name)) and (
                path.is_file() or not path.exists()
            ):
                file_count += 1
                yield path
            else:
                skipped_count += 1
    remedy = "Pass them individually, or specify their format with --from."
    if skipped_count:
        log.warning(
            "Left out %d file(s) of unknown format in %s. %s", skipped_count, directory, remedy
        )
    if not file_count:
        on_error(InputError(f"{directory} contains no readable file. Check the path."))


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "~$")) and name != "__MACOSX"  # ~$: Office lock file
