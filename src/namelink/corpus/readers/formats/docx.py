"""Reader for Word documents, Transitional or Strict, with tracked changes accepted."""

from collections.abc import Iterator

from lxml import etree

from namelink.corpus.readers.files import InputFile
from namelink.corpus.readers.office_package import Element, OfficePackage
from namelink.corpus.readers.size_limits import check_element_count, count_tags, open_office_archive

_AUXILIARY_PART_TYPES = ("footnotes", "endnotes", "header", "footer", "comments")
_CHARACTER_BY_TAG = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Deleted text, settings (which have tab stops), ruby, and the second copy of each text box.
_SKIPPED_TAGS = {"del", "moveFrom", "pPr", "rt", "Fallback"}


def read_text(file: InputFile) -> str:
    """Return the body with its tables and text boxes, then notes, headers, footers and comments."""
    with file.open_seekable() as stream, open_office_archive(stream, file.name, "Word") as archive:
        xml_members = [member for member in archive.infolist() if "/media/" not in member.filename]
        check_element_count(file.name, sum(count_tags(archive, member) for member in xml_members))
        package = OfficePackage(archive)
        main_part = next(iter(package.find_related_parts("", "officeDocument").values()), None)
        if main_part is None:
            raise ValueError("its main part is missing")
        body = package.parse_part(main_part, elements_only=True)
        if etree.QName(body).localname != "document":
            raise ValueError("it has another Office format")
        auxiliary_parts = dict.fromkeys(
            part_name
            for part_type in _AUXILIARY_PART_TYPES
            for part_name in package.find_related_parts(main_part, part_type).values()
        )
        roots = [body, *(package.parse_part(name, elements_only=True) for name in auxiliary_parts)]
        texts = ("\n\n".join(_iter_paragraphs(root)) for root in roots)
        return "\n\n".join(filter(None, dict.fromkeys(texts)))  # sections repeat their headers


def _iter_paragraphs(root: Element) -> Iterator[str]:
    open_paragraphs: list[list[str]] = []  # a text box has paragraphs inside a paragraph
    walker = etree.iterwalk(root, ("start", "end"))
    for event, element in walker:
        tag = element.tag.rpartition("}")[2]
        if event == "end":
            if tag == "p" and (text := "".join(open_paragraphs.pop()).strip()):
                yield text
        elif tag in _SKIPPED_TAGS:
            walker.skip_subtree()
        elif tag == "p":
            open_paragraphs.append([])
        elif open_paragraphs and (tag == "t" or tag in _CHARACTER_BY_TAG):
            open_paragraphs[-1].append(_CHARACTER_BY_TAG.get(tag) or element.text or "")
