"""Plain text output: white space, block boundaries, bold spans and lead selection."""

from namelink.jit import jit_no_refcount
from namelink.jit.types import Bytes
from namelink.jit.utf8 import is_digit, is_letter, write_character
from namelink.wikitext import markers as m
from namelink.wikitext.workspace import ParseWorkspace

SOFT_HYPHEN, NO_BREAK_SPACE = 0xAD, 0xA0
# Ranks of a paragraph as the article's lead. The first paragraph of the highest rank is selected.
_HATNOTE, _FRAGMENT, _SENTENCE = 1, 2, 3
_MIN_LONG_PARAGRAPH_BYTES = 120


@jit_no_refcount
def write_text(workspace: ParseWorkspace, text: Bytes, start: int, end: int) -> None:
    """Write `text[start:end]`, collapsing spaces and dropping those at a block's start."""
    state, output_buffer = workspace.state[0], workspace.text.data
    output_end = state.text_end + 0
    is_after_space = output_end == state.block_start or output_buffer[output_end - 1] == m.SPACE
    chunk = text[start:end]
    for i in range(len(chunk)):
        output_buffer[output_end] = chunk[i]
        is_space = chunk[i] == m.SPACE
        output_end += not (is_space & is_after_space)
        is_after_space = is_space
    if (
        output_end > state.text_end + is_after_space
        and not state.is_italic
        and state.region < m.TABLE
    ):
        state.has_non_italic_text = True
    state.text_end = output_end


@jit_no_refcount
def write_code_point(workspace: ParseWorkspace, code_point: int) -> None:
    state, output_buffer = workspace.state[0], workspace.text.data
    if code_point <= m.SPACE or code_point == NO_BREAK_SPACE:
        if state.text_end > state.block_start and output_buffer[state.text_end - 1] != m.SPACE:
            state.text_end = write_character(output_buffer, state.text_end + 0, m.SPACE)
    elif code_point != SOFT_HYPHEN:
        state.text_end = write_character(output_buffer, state.text_end + 0, code_point)


@jit_no_refcount
def trim_range(text: Bytes, start: int, end: int) -> tuple[int, int]:
    """Return the range without its leading and trailing spaces and newlines."""
    while start < end and (text[start] == m.SPACE or text[start] == m.NEWLINE):
        start += 1
    while start < end and (text[end - 1] == m.SPACE or text[end - 1] == m.NEWLINE):
        end -= 1
    return start, end


@jit_no_refcount
def skip_omission(workspace: ParseWorkspace, offset: int) -> int:
    """Remove the punctuation orphaned by omitted content, and return the next offset."""
    state, text, output_buffer = workspace.state[0], workspace.expanded_text, workspace.text.data
    next_offset = offset
    while text[next_offset] == m.SPACE or text[next_offset] == m.OMISSION:
        next_offset += 1
    output_end = state.text_end + 0
    output_end -= output_end > state.lower_bound and output_buffer[output_end - 1] == m.SPACE
    previous_byte = output_buffer[output_end - 1] if output_end > state.lower_bound else 0
    next_byte = text[next_offset]
    is_before_separator = next_byte == m.COMMA or next_byte == m.SEMICOLON
    is_after_separator = (
        previous_byte == m.COMMA or previous_byte == m.SEMICOLON or previous_byte == m.COLON
    )
    if previous_byte == m.OPEN_PAREN and next_byte == m.CLOSE_PAREN:
        state.text_end = output_end - 1
        text[next_offset] = m.OMISSION
    elif is_before_separator and (
        is_after_separator or previous_byte == m.OPEN_PAREN or output_end == state.block_start
    ):
        text[next_offset] = m.OMISSION
    elif previous_byte == m.OPEN_PAREN or is_before_separator:
        state.text_end = output_end
    elif next_byte == m.CLOSE_PAREN:
        state.text_end = output_end - is_after_separator
    elif next_byte == m.DOT and not (
        is_letter(text[next_offset + 1]) or is_digit(text[next_offset + 1])
    ):
        state.text_end = output_end
    else:
        for i in range(offset, next_offset):
            if text[i] == m.SPACE:
                write_code_point(workspace, m.SPACE)
    return next_offset


@jit_no_refcount
def toggle_bold(workspace: ParseWorkspace) -> None:
    state = workspace.state[0]
    if state.bold_start < 0:
        state.bold_start = state.lower_bound = state.text_end
        return
    start, end = trim_range(workspace.text.data, state.bold_start + 0, state.text_end + 0)
    if start < end and state.region == m.PROSE:
        state.has_bold_text = True
    state.bold_start = -1


@jit_no_refcount
def end_block(workspace: ParseWorkspace) -> None:
    """End the paragraph, heading or item, if it has any text."""
    state, output_buffer = workspace.state[0], workspace.text.data
    if state.bold_start >= 0:
        toggle_bold(workspace)
    start, end = trim_range(output_buffer, state.block_start + 0, state.text_end + 0)
    state.text_end = end
    if start < end:
        rank = _rank_paragraph(workspace, start, end) if state.region == m.PROSE else 0
        if rank > state.lead_rank:
            page = workspace.pages[state.row]
            state.lead_rank, page.lead_start, page.lead_end = rank, start, end
        state.text_end = write_character(output_buffer, end, m.NEWLINE)
    state.block_start = state.lower_bound = state.text_end
    state.has_bold_text = state.has_non_italic_text = False


@jit_no_refcount
def _rank_paragraph(workspace: ParseWorkspace, start: int, end: int) -> int:
    state = workspace.state[0]
    if state.has_bold_text:
        return _SENTENCE
    if not state.has_non_italic_text:
        return _HATNOTE
    last_byte = workspace.text.data[end - 1]
    # A non-ASCII byte may belong to another script's sentence terminator.
    is_sentence_end = (
        last_byte == m.DOT
        or last_byte == m.COLON
        or last_byte == m.EXCLAMATION
        or last_byte >= 0x80
    )
    return _SENTENCE if is_sentence_end or end - start >= _MIN_LONG_PARAGRAPH_BYTES else _FRAGMENT
