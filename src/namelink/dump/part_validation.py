"""Detection of duplicate and missing parts among the files of a dump run."""

import logging
import re
from itertools import pairwise
from pathlib import Path

from namelink.dump.filenames import DumpName, extract_date, extract_wiki_name, parse_dump_name
from namelink.errors import DumpError

log = logging.getLogger("namelink")

# Parts of old runs are named by the page ids they contain, so deleted pages cause small gaps.
_MAX_PAGE_ID_GAP = 20
_LISTING_FILENAME = re.compile(r"dumpstatus\.json$|sums(\.txt)?$", re.IGNORECASE)


def deduplicate_parts(files: list[Path]) -> list[Path]:
    """Return `files` without those whose pages another file contains.

    Raises DumpError if files of one wiki have different dates.
    """
    files = list({file.resolve(): file for file in files}.values())
    names_by_file = {file: name for file in files if (name := parse_dump_name(file.name))}
    _check_same_date(list(names_by_file))
    unique_files: list[Path] = []
    for file in sorted(
        names_by_file, key=lambda file: (not names_by_file[file].is_unsplit, file.name)
    ):
        if overlapping_file := next(
            (
                unique_file
                for unique_file in unique_files
                if names_by_file[unique_file].has_overlap(names_by_file[file])
            ),
            None,
        ):
            log.info("Skipping %s: its pages are also in %s.", file, overlapping_file)
        else:
            unique_files.append(file)
    return [file for file in files if file in unique_files or file not in names_by_file]


def find_missing_parts(files: list[Path]) -> list[str]:
    """Return descriptions, such as "part 2", of the parts that are missing from `files`.

    They are inferred from the file names, and from sibling files and listings.
    """
    dump_names = [name for file in files if (name := parse_dump_name(file.name))]
    if not dump_names or any(name.is_unsplit for name in dump_names):
        return []
    dump_names.sort(key=_get_sort_key)
    run_names = {name.run_name for name in dump_names}
    descriptions = {
        _get_sort_key(name): _describe_part(name)
        for directory in {file.parent for file in files}
        for name in map(parse_dump_name, _collect_filenames(directory))
        if name and name.run_name in run_names and name.is_export == dump_names[0].is_export
        if not any(map(name.has_overlap, dump_names))
    }
    return [descriptions[sort_key] for sort_key in sorted(descriptions)] or _find_gaps(dump_names)


def _check_same_date(files: list[Path]) -> None:
    first_file_by_wiki: dict[str, Path] = {}
    for file in (file for file in files if extract_date(file.name)):
        first_file = first_file_by_wiki.setdefault(extract_wiki_name(file.name), file)
        if extract_date(first_file.name) != extract_date(file.name):
            raise DumpError(
                f"{first_file} and {file} are dumps of one wiki from different dates. "
                "Pass the files of one date."
            )


def _collect_filenames(directory: Path) -> list[str]:
    names = []
    for path in directory.iterdir():
        names.append(path.name)
        if _LISTING_FILENAME.search(path.name) and path.is_file():
            names += re.findall(r"[\w.-]+", path.read_text("utf-8", errors="replace"))
    return names


def _find_gaps(dump_names: list[DumpName]) -> list[str]:
    # Export files are named by the page ids they contain, so a gap does not imply a missing file.
    numbered_names = [name for name in dump_names if name.part_number and not name.is_export]
    if not numbered_names:
        return []
    part_numbers = {name.part_number for name in numbered_names}
    # A split run has at least two parts.
    missing_numbers = [
        part_number
        for part_number in range(1, min(max(2, *part_numbers), 1000) + 1)
        if part_number not in part_numbers
    ]
    page_ranges = sorted(name.page_range for name in numbered_names if name.page_range)
    return [f"part {part_number}" for part_number in missing_numbers] or [
        f"pages {previous_range[1] + 1} to {next_range[0] - 1}"
        for previous_range, next_range in pairwise([(0, 0), *page_ranges])
        if next_range[0] - previous_range[1] > _MAX_PAGE_ID_GAP
    ]


def _get_sort_key(name: DumpName) -> tuple[int, int]:
    return name.page_range[0] if name.page_range else 0, name.part_number


def _describe_part(name: DumpName) -> str:
    return (
        f"pages {name.page_range[0]} to {name.page_range[1]}"
        if name.page_range
        else f"part {name.part_number}"
    )
