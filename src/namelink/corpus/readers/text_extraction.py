"""Text extraction from a file in memory, such as an upload or a web page."""

from collections.abc import Iterator, Sequence
from itertools import chain

from namelink.corpus.readers.file_formats import DOCUMENT_FORMATS, detect_file_format, load_reader
from namelink.corpus.readers.files import InputFile
from namelink.corpus.readers.rows import Row, TableSelection
from namelink.errors import InputError
from namelink.linker.documents import MAX_CHARACTERS


def extract_document_text(
    data: bytes,
    name_or_content_type: str,
    file_format: str | None = None,
    encoding: str | None = None,
) -> str:
    """Return a document's text, a workbook's cell values, or the source of any other table."""
    file = InputFile.from_bytes(data, name_or_content_type, encoding)
    file_format = file_format or detect_file_format(file.name, file.head)
    if file_format == "xlsx":
        return "\n\n".join(_iter_workbook_lines(file))
    text: str = load_reader(file_format if file_format in DOCUMENT_FORMATS else "text")(file)
    return text


def _iter_workbook_lines(file: InputFile) -> Iterator[str]:
    character_count = 0
    for table in load_reader("xlsx")(file, TableSelection()):
        title_rows: Sequence[Row] = table.title_rows
        data_rows: Iterator[Row] = table.rows
        top_rows = [*(row.format_cells() for row in title_rows), table.header]
        for cells in chain(top_rows, (row.format_cells() for row in data_rows)):
            if (character_count := character_count + sum(map(len, cells))) > MAX_CHARACTERS:
                raise InputError(f"{file.name} has over {MAX_CHARACTERS:,} characters. Split it.")
            if line := " | ".join(filter(None, cells)):
                yield line
