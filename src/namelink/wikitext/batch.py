"""The kernel that runs the parser's passes over a batch of pages."""

import numpy as np
from numpy.typing import NDArray

from namelink.jit import jit_no_refcount, kernel
from namelink.jit.scan import copy_bytes
from namelink.jit.string_columns import Strings, append_string, finish_row, has_capacity
from namelink.jit.types import Bytes
from namelink.jit.utf8 import count_characters, read_character
from namelink.wikitext import markers as m
from namelink.wikitext import vocabulary as v
from namelink.wikitext.bracket_matching import match_brackets
from namelink.wikitext.keywords import REDIRECT, look_up_keyword
from namelink.wikitext.preprocessor import preprocess_page
from namelink.wikitext.renderer import render_page
from namelink.wikitext.rules import SyntaxRules
from namelink.wikitext.template_expansion import expand_templates
from namelink.wikitext.text_output import trim_range
from namelink.wikitext.titles import parse_title
from namelink.wikitext.workspace import EXPANSION_RESERVE_BYTES, ParseWorkspace

_FULLWIDTH_HASH = ord("＃")
_MAX_KEYWORD_BYTES = 80


@kernel
def parse_batch(
    workspace: ParseWorkspace,
    rules: SyntaxRules,
    titles: Strings,
    texts: Strings,
    is_declared_redirect: NDArray[np.bool_],
    declared_targets: Strings,
) -> bool:
    """Fill the result columns of `workspace`. Return False if their capacity is too small."""
    state = workspace.state[0]
    for row in range(len(workspace.pages)):
        page = workspace.pages[row]
        text_length = copy_bytes(
            workspace.expanded_text, 0, texts.data, texts.offsets[row], texts.offsets[row + 1]
        )
        workspace.expanded_text[text_length] = m.END
        if not _has_capacity(workspace, 2 * text_length + EXPANSION_RESERVE_BYTES):
            return False
        state.row, state.page_start = row, state.text_end
        page.lead_start = page.lead_end = state.text_end
        first_link = workspace.targets.row_count[0]

        text_length = preprocess_page(workspace, rules, workspace.expanded_text, text_length)
        page.is_redirect = _record_redirect(
            workspace, rules, text_length, is_declared_redirect[row], declared_targets
        )
        text_length = expand_templates(
            workspace,
            rules,
            text_length,
            titles.data[titles.offsets[row] : titles.offsets[row + 1]],
        )
        match_brackets(workspace, rules, text_length)
        render_page(workspace, rules, text_length)

        if page.is_redirect:
            page.lead_start = page.lead_end = state.text_end = state.page_start
            workspace.targets.row_count[0] = workspace.anchors.row_count[0] = first_link
        for optional_column in (workspace.descriptions, workspace.coordinates):
            if optional_column.row_count[0] == row:
                append_string(optional_column, workspace.title_buffer, 0, 0)
        finish_row(workspace.text, state.text_end + 0)
        page.categories_end, page.templates_end = (
            workspace.categories.row_count[0],
            workspace.templates.row_count[0],
        )
        _convert_offsets_to_code_points(workspace, first_link)
    return True


@jit_no_refcount
def _has_capacity(workspace: ParseWorkspace, expanded_length: int) -> bool:
    # Decoding a character reference or changing case can make the output longer than its source.
    byte_count, row_count = 2 * expanded_length, expanded_length // 4
    for column in (workspace.categories, workspace.templates, workspace.targets, workspace.anchors):
        if not has_capacity(column, byte_count, row_count):
            return False
    for column in (
        workspace.text,
        workspace.redirects,
        workspace.descriptions,
        workspace.coordinates,
    ):
        if not has_capacity(column, byte_count, 1):
            return False
    return True


@jit_no_refcount
def _find_redirect_target(
    rules: SyntaxRules, text: Bytes, text_length: int, is_declared_redirect: bool
) -> int:
    """Return the offset of the link target that follows a redirect keyword, or -1."""
    start, _ = trim_range(text, 0, text_length)
    code_point, next_offset = read_character(text, start)
    if code_point == m.HASH or code_point == _FULLWIDTH_HASH:
        start = next_offset
    elif not is_declared_redirect:
        return -1
    for bracket_offset in range(start, min(text_length, start + _MAX_KEYWORD_BYTES)):
        if text[bracket_offset] == m.OPEN_SQUARE and text[bracket_offset + 1] == m.OPEN_SQUARE:
            _, end = trim_range(text, start, bracket_offset)
            end -= end > start and text[end - 1] == m.COLON
            return (
                bracket_offset + 2
                if is_declared_redirect
                or look_up_keyword(rules.keywords, REDIRECT, text, start, end)
                else -1
            )
    return -1


@jit_no_refcount
def _record_redirect(
    workspace: ParseWorkspace,
    rules: SyntaxRules,
    text_length: int,
    is_declared_redirect: bool,
    declared_targets: Strings,
) -> bool:
    """Append the page's redirect target, and return whether the page is a redirect.

    It is one if the dump declares it or if its text starts with a known redirect keyword.
    """
    text = workspace.preprocessed_text
    target_type, title_end = v.INVALID, 0
    start = end = _find_redirect_target(rules, text, text_length, is_declared_redirect)
    if start >= 0:
        while end < text_length and text[end] != m.PIPE and text[end] != m.CLOSE_SQUARE:
            end += 1
        target_type, title_end, _ = parse_title(rules, text, start, end, workspace.title_buffer, 0)
    row = workspace.state[0].row
    target_length = declared_targets.offsets[row + 1] - declared_targets.offsets[row]
    if 0 < target_length < EXPANSION_RESERVE_BYTES:
        # The target that the dump declares takes precedence over the parsed one.
        target_start = declared_targets.offsets[row] + 0
        workspace.expanded_text[
            copy_bytes(
                workspace.expanded_text,
                0,
                declared_targets.data,
                target_start,
                target_start + target_length,
            )
        ] = m.END
        target_type, title_end, _ = parse_title(
            rules, workspace.expanded_text, 0, target_length, workspace.title_buffer, 0
        )
    append_string(
        workspace.redirects, workspace.title_buffer, 0, title_end if target_type == v.ARTICLE else 0
    )
    return is_declared_redirect or (target_type != v.INVALID and end < text_length)


@jit_no_refcount
def _convert_offsets_to_code_points(workspace: ParseWorkspace, first_link: int) -> None:
    """Convert the byte offsets of the page's lead and links to code point offsets."""
    state, text = workspace.state[0], workspace.text.data
    page = workspace.pages[state.row]
    byte_offset = state.page_start + 0
    lead_length = count_characters(text, page.lead_start + 0, page.lead_end + 0)
    page.lead_start = count_characters(text, byte_offset, page.lead_start + 0)
    page.lead_end = page.lead_start + lead_length
    char_offset = 0
    for i in range(first_link, workspace.targets.row_count[0]):
        link = workspace.links[i]
        if link.start >= 0:
            start, end = link.start + 0, link.end + 0
            link.start = char_offset + count_characters(text, byte_offset, start)
            link.end = char_offset = link.start + count_characters(text, start, end)
            byte_offset = end
