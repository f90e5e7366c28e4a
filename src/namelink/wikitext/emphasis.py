"""Rendering of apostrophe runs as italics, bold or literal apostrophes."""

from namelink.jit import jit_no_refcount
from namelink.jit.scan import make_byte_finder
from namelink.jit.types import Bytes
from namelink.wikitext import markers as m
from namelink.wikitext.text_output import toggle_bold, write_code_point
from namelink.wikitext.workspace import ParseWorkspace

NOT_COMPUTED, _NOT_FOUND = -2, -1

_find_quote = make_byte_finder("'")


@jit_no_refcount
def _find_run_end(text: Bytes, offset: int) -> int:
    while text[offset] == m.APOSTROPHE:
        offset += 1
    return offset


@jit_no_refcount
def write_apostrophe_run(workspace: ParseWorkspace, offset: int, text_length: int) -> int:
    """Render the run of apostrophes at `offset`, and return its end."""
    state = workspace.state[0]
    end = _find_run_end(workspace.expanded_text, offset)
    run_length = end - offset
    markup_length = 0 if run_length == 1 else 3 if run_length == 4 else min(run_length, 5)
    is_visible = state.region < m.TABLE
    if markup_length == 3 and is_visible:
        if state.apostrophe_offset == NOT_COMPUTED:
            state.apostrophe_offset = _find_literal_apostrophe(
                workspace, state.line_start + 0, text_length
            )
        markup_length -= state.apostrophe_offset == offset
    for _ in range(run_length - markup_length):
        write_code_point(workspace, m.APOSTROPHE)
    if is_visible and markup_length >= 3:
        toggle_bold(workspace)
    if is_visible and (markup_length == 2 or markup_length == 5):
        state.is_italic = not state.is_italic
    return end


@jit_no_refcount
def _find_literal_apostrophe(workspace: ParseWorkspace, offset: int, text_length: int) -> int:
    """Return the offset of the ''' that MediaWiki reads as ' and '', or _NOT_FOUND.

    There is one only if the line leaves both bold and italics unclosed.
    """
    text = workspace.expanded_text
    italic_count = bold_count = best_rank = 0
    best_offset = _NOT_FOUND
    while True:
        offset = _find_quote(text, offset, text_length)
        if offset == text_length or text[offset] == m.NEWLINE:
            return best_offset if italic_count & bold_count & 1 else _NOT_FOUND
        if text[offset] != m.APOSTROPHE:
            offset = (
                workspace.closing_offsets[offset] + 1
                if m.TABLE <= text[offset] <= m.DESCRIPTION
                else offset + 1
            )
            continue
        run_length = _find_run_end(text, offset) - offset
        italic_count += run_length == 2 or run_length >= 5
        bold_count += run_length >= 3
        if run_length == 3 or run_length == 4:
            # Prefer a run after a one-letter word, then after a longer word, then after a space.
            rank = 2
            if offset > 0 and text[offset - 1] == m.SPACE:
                rank = 1
            elif offset > 1 and text[offset - 2] == m.SPACE:
                rank = 3
            if rank > best_rank:
                best_offset, best_rank = offset, rank
        offset += run_length
