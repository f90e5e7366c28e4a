"""The ZIP package of an Excel workbook, Transitional or Strict, and its XML parts (ECMA-376)."""

import re
import zipfile
from collections.abc import Iterator
from functools import cached_property

from lxml import etree
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils import column_index_from_string

from namelink.corpus.readers.office_package import Element, OfficePackage
from namelink.corpus.readers.rows import Sheet
from namelink.corpus.readers.size_limits import check_element_count, count_tags
from namelink.errors import InputError

MAX_ROWS, MAX_COLUMNS = 1 << 20, 1 << 14  # Excel's own limits
_MAX_TAGS_PER_ROW = 1_000_000  # or after the last row, where hyperlinks and merges are
_ESCAPE_PATTERN = re.compile("_x([0-9A-Fa-f]{4})_")  # a UTF-16 code unit


def get_flag(element: Element | None, attribute: str) -> bool:
    return element is not None and element.get(attribute) in ("1", "true")


def is_hidden(row_or_column: Element) -> bool:
    height_or_width = row_or_column.get("ht") or row_or_column.get("width") or 1
    return get_flag(row_or_column, "hidden") or not float(height_or_width)


def unescape_text(text: str) -> str:
    if "_x" not in text:
        return text
    code_units = _ESCAPE_PATTERN.sub(lambda match: chr(int(match[1], 16)), text)
    return code_units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def iter_cells(row: Element) -> Iterator[tuple[int, Element]]:
    """Yield each <c> with its 1-based column, inferred from the previous cell if omitted."""
    column = 0
    for cell in row.iterchildren("{*}c"):
        reference = cell.get("r")
        column = (
            column_index_from_string(reference.rstrip("0123456789")) if reference else column + 1
        )
        yield column, cell


class WorkbookPackage(OfficePackage):
    """Access to a workbook's sheets, shared strings, styles and relationships."""

    def __init__(self, archive: zipfile.ZipFile, file_name: str) -> None:
        super().__init__(archive)
        _check_part_sizes(archive, file_name)
        workbook_parts = self.find_related_parts("", "officeDocument").values()
        self.workbook_part = next(iter(workbook_parts), "xl/workbook.xml")
        workbook = self.parse_part(self.workbook_part)
        self.namespace = f"{{{etree.QName(workbook).namespace}}}"
        self.uses_1904_dates = get_flag(workbook.find("{*}workbookPr"), "date1904")
        # Libraries that write formulas without evaluating them set this.
        self.needs_calculation = get_flag(workbook.find("{*}calcPr"), "fullCalcOnLoad")
        sheet_parts = self.find_related_parts(self.workbook_part, "worksheet", must_exist=True)
        self.sheets = [
            Sheet(
                unescape_text(sheet.get("name")), sheet.get("state", "visible"), sheet_parts[value]
            )
            for sheet in workbook.iterfind("{*}sheets/{*}sheet")
            for attribute, value in sheet.items()
            if attribute.endswith("}id") and value in sheet_parts  # a chart sheet has no cells
        ]

    def read_rich_text(self, element: Element) -> str:
        """Join the runs of an <si> or <is>, without its phonetic guides."""
        text_elements = element.iter(f"{self.namespace}t")
        return unescape_text(
            "".join(
                node.text or ""
                for node in text_elements
                if node.getparent().tag != f"{self.namespace}rPh"
            )
        )

    @cached_property
    def shared_strings(self) -> list[str]:
        return [
            self.read_rich_text(item)
            for part_name in self.find_related_parts(self.workbook_part, "sharedStrings").values()
            for item in PartStream(self, part_name, "si")
        ]

    @cached_property
    def number_formats(self) -> dict[str | None, str]:
        """Map a cell's `s` attribute to its number format, unless that is General."""
        formats: dict[str | None, str] = {}
        for part_name in self.find_related_parts(self.workbook_part, "styles").values():
            styles = self.parse_part(part_name)
            # Ids 27 to 36 and 50 to 58 are dates in East Asian locales.
            format_codes = (
                dict.fromkeys([*range(27, 37), *range(50, 59)], "yyyy-mm-dd") | BUILTIN_FORMATS
            )
            for custom_format in styles.iterfind("{*}numFmts/{*}numFmt"):
                format_codes[int(custom_format.get("numFmtId"))] = custom_format.get("formatCode")
            for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
                if (
                    format_code := format_codes.get(int(style.get("numFmtId", 0)), "General")
                ) != "General":
                    formats[str(index)] = format_code
        return formats

    @property
    def is_macro_enabled(self) -> bool:
        member = self.find_part("[Content_Types].xml")
        return member is not None and b".macroEnabled.main+xml" in self.archive.read(member)

    @property
    def is_signed(self) -> bool:
        return bool(self.find_related_parts("", "digital-signature/origin"))


class PartStream:
    """Iterates over a part's elements named `tag`, freeing each. `root` keeps all the others."""

    root: Element = None

    def __init__(self, package: WorkbookPackage, part_name: str, tag: str) -> None:
        self._archive, self._part_name = package.archive, part_name
        self._tag = package.namespace + tag

    def __iter__(self) -> Iterator[Element]:
        with self._archive.open(self._part_name) as part:
            events = etree.iterparse(part, tag=self._tag, resolve_entities=False)
            for _, element in events:
                self.root = element.getroottree().getroot()
                yield element
                element.clear(keep_tail=True)
                while element.getprevious() is not None:
                    del element.getparent()[0]
            self.root = events.root


def iter_rows(rows: PartStream) -> Iterator[tuple[int, Element]]:
    """Yield each <row> with its 1-based position."""
    position = 0
    for row in rows:
        previous_position, position = position, int(float(row.get("r", position + 1)))
        if position <= previous_position:
            raise ValueError(f"row {position} follows row {previous_position}")
        yield position, row


def _check_part_sizes(archive: zipfile.ZipFile, file_name: str) -> None:
    """Raise InputError if a part, or a row of a sheet, is too large to hold in memory."""
    for member in archive.infolist():
        if not re.search(r"worksheets/[^/]+$", member.filename):
            tag_count = count_tags(archive, member)  # which also verifies the checksum
            if not re.search("calcChain|pivotCacheRecords", member.filename):  # never parsed
                check_element_count(file_name, tag_count // 2)  # two for each shared string
            continue
        tag_count = 0
        with archive.open(member) as part:
            while chunk := part.read(1 << 16):
                tag_count = 0 if b"row>" in chunk else tag_count + chunk.count(b"<")
                if tag_count > _MAX_TAGS_PER_ROW:
                    raise InputError(
                        f"{file_name} has a row of over {_MAX_TAGS_PER_ROW:,} tags. Save it as CSV."
                    )
