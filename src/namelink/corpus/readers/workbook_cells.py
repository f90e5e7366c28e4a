"""Decoding a worksheet's <c> elements to Python values."""

from contextlib import suppress

from openpyxl.formula.translate import Translator
from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils import get_column_letter
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601
from openpyxl.worksheet.cell_range import CellRange

from namelink.corpus.readers.office_package import Element
from namelink.corpus.readers.rows import CellError, UncalculatedFormula
from namelink.corpus.readers.workbook_package import WorkbookPackage, unescape_text


class CellDecoder:
    """Decodes one sheet's cells in document order, since a formula may span later cells."""

    def __init__(self, package: WorkbookPackage) -> None:
        self._package = package
        self._tags = [package.namespace + tag for tag in ("v", "f", "is")]
        self._epoch = MAC_EPOCH if package.uses_1904_dates else WINDOWS_EPOCH
        self._is_duration_by_date_style = {
            style_id: is_timedelta_format(format_code)
            for style_id, format_code in package.number_formats.items()
            if is_date_format(format_code)
        }
        self._shared_formulas: dict[str, tuple[str, str]] = {}  # id: (source, cell reference)
        self._array_formulas: dict[int, tuple[int, UncalculatedFormula]] = {}  # column: last row

    def decode_cell(self, cell: Element, row_number: int, column_number: int) -> object:
        """Return the value of `cell`, which for a formula is its cached value if it has one."""
        value, formula, inline_string = map({child.tag: child for child in cell}.get, self._tags)
        if inline_string is not None:
            return self._package.read_rich_text(inline_string)
        cell_type = cell.get("t", "n")
        text = None if value is None else value.text or ("" if cell_type == "str" else None)
        if formula is not None and formula.get("t") == "shared" and formula.text:
            reference = f"{get_column_letter(column_number)}{row_number}"
            self._shared_formulas[formula.get("si")] = (f"={formula.text}", reference)
        # XlsxWriter caches 0 for every formula, and asks Excel to recalculate on opening.
        if text is None or (self._package.needs_calculation and text in ("0", "")):
            if formula is not None:
                return self._read_formula(formula, row_number, column_number)
            last_row, array_formula = self._array_formulas.get(column_number, (0, None))
            if row_number <= last_row:
                return array_formula
        return None if text is None else self._convert_value(text, cell_type, cell.get("s", "0"))

    def _read_formula(
        self, formula: Element, row_number: int, column_number: int
    ) -> UncalculatedFormula:
        if not formula.text and (shared_formula := self._shared_formulas.get(formula.get("si"))):
            reference = f"{get_column_letter(column_number)}{row_number}"
            return UncalculatedFormula(Translator(*shared_formula).translate_formula(reference))
        source = UncalculatedFormula(f"={formula.text or ''}")
        if formula.get("t") == "array":
            cell_range = CellRange(formula.get("ref"))
            columns = range(cell_range.min_col, cell_range.max_col + 1)
            self._array_formulas |= dict.fromkeys(columns, (cell_range.max_row, source))
        return source

    def _convert_value(self, text: str, cell_type: str, style_id: str) -> object:
        match cell_type:
            case "s":
                return self._package.shared_strings[int(text)]
            case "str" | "inlineStr":
                return unescape_text(text)
            case "b":
                return text in ("1", "true")
            case "e":
                return CellError(text)
            case "d":
                return from_ISO8601(text)
        numeric_value = int(text) if text.lstrip("-").isdecimal() else float(text)
        if (
            numeric_value.is_integer() and abs(numeric_value) < 1e15
        ):  # some libraries store 12 as 12.0
            numeric_value = int(numeric_value)
        if (is_duration := self._is_duration_by_date_style.get(style_id)) is not None:
            # a value outside the date range stays numeric
            with suppress(OverflowError, ValueError):
                return from_excel(numeric_value, self._epoch, is_duration)
        return numeric_value
