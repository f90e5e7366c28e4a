"""Reader for HTML, with boilerplate removal by landmarks and link density.

All visible text is kept unless it is identified as boilerplate, because dropping content is worse
than keeping a menu.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import dropwhile
from typing import Any

from lxml import etree

from namelink.corpus.readers.encodings import SUPPORTED_ENCODINGS
from namelink.corpus.readers.files import InputFile
from namelink.corpus.readers.size_limits import check_element_count
from namelink.errors import InputError, create_message

type HtmlElement = Any  # lxml is untyped

_WEB_ENCODINGS = (*SUPPORTED_ENCODINGS, "euc-jp", "iso8859-2", "koi8-r")
_INVISIBLE_TAG_PATTERN = re.compile(
    "title|script|style|template|noscript|svg|iframe|canvas|audio|video|select|button|textarea|r[tp]"
)
_HIDDEN_STYLE_PATTERN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_BLOCK_TAG_PATTERN = re.compile(
    "address|article|aside|blockquote|body|br|caption|center|d[dlt]|details|div|fieldset|"
    "fig(caption|ure)|footer|form|h[1-6r]|header|legend|li|main|nav|[ou]l|p|pre|section|summary|"
    "table|t[dhr]"
)
_NAVIGATION_ROLES = {
    "nav",
    "navigation",
    "search",
    "menu",
    "menubar",
    "dialog",
}  # tags and ARIA roles
_PERIPHERAL_ROLES = {"header", "banner", "footer", "contentinfo", "aside", "complementary"}
# Words in a class or id. Menu words also need a high link density: "menu" may be a restaurant's.
_MENU_CLASS_PATTERN = re.compile(
    r"nav|menu|breadcrumb|sidebar|share|social|related|recommend|pagina|pager|promo|widget|"
    r"\b(tags|toc|skip|header|masthead|editsection|catlinks)\b"
)
_NOTICE_CLASS_PATTERN = re.compile(r"\b(cookies?|consent|footer|sidebar|comments|ads?|advert\w*)\b")
_MIN_MENU_LINK_DENSITY = 0.6


@dataclass
class _TextBlock:
    """The text between two block boundaries."""

    chunks: list[str] = field(default_factory=list)
    has_unlinked_text: bool = False  # it has a word outside hyperlinks
    heading_tag: str = ""  # empty unless the block is a heading
    is_in_content: bool = False

    @property
    def text(self) -> str:
        return re.sub(r" *\n *", "\n", re.sub(" +", " ", "".join(self.chunks))).strip()


def read_text(file: InputFile) -> str:
    root = _parse_html(file.read_text(_WEB_ENCODINGS), file.name)
    blocks = list(_iter_text_blocks(root, _BoilerplateClassifier(root).is_boilerplate))
    if any(block.is_in_content and block.has_unlinked_text for block in blocks):
        blocks = [
            block
            for block in blocks
            if block.is_in_content or block.has_unlinked_text or block.heading_tag == "h1"
        ]
    elif any(block.has_unlinked_text for block in blocks):  # drop a leading menu that has no markup
        blocks = list(
            dropwhile(lambda block: not (block.has_unlinked_text or block.heading_tag), blocks)
        )
    return _join_blocks(blocks) or _join_blocks(list(_iter_text_blocks(root, _is_invisible)))


def extract_visible_text(html: str, file_name: str) -> str:
    """Return all the text of `html` that a browser would display."""
    return _join_blocks(list(_iter_text_blocks(_parse_html(html, file_name), _is_invisible)))


def _join_blocks(blocks: list[_TextBlock]) -> str:
    # A blank line prevents a mention from spanning adjacent list items or cells.
    return "\n\n".join(block.text for block in blocks)


def _parse_html(html: str, file_name: str) -> HtmlElement:
    check_element_count(file_name, html.count("<"))
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    # Browsers show what follows these end tags, and the parser would drop it.
    html = re.sub(r"(?i)</(html|body)\s*>", "", html)
    root = etree.fromstring(f"{html}<p>".encode(errors="replace"), parser)
    if root is None or parser.error_log.filter_from_fatals():
        raise InputError(
            create_message(
                f"{file_name} cannot be read as HTML",
                "Pass `--from text` to link its source.",
                client_remedy="Open it in a browser and copy its text.",
            )
        )
    return root


def _is_invisible(element: HtmlElement) -> bool:
    is_hidden = element.get("hidden") in ("", "hidden", "true")
    # Ignore a hidden <html> or <body>, which a script makes visible.
    return element.tag not in ("html", "body") and bool(
        is_hidden
        or _INVISIBLE_TAG_PATTERN.fullmatch(element.tag)
        or _HIDDEN_STYLE_PATTERN.search(element.get("style", ""))
    )


def _is_content(element: HtmlElement) -> bool:
    return element.tag in ("main", "article") or element.get("role") in ("main", "article")


def _is_link(element: HtmlElement) -> bool:
    return bool(element.tag == "a" and element.get("href") is not None)


class _BoilerplateClassifier:
    """A classifier for a page's boilerplate: navigation, headers, footers and notices."""

    def __init__(self, root: HtmlElement) -> None:
        self._character_counts: Counter[HtmlElement] = Counter()
        self._link_character_counts: Counter[HtmlElement] = Counter()
        self._content_containers: set[HtmlElement] = set()
        self._headline_containers: set[HtmlElement] = set()
        for element in reversed(list(root.iter())):  # children before their parents
            parent = element.getparent()
            self._character_counts[parent] += len((element.tail or "").strip())
            if _is_invisible(element):
                continue
            self._character_counts[element] += len((element.text or "").strip())
            self._character_counts[parent] += self._character_counts[element]
            self._link_character_counts[parent] += (
                self._character_counts if _is_link(element) else self._link_character_counts
            )[element]
            if _is_content(element) or element in self._content_containers:
                self._content_containers |= {element, parent}
            if element.tag == "h1" or element in self._headline_containers:
                self._headline_containers |= {element, parent}
        self._page_unlinked_count = self._count_unlinked_characters(root)
        self._content_elements: set[HtmlElement] = set()
        for element in root.iter():
            if _is_content(element) or element.getparent() in self._content_elements:
                self._content_elements.add(element)

    def _count_unlinked_characters(self, element: HtmlElement) -> int:
        return self._character_counts[element] - self._link_character_counts[element]

    def is_boilerplate(self, element: HtmlElement) -> bool:
        if _is_invisible(element):
            return True
        roles = {element.tag, element.get("role")}
        if _is_content(element) or element.tag in ("html", "body"):
            return False
        # An element with most of the text is content, whatever its role. An unclosed tag can cause
        # this.
        if (
            3 * self._count_unlinked_characters(element) > 2 * self._page_unlinked_count
            and self._count_unlinked_characters(element) > 100
        ):
            return False
        if roles & _NAVIGATION_ROLES:
            return element not in self._content_containers
        is_in_content = element in self._content_elements
        is_link_dense = (
            self._link_character_counts[element]
            > _MIN_MENU_LINK_DENSITY * self._character_counts[element]
        )
        if element in self._headline_containers and (
            is_in_content or not self._has_linked_headline(element)
        ):
            return False
        if roles & _PERIPHERAL_ROLES:
            if is_in_content or element.getparent().tag == "section":
                return is_link_dense and element.tag != "header"
            return is_link_dense or element not in self._content_containers
        class_names = f"{element.get('class', '')} {element.get('id', '')}".lower().replace(
            "_", "-"
        )
        if element in self._content_containers or not _BLOCK_TAG_PATTERN.fullmatch(element.tag):
            return False
        return bool(
            (is_link_dense and _MENU_CLASS_PATTERN.search(class_names))
            or (not is_in_content and _has_notice_class(class_names))
        )

    def _has_linked_headline(self, element: HtmlElement) -> bool:
        """Return whether every <h1> in `element` is a link, like a site name, unlike a headline."""
        return not any(map(self._count_unlinked_characters, element.iter("h1")))


def _has_notice_class(class_names: str) -> bool:
    # Classes such as "has-sidebar" and "no-comments" describe the layout around the content.
    return bool(
        _NOTICE_CLASS_PATTERN.search(re.sub(r"\b(has|with|no|tag|category)-\S+", "", class_names))
    )


def _iter_text_blocks(
    root: HtmlElement, is_excluded: Callable[[HtmlElement], bool]
) -> Iterator[_TextBlock]:
    block = _TextBlock()
    open_tags: Counter[str] = Counter()
    walker = etree.iterwalk(root, ("start", "end"))
    for event, element in walker:
        if _BLOCK_TAG_PATTERN.fullmatch(element.tag):
            if block.text:
                yield block
            block = _TextBlock()
        is_start = event == "start"
        role = "link" if _is_link(element) else "content" if _is_content(element) else element.tag
        open_tags[role] += 1 if is_start else -1
        if is_start and is_excluded(element):
            walker.skip_subtree()
        elif text := element.text if is_start else element.tail:
            block.chunks.append(text if open_tags["pre"] else re.sub(r"[ \t\r\n\f]+", " ", text))
            if re.search(r"\w", text):
                block.has_unlinked_text |= not open_tags["link"]
                block.heading_tag = next(filter(open_tags.get, ("h1", "h2", "h3", "h4")), "")
                block.is_in_content |= bool(open_tags["content"])
