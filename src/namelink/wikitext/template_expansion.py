"""The second pass: replaces each template with its text, or with a hidden span of its links."""

from namelink.jit import jit_no_refcount
from namelink.jit.scan import copy_bytes, make_byte_finder
from namelink.jit.string_columns import append_string
from namelink.jit.types import Bytes
from namelink.jit.utf8 import read_character, write_character
from namelink.wikitext import markers as m
from namelink.wikitext import patterns as p
from namelink.wikitext.keywords import (
    CASE_TABLE_SIZE,
    COUNTRY_CODE,
    TEMPLATE_NAME,
    TEMPLATE_SUFFIX,
    hash_keyword,
    look_up_keyword,
)
from namelink.wikitext.rules import SyntaxRules
from namelink.wikitext.template_arguments import (
    LITERAL,
    MARKER,
    SOURCE,
    can_contain_link,
    push_frame,
    push_hidden_span,
    push_pattern,
    split_arguments,
)
from namelink.wikitext.text_output import trim_range
from namelink.wikitext.workspace import EXPANSION_RESERVE_BYTES, ParseWorkspace, insert_page_hash

_MAX_NAME_BYTES, _MAX_COUNTRY_CODE_BYTES = 255, 4
_MAX_STACK_DEPTH = 2000  # frames; MediaWiki itself stops at 100 nested templates
_TEMPLATE_PREFIX = tuple(b"template:")
_LETTER_T = ord("t")

_find_marker = make_byte_finder("")


@jit_no_refcount
def expand_templates(
    workspace: ParseWorkspace, rules: SyntaxRules, text_length: int, title: Bytes
) -> int:
    """Expand `preprocessed_text` into `expanded_text`, and return the output length."""
    text, output_buffer = workspace.preprocessed_text, workspace.expanded_text
    growth_budget = (
        text_length + EXPANSION_RESERVE_BYTES - 1
    )  # for patterns whose output exceeds the call's length
    output_offset = outermost_end = 0
    depth = push_frame(workspace, 0, SOURCE, 0, text_length)
    while depth:
        depth -= 1
        frame = workspace.frames[depth]
        frame_type, offset, end = frame.frame_type, frame.start + 0, frame.end + 0
        if frame_type == MARKER:
            output_buffer[output_offset] = offset
            output_offset += 1
            continue
        if frame_type != SOURCE:
            output_offset = copy_bytes(
                output_buffer,
                output_offset,
                rules.literals if frame_type == LITERAL else title,
                offset,
                end,
            )
            continue
        marker_offset = _find_marker(text, offset, end)
        while (
            marker_offset < end
            and text[marker_offset] != m.TEMPLATE_CALL
            and not m.TABLE <= text[marker_offset] <= m.FOOTNOTE
        ):
            marker_offset = _find_marker(text, marker_offset + 1, end)
        output_offset = copy_bytes(output_buffer, output_offset, text, offset, marker_offset)
        if marker_offset == end:
            continue
        closing_offset = workspace.closing_offsets[marker_offset] + 0
        depth = push_frame(workspace, depth, SOURCE, closing_offset + 1, end)
        is_outermost = marker_offset >= outermost_end
        region, start, body_end = text[marker_offset] + 0, marker_offset + 1, closing_offset
        if region == m.TEMPLATE_CALL:
            template_action, start, body_end = _identify_template(
                workspace, rules, marker_offset, closing_offset, is_outermost
            )
            if template_action < 0:
                # MediaWiki renders the braces literally if the template name is invalid.
                output_buffer[output_offset] = m.OPEN_CURLY
                output_offset += 1
                depth = push_frame(workspace, depth, SOURCE, marker_offset + 1, closing_offset + 1)
                continue
            region = m.FOOTNOTE if template_action == p.FOOTNOTE else m.TEMPLATE
            if template_action == p.COORDINATES:
                _record_coordinates(workspace, rules, start, body_end)
            elif template_action >= p.FIRST_STEP and depth < _MAX_STACK_DEPTH:
                split_arguments(workspace, rules, start, body_end)
                new_depth, pushed_bytes = push_pattern(
                    workspace, rules, template_action - p.FIRST_STEP, depth, len(title)
                )
                growth_bytes = max(pushed_bytes - (closing_offset - marker_offset), 0)
                if new_depth >= 0 and growth_bytes <= growth_budget:
                    depth, growth_budget = new_depth, growth_budget - growth_bytes
                    outermost_end = max(outermost_end, closing_offset)
                    continue
        outermost_end = max(outermost_end, closing_offset)
        if can_contain_link(text, start, body_end):
            depth = push_hidden_span(workspace, depth, region, start, body_end)
        else:
            output_buffer[output_offset] = m.OMISSION
            output_offset += 1
    output_buffer[output_offset] = m.END
    return output_offset


@jit_no_refcount
def _identify_template(
    workspace: ParseWorkspace,
    rules: SyntaxRules,
    opening_offset: int,
    closing_offset: int,
    is_outermost: bool,
) -> tuple[int, int, int]:
    """Record a template's name. Return its action (-1 if invalid) and its argument range."""
    text = workspace.preprocessed_text
    is_parameter = text[opening_offset + 2] == m.OPEN_CURLY
    start, body_end = opening_offset + 2 + is_parameter, closing_offset - 1 - is_parameter
    start, _ = trim_range(text, start, body_end)
    has_prefix = start + len(_TEMPLATE_PREFIX) < body_end
    for i in range(len(_TEMPLATE_PREFIX)):
        has_prefix = has_prefix and text[start + i] | 32 == _TEMPLATE_PREFIX[i]
    start += len(_TEMPLATE_PREFIX) * has_prefix
    separator_offset = start
    while (
        separator_offset < body_end
        and text[separator_offset] != m.PIPE
        and text[separator_offset] != m.COLON
    ):
        if text[separator_offset] < m.SPACE and text[separator_offset] != m.NEWLINE:
            return 0, separator_offset, body_end  # the name is computed by nested markup
        separator_offset += 1
    start, end = trim_range(text, start, separator_offset)
    first_dash_end = last_space = 0
    for offset in range(start, end):
        byte = text[offset]
        if byte == m.NEWLINE or byte == m.OPEN_SQUARE or byte == m.CLOSE_SQUARE:
            return -1, 0, 0
        if byte == m.DASH and not first_dash_end:
            first_dash_end = offset + 1
        elif byte == m.SPACE or byte == m.UNDERSCORE:
            last_space = offset
    arguments_start = min(separator_offset + 1, body_end)
    if is_parameter:
        return p.FIRST_STEP, arguments_start, body_end
    if text[separator_offset] == m.COLON:
        return (
            look_up_keyword(rules.keywords, TEMPLATE_NAME, text, start, separator_offset + 1),
            arguments_start,
            body_end,
        )
    if end - start > _MAX_NAME_BYTES:
        return -1, 0, 0
    template_action = look_up_keyword(rules.keywords, TEMPLATE_NAME, text, start, end)
    if not template_action and end - start <= _MAX_COUNTRY_CODE_BYTES:
        # {{USA}} is short for {{flagcountry|USA}}, so the name is its first argument.
        template_action = look_up_keyword(rules.keywords, COUNTRY_CODE, text, start, end)
        arguments_start = start if template_action else arguments_start
    if not template_action and first_dash_end:
        template_action = look_up_keyword(
            rules.keywords, TEMPLATE_NAME, text, start, first_dash_end
        )
    if not template_action and last_space:
        template_action = look_up_keyword(rules.keywords, TEMPLATE_SUFFIX, text, last_space, end)
    if template_action == p.DISAMBIGUATION:
        workspace.pages[workspace.state[0].row].is_disambiguation = True
    if (
        is_outermost
        and start < end
        and insert_page_hash(
            workspace, hash_keyword(rules.keywords, TEMPLATE_NAME, text, start, end)
        )
    ):
        _record_template_name(workspace, rules, start, end)
    return template_action, arguments_start, body_end


@jit_no_refcount
def _record_coordinates(
    workspace: ParseWorkspace, rules: SyntaxRules, start: int, end: int
) -> None:
    """Record the arguments of the first {{coord}} that locates the page's subject."""
    if workspace.coordinates.row_count[0] > workspace.state[0].row:
        return
    split_arguments(workspace, rules, start, end)
    for offset in range(
        workspace.arguments[p.DISPLAY_SLOT, 0], workspace.arguments[p.DISPLAY_SLOT, 1]
    ):
        if (
            workspace.preprocessed_text[offset] | 32 == _LETTER_T
        ):  # "title" or "it", but not "inline"
            append_string(workspace.coordinates, workspace.preprocessed_text, start, end)
            return


@jit_no_refcount
def _record_template_name(
    workspace: ParseWorkspace, rules: SyntaxRules, offset: int, end: int
) -> None:
    name_buffer, name_length = workspace.title_buffer, 0
    while offset < end:
        code_point, offset = read_character(workspace.preprocessed_text, offset)
        if code_point != m.SPACE and code_point != m.UNDERSCORE:
            name_length = write_character(
                name_buffer,
                name_length,
                rules.keywords.lower_case_table[code_point]
                if code_point < CASE_TABLE_SIZE
                else code_point,
            )
        elif name_length and name_buffer[name_length - 1] != m.SPACE:
            name_length = write_character(name_buffer, name_length, m.SPACE)
    append_string(workspace.templates, name_buffer, 0, name_length)
