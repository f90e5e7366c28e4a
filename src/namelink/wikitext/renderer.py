"""The last pass: writes the plain text line by line, and records its links."""

from namelink.jit import jit_no_refcount
from namelink.jit.scan import make_byte_finder
from namelink.jit.utf8 import is_letter, read_character
from namelink.wikitext import markers as m
from namelink.wikitext import vocabulary as v
from namelink.wikitext.bracket_matching import find_line_end, skip_indent
from namelink.wikitext.emphasis import NOT_COMPUTED, write_apostrophe_run
from namelink.wikitext.escapes import decode_percent_escape, decode_reference
from namelink.wikitext.keywords import SWITCH, look_up_keyword
from namelink.wikitext.links import close_frame, is_in_unlabelled_link, open_hidden_span, open_link
from namelink.wikitext.rules import SyntaxRules
from namelink.wikitext.text_output import (
    end_block,
    skip_omission,
    toggle_bold,
    write_code_point,
    write_text,
)
from namelink.wikitext.workspace import ParseWorkspace

_MAX_SWITCH_BYTES = 80
# Values of `table_state`: whether a line that starts with a pipe is a row of an unmatched table.
_NO_TABLE, _AFTER_TEMPLATE, _IN_OPEN_TABLE = range(3)

_find_markup = make_byte_finder("'&_%\xc2")  # the last is the first byte of a no-break space


@jit_no_refcount
def render_page(workspace: ParseWorkspace, rules: SyntaxRules, text_length: int) -> None:
    """Append the plain text and links of `expanded_text` to the result columns."""
    state, text = workspace.state[0], workspace.expanded_text
    state.region, state.table_state, state.lead_rank, state.bold_start = m.PROSE, _NO_TABLE, 0, -1
    state.block_start = state.text_end
    end_block(workspace)
    offset = 0
    while offset < text_length:
        state.line_start, state.apostrophe_offset, state.is_italic = offset, NOT_COMPUTED, False
        is_after_template = text[offset] == m.OMISSION or text[offset] == m.TEMPLATE
        region, offset = _begin_line(workspace, offset, text_length)
        if region != m.PROSE:
            end_block(workspace)
        state.region, state.has_item_link = region, False
        output_start = state.text_end
        offset = _write_line(workspace, rules, offset, text_length) + 1
        if region == m.TABLE:
            state.text_end = output_start
        elif state.table_state != _IN_OPEN_TABLE:
            state.table_state = (
                _AFTER_TEMPLATE
                if is_after_template and state.text_end == output_start
                else _NO_TABLE
            )
        if region != m.PROSE or state.text_end == output_start:
            end_block(workspace)
        elif state.bold_start >= 0:
            toggle_bold(workspace)
        write_code_point(workspace, m.SPACE)
        state.region = m.PROSE
    end_block(workspace)
    state.text_end -= state.text_end > state.page_start


@jit_no_refcount
def _begin_line(workspace: ParseWorkspace, offset: int, text_length: int) -> tuple[int, int]:
    """Return the link region of the line at `offset`, and the start of its text."""
    state, text = workspace.state[0], workspace.expanded_text
    content_start = skip_indent(text, offset)
    first_byte, second_byte = text[content_start], text[content_start + 1]
    if first_byte == m.PIPE and second_byte == m.CLOSE_CURLY:
        state.table_state = _NO_TABLE
        return m.PROSE, content_start + 2
    if (first_byte == m.OPEN_CURLY and second_byte == m.PIPE) or (
        first_byte == m.PIPE and second_byte == m.DASH
    ):
        state.table_state = _IN_OPEN_TABLE
        return m.TABLE, content_start
    if state.table_state != _NO_TABLE and (first_byte == m.PIPE or first_byte == m.EXCLAMATION):
        return m.TABLE, content_start
    start = offset
    while (
        text[offset] == m.ASTERISK
        or text[offset] == m.HASH
        or m.COLON <= text[offset] <= m.SEMICOLON
    ):
        offset += 1
    if offset > start:
        return m.ITEM, offset
    while text[offset] == m.DASH:
        offset += 1
    if offset - start >= 4:
        end_block(workspace)
        return m.PROSE, offset
    heading_level = (
        _parse_heading_level(workspace, start, text_length) if text[start] == m.EQUALS else 0
    )
    return m.HEADING if heading_level else m.PROSE, start + heading_level


@jit_no_refcount
def _parse_heading_level(workspace: ParseWorkspace, start: int, text_length: int) -> int:
    """Blank out a heading's closing equals signs and return its level, or 0 if it is none."""
    text = workspace.expanded_text
    end = find_line_end(workspace, start, text_length)
    while text[end - 1] == m.SPACE or text[end - 1] == m.OMISSION or text[end - 1] == m.ZERO_WIDTH:
        end -= 1
    level = 0
    while start + level + 1 < end - level - 1 and level < 6:
        if text[start + level] != m.EQUALS or text[end - level - 1] != m.EQUALS:
            break
        level += 1
        text[end - level] = m.ZERO_WIDTH
    return level


@jit_no_refcount
def _write_line(
    workspace: ParseWorkspace, rules: SyntaxRules, offset: int, text_length: int
) -> int:
    """Write up to the next newline outside links and hidden spans, and return its offset."""
    state, text = workspace.state[0], workspace.expanded_text
    while True:
        markup_offset = _find_markup(text, offset, text_length)
        if markup_offset > offset:
            write_text(workspace, text, offset, markup_offset)
        offset = markup_offset
        byte = text[offset] + 0
        if byte == m.LINK:
            offset = open_link(workspace, rules, offset)
        elif byte == m.CLOSE:
            offset = close_frame(workspace, rules, offset)
        elif offset == text_length or (byte == m.NEWLINE and not state.depth):
            return offset
        elif byte == m.APOSTROPHE:
            offset = write_apostrophe_run(workspace, offset, text_length)
        elif byte == m.OMISSION:
            offset = skip_omission(workspace, offset + 1)
        elif byte > m.SPACE:
            offset = _write_special_character(workspace, rules, offset)
        else:
            if m.TABLE <= byte <= m.DESCRIPTION:
                open_hidden_span(workspace, byte)
            elif byte >= m.ESCAPE_BASE:
                write_code_point(workspace, m.ESCAPABLE_BYTES[byte - m.ESCAPE_BASE])
            elif byte == m.PARAGRAPH_BREAK and not state.depth and state.region == m.PROSE:
                end_block(workspace)
            elif byte != m.ZERO_WIDTH:
                write_code_point(workspace, m.SPACE)
            offset += 1


@jit_no_refcount
def _write_special_character(workspace: ParseWorkspace, rules: SyntaxRules, offset: int) -> int:
    text = workspace.expanded_text
    code_point, end = read_character(text, offset)
    second_code_point = 0
    if code_point == m.AMPERSAND:
        code_point, second_code_point, end = decode_reference(rules, text, offset)
    elif code_point == m.PERCENT and is_in_unlabelled_link(workspace):
        code_point, end = decode_percent_escape(text, offset)
    elif code_point == m.UNDERSCORE and text[end] == code_point:
        switch_end = _skip_switch(workspace, rules, offset)
        if switch_end > offset:
            return switch_end
    write_code_point(workspace, code_point)
    if second_code_point:
        write_code_point(workspace, second_code_point)
    return end


@jit_no_refcount
def _skip_switch(workspace: ParseWorkspace, rules: SyntaxRules, offset: int) -> int:
    """Return the end of a behaviour switch such as __NOTOC__, or `offset` if there is none."""
    state, text = workspace.state[0], workspace.expanded_text
    end, is_upper_case = offset + 2, True
    while text[end] != m.UNDERSCORE or text[end + 1] != m.UNDERSCORE:
        byte = text[end]
        if end - offset > _MAX_SWITCH_BYTES or not (
            is_letter(byte) or byte == m.UNDERSCORE or byte > 127
        ):
            return offset
        is_upper_case = is_upper_case and (byte <= m.UNDERSCORE or byte > 127)
        end += 1
    switch_type = look_up_keyword(rules.keywords, SWITCH, text, offset, end)
    if switch_type == v.DISAMBIGUATION_SWITCH:
        workspace.pages[state.row].is_disambiguation = True
    # A localised switch is not in the keyword table, and is recognised by being alone on its line.
    is_whole_line = offset == state.line_start and text[end + 2] <= m.NEWLINE and end > offset + 2
    return end + 2 if switch_type or (is_upper_case and is_whole_line) else offset
