"""The third pass: matches the delimiters of links, hidden spans and tables.

A delimiter that is never closed remains plain text.
"""

from namelink.jit import jit_no_refcount
from namelink.jit.scan import make_byte_finder
from namelink.jit.types import Bytes
from namelink.jit.utf8 import is_letter
from namelink.wikitext import markers as m
from namelink.wikitext.keywords import SCHEME, look_up_keyword
from namelink.wikitext.rules import SyntaxRules
from namelink.wikitext.workspace import ParseWorkspace

_HIDDEN_SPAN, _WIKI_TABLE, _HTML_TABLE, _LINK, _EXTERNAL_LINK = range(5)

_find_bracket = make_byte_finder("[]")
_find_marker = make_byte_finder("")


@jit_no_refcount
def match_brackets(workspace: ParseWorkspace, rules: SyntaxRules, text_length: int) -> None:
    """Insert markers into `expanded_text`, so that they are balanced and properly nested.

    The second bracket of a link that contains another link becomes ZERO_WIDTH.
    """
    text, frames = workspace.expanded_text, workspace.frames
    offset, depth = _start_line(workspace, 0, 0)
    last_single_bracket = -1
    while True:
        offset = _find_bracket(text, offset, text_length)
        if offset == text_length:
            return
        byte = text[offset]
        top_frame_type = frames[depth - 1].frame_type if depth else -1
        if byte == m.OPEN_SQUARE:
            if (
                text[offset + 1] == byte
                and text[offset + 2] != byte
                and not _is_url(rules, text, offset + 2)
            ):
                depth = _push_frame(workspace, depth, _LINK, offset)
                offset += 1
            elif top_frame_type != _EXTERNAL_LINK and _is_url(rules, text, offset + 1):
                depth = _push_frame(workspace, depth, _EXTERNAL_LINK, offset)
            else:
                last_single_bracket = offset
        elif byte == m.CLOSE_SQUARE and top_frame_type == _EXTERNAL_LINK:
            is_inside_link = depth > 1 and frames[depth - 2].frame_type == _LINK
            depth -= 1
            if is_inside_link and text[offset + 1] == byte and text[offset + 2] != byte:
                continue
            _hide_url(text, frames[depth].start, offset)
        elif byte == m.CLOSE_SQUARE and top_frame_type == _LINK and text[offset + 1] == byte:
            if text[offset + 2] == byte and last_single_bracket > frames[depth - 1].start:
                offset += 1  # the first of three brackets belongs to the label
                last_single_bracket = -1
            depth = _close_frame(workspace, depth - 1, m.LINK, offset)
            offset += 1
            outer_index = depth - 1 - (depth > 0 and frames[depth - 1].frame_type == _EXTERNAL_LINK)
            if outer_index >= 0 and frames[outer_index].frame_type == _LINK:
                frames[outer_index].link_flag = True
        elif byte == m.NEWLINE:
            offset, depth = _start_line(
                workspace, offset + 1, depth - (top_frame_type == _EXTERNAL_LINK)
            )
            continue
        elif m.TABLE <= byte <= m.DESCRIPTION:
            depth = _push_frame(workspace, depth, _HIDDEN_SPAN, offset)
        elif byte == m.CLOSE:
            while frames[depth - 1].frame_type != _HIDDEN_SPAN:
                depth -= 1
            depth = _close_frame(workspace, depth - 1, text[frames[depth - 1].start], offset)
        elif byte == m.TABLE_TAG:
            text[offset] = m.PARAGRAPH_BREAK
            depth = _push_frame(workspace, depth, _HTML_TABLE, offset)
        elif byte == m.TABLE_END_TAG:
            text[offset] = m.PARAGRAPH_BREAK
            depth = _close_table(workspace, depth, _HTML_TABLE, offset)
        offset += 1


@jit_no_refcount
def _push_frame(workspace: ParseWorkspace, depth: int, frame_type: int, offset: int) -> int:
    frame = workspace.frames[depth]
    frame.frame_type, frame.start, frame.link_flag = frame_type, offset, False
    return depth + 1


@jit_no_refcount
def _close_frame(workspace: ParseWorkspace, depth: int, marker: int, offset: int) -> int:
    start = workspace.frames[depth].start
    workspace.expanded_text[start] = marker
    if workspace.frames[depth].link_flag:
        workspace.expanded_text[start + 1] = m.ZERO_WIDTH
    workspace.expanded_text[offset] = m.CLOSE
    workspace.closing_offsets[start] = offset
    return depth


@jit_no_refcount
def _close_table(workspace: ParseWorkspace, depth: int, frame_type: int, offset: int) -> int:
    while depth and workspace.frames[depth - 1].frame_type >= _LINK:
        depth -= 1
    if depth and workspace.frames[depth - 1].frame_type == frame_type:
        return _close_frame(workspace, depth - 1, m.TABLE, offset)
    return depth


@jit_no_refcount
def skip_indent(text: Bytes, offset: int) -> int:
    """Return the offset after the indentation that may precede a table on its line."""
    while (
        text[offset] == m.SPACE
        or text[offset] == m.COLON
        or text[offset] == m.OMISSION
        or text[offset] == m.PARAGRAPH_BREAK
    ):
        offset += 1
    return offset


@jit_no_refcount
def _start_line(workspace: ParseWorkspace, offset: int, depth: int) -> tuple[int, int]:
    text = workspace.expanded_text
    content_start = skip_indent(text, offset)
    if text[content_start] == m.OPEN_CURLY and text[content_start + 1] == m.PIPE:
        return content_start + 2, _push_frame(workspace, depth, _WIKI_TABLE, content_start)
    if text[content_start] == m.PIPE and text[content_start + 1] == m.CLOSE_CURLY:
        return content_start + 2, _close_table(workspace, depth, _WIKI_TABLE, content_start + 1)
    if text[offset] == m.EQUALS and text[offset + 1] == m.EQUALS:
        # Frames still open at a heading are unclosed markup, and must not extend into later
        # sections.
        while depth and workspace.frames[depth - 1].frame_type != _HIDDEN_SPAN:
            depth -= 1
    return offset, depth


@jit_no_refcount
def _is_url(rules: SyntaxRules, text: Bytes, offset: int) -> bool:
    end = offset
    while is_letter(text[end]):
        end += 1
    if text[end] == m.COLON:
        return (
            text[end + 1] > m.SPACE
            and look_up_keyword(rules.keywords, SCHEME, text, offset, end) != 0
        )
    return end == offset and text[offset] == m.SLASH and text[offset + 1] == m.SLASH


@jit_no_refcount
def _hide_url(text: Bytes, start: int, end: int) -> None:
    """Blank out the URL and brackets of the external link from `start` to `end`."""
    offset = start
    while offset < end and (text[offset] > m.SPACE or text[offset] == m.OMISSION):
        if text[offset] == m.APOSTROPHE and text[offset + 1] == m.APOSTROPHE:
            break
        text[offset] = m.ZERO_WIDTH
        offset += 1
    if text[offset] == m.SPACE:
        text[offset] = m.ZERO_WIDTH
    text[end] = m.OMISSION if offset == end else m.ZERO_WIDTH


@jit_no_refcount
def is_opening_marker(byte: int) -> bool:
    """Return whether `byte` is a marker that has an entry in `closing_offsets`."""
    return byte == m.LINK or m.TABLE <= byte <= m.DESCRIPTION


@jit_no_refcount
def find_line_end(workspace: ParseWorkspace, offset: int, text_length: int) -> int:
    """Return the end of the line, ignoring newlines inside links and hidden spans."""
    while True:
        offset = _find_marker(workspace.expanded_text, offset, text_length)
        if offset == text_length or workspace.expanded_text[offset] == m.NEWLINE:
            return offset
        offset = (
            workspace.closing_offsets[offset] + 1
            if is_opening_marker(workspace.expanded_text[offset])
            else offset + 1
        )
