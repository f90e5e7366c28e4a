"""Detection of a labelled file's format from its content, and dispatch to its reader."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from namelink.corpus.readers.file_formats import detect_file_format
from namelink.corpus.readers.files import open_input
from namelink.errors import InputError
from namelink.labelled.aida import is_aida, read_aida
from namelink.labelled.conll import read_conll
from namelink.labelled.documents import LabelledDocument
from namelink.labelled.jsonl import LINK_OUTPUT_HINT, read_jsonl
from namelink.labelled.nif import parse_nif

_TURTLE_START = re.compile(r"\s*(@?prefix\s+\S*:\s*<|@?base\s+<|<\w+:[^>\s]*>\s*(a\s|<|$))", re.I)
_LINK_TABLE_HEADER = re.compile(rb"(\xef\xbb\xbf)?id[\t,;](start[\t,;]end|name[\t,;]title)[\t,;]")


def read_labelled(path: Path) -> Iterator[LabelledDocument]:
    """Yield the documents of a JSON, Parquet, ZELDA, NIF, AIDA TSV or CoNLL file."""
    with open_input(path) as file:
        file_format = detect_file_format(file.name, file.head)
        if file_format in ("json", "jsonl", "parquet"):
            yield from read_jsonl(file, file_format)
        elif file_format == "xlsx" or _LINK_TABLE_HEADER.match(file.head):
            raise InputError(f"{file.name} is a table, not labelled texts. {LINK_OUTPUT_HINT}")
        else:
            yield from _read_text_format(list(file.read_lines()), file.name)


def _read_text_format(lines: list[str], source_name: str) -> Iterable[LabelledDocument]:
    first_line = next((line for line in lines if line.strip() and not line.startswith("#")), None)
    if first_line is None:
        raise InputError(f"{source_name} is empty. Pass a file with labelled names.")
    if _TURTLE_START.match(first_line):
        return parse_nif("".join(lines), source_name)
    lines = [line.rstrip("\r\n") for line in lines]
    return read_aida(lines, source_name) if is_aida(lines) else read_conll(lines, source_name)
