"""The first pass: removes comments, replaces tags with markers and matches template braces."""

from namelink.jit import jit_no_refcount
from namelink.jit.scan import copy_bytes, make_byte_finder
from namelink.jit.types import Bytes
from namelink.jit.utf8 import is_digit, is_letter
from namelink.wikitext import markers as m
from namelink.wikitext import vocabulary as v
from namelink.wikitext.keywords import TAG, look_up_keyword
from namelink.wikitext.rules import SyntaxRules
from namelink.wikitext.workspace import ParseWorkspace

_find_markup = make_byte_finder("<{}")
_find_tag_delimiter = make_byte_finder("<>[")
_find_less_than = make_byte_finder("<")
_find_dash = make_byte_finder("-")


@jit_no_refcount
def preprocess_page(
    workspace: ParseWorkspace, rules: SyntaxRules, text: Bytes, text_length: int
) -> int:
    """Write `text`, which is END-terminated, to `preprocessed_text`, and return its length."""
    output_buffer, frames = workspace.preprocessed_text, workspace.frames
    for i in range(len(workspace.closing_tag_offsets)):
        workspace.closing_tag_offsets[i] = -1
    offset = output_offset = depth = 0
    # Markup inside a footnote or gallery cannot extend past its closing tag or close outer frames.
    limit, base_depth = text_length, 0
    while True:
        markup_offset = _find_markup(text, offset, limit)
        output_offset = copy_bytes(output_buffer, output_offset, text, offset, markup_offset)
        offset = markup_offset
        byte = text[offset]
        if offset == limit:
            if base_depth == 0:
                output_buffer[output_offset] = m.END
                return output_offset
            depth = base_depth - 1
            workspace.closing_offsets[frames[depth].start] = output_offset
            output_buffer[output_offset] = m.CLOSE
            output_offset += 1
            offset += 1
            while text[offset - 1] != m.GREATER_THAN:
                offset += 1
            limit, base_depth = frames[depth].end, frames[depth].lower_bound
        elif byte == m.OPEN_CURLY:
            if text[offset + 1] == byte or (
                output_offset > 0 and output_buffer[output_offset - 1] == byte
            ):
                frames[depth].start = output_offset
                depth += 1
            output_buffer[output_offset] = byte
            offset, output_offset = offset + 1, output_offset + 1
        elif byte == m.CLOSE_CURLY:
            brace_count, depth = _close_braces(
                workspace, text, offset, output_offset, depth, base_depth
            )
            output_offset = copy_bytes(
                output_buffer, output_offset, text, offset, offset + brace_count
            )
            offset += brace_count
        elif byte != m.LESS_THAN:
            output_buffer[output_offset] = m.SPACE if byte == m.TAB else byte
            offset, output_offset = offset + 1, output_offset + (byte == m.TAB or byte == m.NEWLINE)
        elif (
            text[offset + 1] == m.EXCLAMATION
            and text[offset + 2] == m.DASH
            and text[offset + 3] == m.DASH
        ):
            offset = _skip_comment(
                text,
                offset,
                limit,
                output_offset == 0 or output_buffer[output_offset - 1] == m.NEWLINE,
            )
        else:
            offset, output_offset, hidden_span_end = _write_tag(
                workspace, rules, text, offset, output_offset, limit, text_length
            )
            if hidden_span_end >= 0:
                frames[depth].start = output_offset - 1
                frames[depth].end = limit
                frames[depth].lower_bound = base_depth
                depth += 1
                limit, base_depth = hidden_span_end, depth


@jit_no_refcount
def _close_braces(
    workspace: ParseWorkspace,
    text: Bytes,
    offset: int,
    output_offset: int,
    depth: int,
    base_depth: int,
) -> tuple[int, int]:
    """Match the braces at `offset` with the last two or three open braces.

    Return the number of braces consumed and the new stack depth.
    """
    frames = workspace.frames
    while text[offset + 1] == m.CLOSE_CURLY and depth - base_depth >= 2:
        last_brace_offset = frames[depth - 1].start
        if frames[depth - 2].start != last_brace_offset - 1:
            depth -= 1
            continue
        has_third_brace = (
            depth - base_depth >= 3 and frames[depth - 3].start == last_brace_offset - 2
        )
        brace_count = 3 if has_third_brace and text[offset + 2] == m.CLOSE_CURLY else 2
        workspace.preprocessed_text[last_brace_offset + 1 - brace_count] = m.TEMPLATE_CALL
        workspace.closing_offsets[last_brace_offset + 1 - brace_count] = (
            output_offset + brace_count - 1
        )
        return brace_count, depth - brace_count
    return 1, depth


@jit_no_refcount
def _skip_comment(text: Bytes, offset: int, limit: int, is_line_start: bool) -> int:
    offset += 4
    while offset < limit and not (
        text[offset] == m.DASH and text[offset + 1] == m.DASH and text[offset + 2] == m.GREATER_THAN
    ):
        offset = _find_dash(text, offset + 1, limit)
    end = next_offset = min(offset + 3, limit)
    while is_line_start and text[next_offset] == m.SPACE:
        next_offset += 1
    # A comment that is alone on its line is removed together with the newline.
    return next_offset + 1 if is_line_start and text[next_offset] == m.NEWLINE else end


@jit_no_refcount
def _read_tag_name(rules: SyntaxRules, text: Bytes, start: int) -> tuple[int, int]:
    end = start
    while is_letter(text[end]) or is_digit(text[end]):
        end += 1
    if text[end] > m.SPACE and text[end] != m.SLASH and text[end] != m.GREATER_THAN:
        return 0, end
    return look_up_keyword(rules.keywords, TAG, text, start, end), end


@jit_no_refcount
def _find_tag_end(text: Bytes, offset: int, limit: int) -> int:
    """Return the end of a tag, or -1 if a "<", a link or a blank line precedes its ">"."""
    while True:
        offset = _find_tag_delimiter(text, offset, limit)
        byte = text[offset]
        if (
            offset == limit
            or byte == m.LESS_THAN
            or (byte == text[offset + 1] and byte != m.GREATER_THAN)
        ):
            return -1
        offset += 1
        if byte == m.GREATER_THAN:
            return offset


@jit_no_refcount
def _find_closing_tag(
    workspace: ParseWorkspace,
    rules: SyntaxRules,
    text: Bytes,
    offset: int,
    text_length: int,
    tag: int,
) -> int:
    """Return the offset of the next closing `tag`, or `text_length`.

    The result is cached, so that all unclosed tags of one name cost a single search.
    """
    if workspace.closing_tag_offsets[tag >> 8] < offset:
        while offset < text_length:
            if text[offset] == m.LESS_THAN and text[offset + 1] == m.SLASH:
                candidate_tag, end = _read_tag_name(rules, text, offset + 2)
                while text[end] == m.SPACE or text[end] == m.NEWLINE:
                    end += 1
                if candidate_tag == tag and text[end] == m.GREATER_THAN:
                    break
            offset = _find_less_than(text, offset + 1, text_length)
        workspace.closing_tag_offsets[tag >> 8] = offset
    start: int = workspace.closing_tag_offsets[tag >> 8]
    return start


@jit_no_refcount
def _write_tag(
    workspace: ParseWorkspace,
    rules: SyntaxRules,
    text: Bytes,
    offset: int,
    output_offset: int,
    limit: int,
    text_length: int,
) -> tuple[int, int, int]:
    """Write the marker for the tag at `offset`.

    Return the next input offset, the next output offset, and the end of the hidden span that the
    tag opens, or -1.
    """
    output_buffer = workspace.preprocessed_text
    is_closing_tag = text[offset + 1] == m.SLASH
    tag, end = _read_tag_name(rules, text, offset + 1 + is_closing_tag)
    end = _find_tag_end(text, end, limit) if tag else -1
    if end < 0:
        output_buffer[output_offset] = m.LESS_THAN
        return offset + 1, output_offset + 1, -1
    effect = tag & 0xFF
    marker = m.ZERO_WIDTH
    if effect == v.SPACING:
        marker = m.SPACE
    elif effect == v.BLOCK or (effect == v.LIST_ITEM and is_closing_tag):
        marker = m.PARAGRAPH_BREAK
    elif effect == v.LIST_ITEM:
        output_buffer[output_offset] = m.NEWLINE
        output_offset += 1
        marker = m.ASTERISK
    elif effect == v.HTML_TABLE:
        marker = m.TABLE_END_TAG if is_closing_tag else m.TABLE_TAG
    elif effect != v.INLINE and not is_closing_tag and text[end - 2] != m.SLASH:
        closing_tag_start = _find_closing_tag(workspace, rules, text, end, text_length, tag)
        if closing_tag_start < limit and effect < v.VERBATIM:
            output_buffer[output_offset] = effect
            return end, output_offset + 1, closing_tag_start
        if closing_tag_start < limit:
            if effect == v.VERBATIM:
                output_offset = _write_verbatim(
                    output_buffer, output_offset, text, end, closing_tag_start
                )
            elif effect == v.OPAQUE:
                marker = m.OMISSION
            end = closing_tag_start + 1
            while text[end - 1] != m.GREATER_THAN:
                end += 1
        else:
            output_buffer[output_offset] = m.LESS_THAN
            return offset + 1, output_offset + 1, -1
    elif effect == m.FOOTNOTE:
        marker = m.OMISSION
    output_buffer[output_offset] = marker
    return end, output_offset + 1, -1


@jit_no_refcount
def _write_verbatim(
    output_buffer: Bytes, output_offset: int, text: Bytes, start: int, end: int
) -> int:
    output_buffer[output_offset] = m.ZERO_WIDTH
    for offset in range(start, end):
        output_offset += 1
        output_buffer[output_offset] = max(text[offset], m.SPACE)
        for i in range(len(m.ESCAPABLE_BYTES)):
            if text[offset] == m.ESCAPABLE_BYTES[i]:
                output_buffer[output_offset] = m.ESCAPE_BASE + i
    return output_offset + 1
