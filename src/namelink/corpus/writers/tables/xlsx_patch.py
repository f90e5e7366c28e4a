"""Appending columns to an input workbook by patching one sheet's XML in its ZIP package.

Other parts are copied byte for byte, which preserves unsupported features.
"""

import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from io import BytesIO
from typing import IO

from lxml import etree
from openpyxl.utils import get_column_letter, range_boundaries

from namelink.corpus.readers.office_package import Element
from namelink.corpus.readers.rows import Table, format_cell
from namelink.corpus.readers.size_limits import open_office_archive
from namelink.corpus.readers.workbook_package import (
    MAX_COLUMNS,
    PartStream,
    WorkbookPackage,
    is_hidden,
    iter_cells,
    iter_rows,
    unescape_text,
)
from namelink.corpus.writers.tables import ExtendedBatch, iter_extended_rows
from namelink.corpus.writers.xlsx_values import make_limit_error, to_excel_value

_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


def patch_workbook(
    table: Table, headings: list[str], batches: Iterable[ExtendedBatch], output: IO[bytes]
) -> None:
    """Write the workbook of `table` to the seekable `output`, with the columns `headings` added."""
    archive = table.package.archive
    # converts parse errors to InputError
    with open_office_archive(archive.fp, table.name, "Excel"):
        patch = _SheetPatch(table, headings)
    with tempfile.TemporaryFile() as sheet_xml, zipfile.ZipFile(output, "w") as output_archive:
        patch.write_sheet(batches, sheet_xml)
        for member in archive.infolist():
            output_member = zipfile.ZipInfo(member.filename, member.date_time)
            output_member.compress_type, output_member.file_size = (
                zipfile.ZIP_DEFLATED,
                member.file_size,
            )
            source: IO[bytes]
            if member.filename == patch.part_name:
                source, output_member.file_size = sheet_xml, sheet_xml.tell()
                sheet_xml.seek(0)
            elif (root := patch.changed_parts.get(member.filename)) is not None:
                source = BytesIO(_serialize_part(root))
            else:
                source = archive.open(member)
            with source, output_archive.open(output_member, "w") as target:
                shutil.copyfileobj(source, target)


def _serialize_part(root: Element) -> bytes:
    xml: bytes = etree.tostring(root.getroottree(), encoding="UTF-8", standalone=True)
    return xml


class _SheetPatch:
    """The changes that add `headings` to a sheet. Rows and columns are numbered from 1."""

    def __init__(self, table: Table, headings: list[str]) -> None:
        self._table, self._headings = table, headings
        self._package: WorkbookPackage = table.package
        self.part_name = next(
            sheet.part_name for sheet in table.workbook_sheets if sheet.title == table.sheet
        )
        self.changed_parts: dict[str, Element] = {}
        self._header_position = len(table.title_rows) + 1 if table.has_header else 0
        self._totals_positions: set[int] = set()

        rows = PartStream(self._package, self.part_name, "row")
        self._last_position = max(position for position, _ in iter_rows(rows))
        self._sheet = rows.root  # the sheet XML without its rows
        first_column = self._find_last_used_column() + 1
        self._columns = range(first_column, first_column + len(headings))
        if self._columns[-1] > MAX_COLUMNS:
            raise make_limit_error(f"over {MAX_COLUMNS:,} columns", table.name)
        self._extend_dimension()
        self._unhide_added_columns()
        # Sorting a range that excluded the added columns would separate them from their rows.
        self._extend_filter()
        self._extend_excel_tables()

    def write_sheet(self, batches: Iterable[ExtendedBatch], output: IO[bytes]) -> None:
        marker = etree.ProcessingInstruction("namelink-rows")
        self._sheet.find("{*}sheetData")[:] = [marker]
        head, _, tail = _serialize_part(self._sheet).partition(etree.tostring(marker))
        # lxml repeats the root's namespace declarations on an element that it serializes alone.
        declarations = [
            f' xmlns{f":{prefix}" if prefix else ""}="{uri}"'.encode()
            for prefix, uri in self._sheet.nsmap.items()
        ]
        output.write(head)
        for row in self._patch_rows(batches):
            xml = etree.tostring(row, encoding="UTF-8", with_tail=False)
            start_tag, separator, content = xml.partition(b">")
            for declaration in declarations:
                start_tag = start_tag.replace(declaration, b"", 1)
            output.write(start_tag + separator + content)
        output.write(tail)

    def _patch_rows(self, batches: Iterable[ExtendedBatch]) -> Iterator[Element]:
        additions = self._iter_additions(batches)
        next_position, values = next(additions, (None, ()))
        for position, row in iter_rows(PartStream(self._package, self.part_name, "row")):
            row.set("r", str(position))
            while next_position is not None and next_position <= position:
                if next_position == position:
                    self._add_cells(row, position, values)
                else:  # the file omits an empty row
                    tag = f"{self._package.namespace}row"
                    new_row = etree.Element(tag, r=str(next_position), nsmap=self._sheet.nsmap)
                    self._add_cells(new_row, next_position, values)
                    yield new_row
                next_position, values = next(additions, (None, ()))
            yield row

    def _iter_additions(
        self, batches: Iterable[ExtendedBatch]
    ) -> Iterator[tuple[int, Sequence[object]]]:
        if self._table.has_header:
            yield self._header_position, self._headings
        for row, values in iter_extended_rows(batches):
            has_value = any(value is not None for value in values)
            if has_value and row.position not in self._totals_positions:
                yield row.position, values

    def _add_cells(self, row: Element, position: int, values: Sequence[object]) -> None:
        cells = dict(iter_cells(row))
        last_heading = cells.get(len(self._table.header))
        for column, value in zip(self._columns, values, strict=True):
            if value is None:
                continue
            # An empty cell keeps its fill and border, unless its format would distort the value.
            template = last_heading if position == self._header_position else cells.get(column)
            style = None if template is None else template.get("s")
            cells[column] = self._make_cell(row, value)
            if style and style not in self._package.number_formats:
                cells[column].set("s", style)
        for column, cell in cells.items():
            cell.set("r", f"{get_column_letter(column)}{position}")
        row[:] = [*map(cells.get, sorted(cells)), *row.iterchildren("{*}extLst")]
        row.attrib.pop("spans", None)  # an optional hint, now out of date

    def _make_cell(self, row: Element, value: object) -> Element:
        namespace = self._package.namespace
        cell = etree.SubElement(row, f"{namespace}c", r="")  # the caller sets the reference
        if type(value) not in (int, float):
            value = format_cell(value)
        if isinstance(value := to_excel_value(value, self._table.name), str):
            cell.set("t", "inlineStr")  # which is never evaluated
            string = etree.SubElement(cell, f"{namespace}is")
            etree.SubElement(string, f"{namespace}t", {_XML_SPACE: "preserve"}).text = value
        elif value is not None:
            etree.SubElement(cell, f"{namespace}v").text = repr(value)
        return cell

    def _find_last_used_column(self) -> int:
        """Return the last column used by the table, a merged range or a hidden title cell."""
        columns = [len(self._table.header)]
        for merge in self._sheet.iterfind("{*}mergeCells/{*}mergeCell"):
            _, _, last_column, last_row = range_boundaries(merge.get("ref"))
            if last_column and last_row and last_row >= self._header_position:
                columns.append(last_column)
        for row in self._table.title_rows:
            columns += [
                index + 1
                for index, value in enumerate(row.cells)
                if value is not None and index in self._table.hidden_columns
            ]
        return max(columns)

    def _extend_dimension(self) -> None:
        last_column = max([self._columns[-1], *(len(row.cells) for row in self._table.title_rows)])
        for dimension in self._sheet.iterfind("{*}dimension"):
            dimension.set("ref", f"A1:{get_column_letter(last_column)}{self._last_position}")

    def _unhide_added_columns(self) -> None:
        """Exclude the added columns from hidden ranges, which may span all unused columns."""
        for column_group in self._sheet.findall("{*}cols"):
            for element in filter(is_hidden, column_group.findall("{*}col")):
                first_column, last_column = int(element.get("min")), int(element.get("max"))
                left_range = (first_column, min(last_column, self._columns.start - 1))
                right_range = (max(first_column, self._columns.stop), last_column)
                for start, end in (left_range, right_range):
                    if start <= end:
                        element.addprevious(remainder := deepcopy(element))
                        remainder.attrib.update({"min": str(start), "max": str(end)})
                column_group.remove(element)
            if not len(column_group):
                self._sheet.remove(column_group)

    def _extend_range(self, element: Element) -> bool:
        """Extend the `ref` of `element` if it starts at the header and adjoins the new columns."""
        _, first_row, last_column, _ = range_boundaries(reference := element.get("ref", "A1"))
        if last_column != self._columns.start - 1 or first_row != max(self._header_position, 1):
            return False
        element.set("ref", self._replace_last_column(reference))
        return True

    def _replace_last_column(self, reference: str) -> str:
        letter = get_column_letter(self._columns[-1])
        if ":" not in reference:
            reference += ":" + reference.rpartition("!")[2]
        return re.sub(r"[A-Z]+(?=\$?\d+$)", letter, reference)

    def _extend_filter(self) -> None:
        auto_filter = self._sheet.find("{*}autoFilter")
        if auto_filter is None or not self._extend_range(auto_filter):
            return
        workbook = self._package.parse_part(self._package.workbook_part)
        titles = [
            unescape_text(sheet.get("name")) for sheet in workbook.iterfind("{*}sheets/{*}sheet")
        ]
        sheet_index = titles.index(str(self._table.sheet))
        for name in workbook.iterfind("{*}definedNames/*[@name='_xlnm._FilterDatabase']"):
            if name.get("localSheetId") == str(sheet_index):
                name.text = self._replace_last_column(name.text)
                self.changed_parts[self._package.workbook_part] = workbook

    def _extend_excel_tables(self) -> None:
        for part_name in self._package.find_related_parts(self.part_name, "table").values():
            root = self._package.parse_part(part_name)
            has_header = root.get("headerRowCount") != "0"
            # A query or an XML map defines the columns of the other table types.
            is_plain = root.get("tableType", "worksheet") == "worksheet"
            if not (is_plain and has_header == self._table.has_header and self._extend_range(root)):
                continue
            if int(root.get("totalsRowCount", 0)):
                self._totals_positions.add(range_boundaries(root.get("ref"))[3] or 0)
            for auto_filter in root.iterfind("{*}autoFilter"):
                self._extend_range(auto_filter)
            columns = root.find("{*}tableColumns")
            first_id = max(int(column.get("id")) for column in columns) + 1
            for column_id, heading in enumerate(self._headings, first_id):
                etree.SubElement(columns, columns[0].tag, id=str(column_id), name=heading)
            columns.set("count", str(len(columns)))
            self.changed_parts[part_name] = root
