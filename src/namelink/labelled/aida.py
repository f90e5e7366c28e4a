"""Reader for AIDA TSV: CoNLL tokens with an article for each mention."""

import re
from collections.abc import Iterator

from namelink.errors import InputError
from namelink.labelled.documents import LabelledDocument, LabelledName, create_name_from_url
from namelink.labelled.tokens import TaggedToken, read_token_documents

_MENTION_ROW = re.compile(r"[^\t]+\t[BI]\t[^\t]+\t[^\t]")


def is_aida(lines: list[str]) -> bool:
    return any(map(_MENTION_ROW.match, lines))


def read_aida(lines: list[str], source_name: str) -> Iterator[LabelledDocument]:
    def parse_token(line: str, line_number: int) -> TaggedToken:
        text, *columns = line.strip().split("\t")
        if columns in ([], ["O"]):
            return TaggedToken(text)
        if not _MENTION_ROW.match(line):
            raise InputError(
                f"{source_name}, line {line_number} is not an AIDA row. Expected a token, "
                "optionally followed by B or I, the full name and its article, separated by tabs."
            )
        return TaggedToken(text, _parse_label(*columns[2:4]), is_name_start=columns[0] == "B")

    return read_token_documents(lines, parse_token, has_links=True)


def _parse_label(yago_name: str, url: str = "") -> LabelledName:
    if yago_name == "--NME--":
        return LabelledName(0, 0)
    if url.startswith("http"):
        return create_name_from_url(0, 0, url)
    title = re.sub(r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), yago_name)
    return LabelledName(0, 0, title.replace("_", " "))
