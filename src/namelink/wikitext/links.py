"""Rendering of links and hidden spans: opens and closes their frames, and records links."""

from namelink.jit import jit_internal, jit_no_refcount
from namelink.jit.scan import make_byte_finder
from namelink.jit.string_columns import append_string
from namelink.jit.types import Bytes
from namelink.jit.utf8 import read_character
from namelink.wikitext import markers as m
from namelink.wikitext import vocabulary as v
from namelink.wikitext.bracket_matching import is_opening_marker
from namelink.wikitext.keywords import CASE_TABLE_SIZE, ENTITY, hash_keyword
from namelink.wikitext.rules import SyntaxRules
from namelink.wikitext.text_output import skip_omission, trim_range, write_code_point, write_text
from namelink.wikitext.titles import parse_title
from namelink.wikitext.workspace import Frame, ParseWorkspace, insert_page_hash

# A frame's type is the marker that opened a hidden span, or one of these link types.
_FILE, _ARTICLE, _LABEL_ONLY, _LITERAL_BRACKETS = range(32, 36)

_find_pipe = make_byte_finder("|")


@jit_internal
def _push_frame(workspace: ParseWorkspace, frame_type: int) -> Frame:
    state = workspace.state[0]
    frame = workspace.frames[state.depth]
    frame.frame_type, frame.start, frame.title_start = frame_type, state.text_end, state.titles_end
    frame.region, frame.lower_bound, frame.link_flag = state.region, state.lower_bound, False
    state.depth += 1
    state.lower_bound = state.text_end
    return frame


@jit_internal
def open_hidden_span(workspace: ParseWorkspace, frame_type: int) -> None:
    _push_frame(workspace, frame_type)
    state = workspace.state[0]
    if state.region < m.TABLE or frame_type == m.FOOTNOTE:
        state.region = (
            m.CAPTION
            if frame_type == _FILE
            else m.TEMPLATE
            if frame_type == m.DESCRIPTION
            else frame_type
        )


@jit_no_refcount
def is_in_unlabelled_link(workspace: ParseWorkspace) -> bool:
    """Return whether the text being written is the target of a link that has no label."""
    depth = workspace.state[0].depth
    is_unlabelled: bool = depth > 0 and workspace.frames[depth - 1].link_flag != 0
    return is_unlabelled


@jit_internal
def open_link(workspace: ParseWorkspace, rules: SyntaxRules, offset: int) -> int:
    """Open the link whose marker is at `offset`, and return the start of its visible text."""
    state, text = workspace.state[0], workspace.expanded_text
    start = offset + 2
    end: int = workspace.closing_offsets[offset] + 0
    pipe_offset = _find_pipe(text, start, end)
    while pipe_offset < end and text[pipe_offset] != m.PIPE and text[pipe_offset] != m.LINK:
        pipe_offset = _find_pipe(
            text,
            workspace.closing_offsets[pipe_offset] + 1
            if is_opening_marker(text[pipe_offset])
            else pipe_offset + 1,
            end,
        )
    if rules.has_semantic_links:
        start = _skip_property_names(text, start, pipe_offset)
    title_start = state.titles_end + 0
    target_type, title_end, has_section = parse_title(
        rules, text, start, pipe_offset, workspace.title_buffer, title_start
    )
    if target_type == v.FILE:
        open_hidden_span(workspace, _FILE)
        return pipe_offset
    is_pipe_trick_disabled = (
        pipe_offset + 1 == end and state.region >= m.CAPTION and target_type != v.CATEGORY
    )
    if (
        target_type == v.INVALID
        or text[offset + 1] == m.ZERO_WIDTH
        or text[pipe_offset] == m.LINK
        or is_pipe_trick_disabled
    ):
        _push_frame(workspace, _LITERAL_BRACKETS)
        write_code_point(workspace, m.OPEN_SQUARE)
        write_code_point(workspace, m.OPEN_SQUARE)
        return start
    if target_type == v.CATEGORY and insert_page_hash(
        workspace,
        hash_keyword(rules.keywords, ENTITY, workspace.title_buffer, title_start, title_end),
    ):
        append_string(workspace.categories, workspace.title_buffer, title_start, title_end)
    if target_type == v.CATEGORY or target_type == v.LANGUAGE:
        return end + 2
    frame = _push_frame(workspace, _ARTICLE if target_type == v.ARTICLE else _LABEL_ONLY)
    state.titles_end = title_end
    if pipe_offset + 1 < end:
        return pipe_offset + 1
    frame.link_flag = True
    start, target_end = trim_range(text, start, pipe_offset)
    if pipe_offset < end:
        is_plain_article = target_type == v.ARTICLE and not has_section
        for i in range(
            _find_qualifier_start(text, start, target_end) if is_plain_article else pipe_offset, end
        ):
            text[i] = m.ZERO_WIDTH
    start += 1 if text[start] == m.COLON else 0
    return start


@jit_no_refcount
def _skip_property_names(text: Bytes, start: int, end: int) -> int:
    """Return the offset after the last "::" of Semantic MediaWiki's [[capital of::Germany]]."""
    value_start = start
    for offset in range(start, end - 2):
        if text[offset] < m.SPACE or text[offset] == m.OPEN_SQUARE or text[offset] == m.SLASH:
            break
        if offset > start and text[offset] == m.COLON and text[offset + 1] == m.COLON:
            value_start = offset + 2
    return value_start


@jit_no_refcount
def _find_qualifier_start(text: Bytes, start: int, end: int) -> int:
    """Apply the pipe trick: [[Paris, Texas|]] and [[Paris (band)|]] end after "Paris"."""
    delimiter = m.OPEN_PAREN if text[end - 1] == m.CLOSE_PAREN else m.COMMA
    for offset in range(start + 1, end):
        if text[offset] == delimiter:
            return trim_range(text, start, offset)[1]
    return end


@jit_no_refcount
def close_frame(workspace: ParseWorkspace, rules: SyntaxRules, offset: int) -> int:
    """Close the link or hidden span that ends at `offset`, and return the next offset."""
    state = workspace.state[0]
    state.depth -= 1
    frame = workspace.frames[state.depth]
    offset += 1 + (frame.frame_type >= _FILE)
    if frame.frame_type <= _FILE:
        if frame.frame_type == m.DESCRIPTION and workspace.descriptions.row_count[0] == state.row:
            start, end = trim_range(workspace.text.data, frame.start + 0, state.text_end + 0)
            append_string(workspace.descriptions, workspace.text.data, start, end)
        state.text_end, state.region, state.lower_bound = (
            frame.start,
            frame.region,
            frame.lower_bound,
        )
        return skip_omission(workspace, offset)
    if frame.frame_type == _LITERAL_BRACKETS:
        write_code_point(workspace, m.CLOSE_SQUARE)
        write_code_point(workspace, m.CLOSE_SQUARE)
    elif frame.frame_type != _LABEL_ONLY:
        end = offset
        while True:
            code_point, next_offset = read_character(workspace.expanded_text, end)
            if (
                code_point >= CASE_TABLE_SIZE
                or code_point <= m.SPACE
                or not rules.is_link_trail[code_point]
            ):
                break
            end = next_offset
        write_text(workspace, workspace.expanded_text, offset, end)
        offset = end
        _record_link(workspace, rules, frame)
    state.titles_end, state.lower_bound = frame.title_start, state.text_end
    return offset


@jit_no_refcount
def _record_link(workspace: ParseWorkspace, rules: SyntaxRules, frame: Frame) -> None:
    state, output_buffer = workspace.state[0], workspace.text.data
    start, end = trim_range(output_buffer, frame.start + 0, state.text_end + 0)
    while rules.has_link_prefix and frame.lower_bound < start < end:
        previous_offset = start - 1
        while output_buffer[previous_offset] & 0xC0 == 0x80:
            previous_offset -= 1
        code_point, _ = read_character(output_buffer, previous_offset)
        if code_point >= CASE_TABLE_SIZE or not rules.is_link_trail[code_point]:
            break
        start = previous_offset
    link = workspace.links[workspace.targets.row_count[0]]
    link.row, link.region = state.row, state.region
    link.start, link.end = start, end
    append_string(
        workspace.targets, workspace.title_buffer, frame.title_start + 0, state.titles_end + 0
    )
    if start < end:
        append_string(workspace.anchors, output_buffer, start, end)
    else:
        # The label consisted only of templates, so the target serves as the anchor.
        append_string(
            workspace.anchors, workspace.title_buffer, frame.title_start + 0, state.titles_end + 0
        )
        link.region = max(state.region, m.TEMPLATE)
    if link.region >= m.TABLE:
        link.start = link.end = -1
    elif link.region == m.ITEM and not state.has_item_link:
        link.region, state.has_item_link = m.ITEM_HEAD, True
