"""Parsing of Wikimedia's wiki names and dump file names."""

import re
from dataclasses import dataclass

_WIKI_NAME = re.compile(r"[a-z][a-z0-9_]+wik(i|tionary|i(books|news|quote|source|versity|voyage))")
_DATE = re.compile(r"(?<![^-_.])(20\d\d)-?(0[1-9]|1[0-2])-?([0-3]\d)(?![^-_.])")
_CLASSIC_FILENAME = re.compile(
    r"(?P<run>.+)-pages-(articles|meta-current|meta-history)(-multistream)?(-index)?(?P<part>\d+)?"
    r"\.(xml|txt)(-p(?P<first>\d+)p(?P<last>\d+))?(\.(bz2|gz|7z|xz|zst))?"
)
_EXPORT_FILENAME = re.compile(
    r"(?P<run>.+-\d{4}-\d\d-\d\d)-p(?P<first>\d+)(p(?P<last>\d+)|r(?P<part>\d+)r\d+)"
    r"\.xml(\.(bz2|gz|7z|xz|zst))?"
)


@dataclass(frozen=True)
class DumpName:
    """The parsed name of a dump file or of its index file."""

    run_name: str  # such as "enwiki-20240801"
    is_export: bool
    # For an export's oversize page, the first revision id. 0 if the name has neither.
    part_number: int
    page_range: tuple[int, int] | None  # the first and last page id

    @property
    def is_unsplit(self) -> bool:
        return not self.part_number and not self.page_range

    def has_overlap(self, other_name: DumpName) -> bool:
        if self.run_name != other_name.run_name:
            return False
        if self.is_export and self.part_number != other_name.part_number and other_name.is_export:
            return False
        if self.page_range and other_name.page_range:
            return (
                self.page_range[0] <= other_name.page_range[1]
                and other_name.page_range[0] <= self.page_range[1]
            )
        return (
            self.is_unsplit or other_name.is_unsplit or self.part_number == other_name.part_number
        )


def is_wiki_name(name: str) -> bool:
    return bool(_WIKI_NAME.fullmatch(name))


def parse_dump_name(filename: str) -> DumpName | None:
    """Parse `filename`, or return None if it does not follow Wikimedia's convention."""
    match = _CLASSIC_FILENAME.fullmatch(filename) or _EXPORT_FILENAME.fullmatch(filename)
    if not match:
        return None
    first_page_id, last_page_id = match["first"], match["last"] or match["first"]
    return DumpName(
        run_name=_DATE.sub(r"\1\2\3", match["run"]),
        is_export=match.re is _EXPORT_FILENAME,
        part_number=int(match["part"] or 0),
        page_range=(int(first_page_id), int(last_page_id)) if first_page_id else None,
    )


def extract_wiki_name(filename: str) -> str:
    return re.split(r"[-.]", filename)[0]


def extract_date(filename: str) -> str | None:
    """Return the date in `filename` as YYYY-MM-DD, or None."""
    match = _DATE.search(filename)
    return "-".join(match.groups()) if match else None
