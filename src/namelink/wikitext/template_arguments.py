"""Template argument parsing, and the stack of byte ranges that replace a template call."""

from namelink.jit import jit_no_refcount
from namelink.jit.scan import make_byte_finder
from namelink.jit.types import Bytes
from namelink.jit.utf8 import is_digit
from namelink.wikitext import markers as m
from namelink.wikitext import patterns as p
from namelink.wikitext.keywords import ARGUMENT, COUNTRY, VALUE, look_up_keyword
from namelink.wikitext.rules import SyntaxRules
from namelink.wikitext.text_output import trim_range
from namelink.wikitext.workspace import ParseWorkspace

# Frame types on the stack of pending output: a range of the page source, of a pattern literal or of
# the page title, or one marker byte.
SOURCE, LITERAL, TITLE, MARKER = range(4)

_find_link = make_byte_finder("[")
_find_separator = make_byte_finder("|=[]")


@jit_no_refcount
def push_frame(workspace: ParseWorkspace, depth: int, frame_type: int, start: int, end: int) -> int:
    """Push a frame at `depth` and return the new stack depth."""
    frame = workspace.frames[depth]
    frame.frame_type, frame.start, frame.end = frame_type, start, end
    return depth + 1


@jit_no_refcount
def can_contain_link(text: Bytes, offset: int, end: int) -> bool:
    """Return whether `text[offset:end]` holds "[[", a template call or a hidden span."""
    while True:
        offset = _find_link(text, offset, end)
        if offset == end:
            return False
        byte = text[offset]
        if byte == m.TEMPLATE_CALL or m.TABLE <= byte <= m.FOOTNOTE:
            return True
        if byte == m.OPEN_SQUARE and text[offset + 1] == byte:
            return True
        offset += 1


@jit_no_refcount
def split_arguments(workspace: ParseWorkspace, rules: SyntaxRules, offset: int, end: int) -> None:
    """Store the range of each template argument in its slot of `workspace.arguments`."""
    text = workspace.preprocessed_text
    for slot in range(len(workspace.arguments)):
        workspace.arguments[slot, 0] = workspace.arguments[slot, 1] = 0
    start, argument_number, link_depth, slot = offset, 0, 0, -1
    next_spare_slot = p.NAMED_SLOTS_END  # for arguments that no pattern uses but that contain links
    while True:
        offset = _find_separator(text, offset, end)
        byte = text[offset]
        if offset == end or (byte == m.PIPE and not link_depth):
            if slot < 0:
                argument_number += 1
                slot = argument_number if argument_number < p.POSITIONAL_SLOTS_END else 0
            if (
                not slot
                and next_spare_slot < len(workspace.arguments)
                and can_contain_link(text, start, offset)
            ):
                slot, next_spare_slot = next_spare_slot, next_spare_slot + 1
            workspace.arguments[slot, 0], workspace.arguments[slot, 1] = trim_range(
                text, start, offset
            )
            if offset == end:
                return
            start, slot = offset + 1, -1
        elif byte == m.EQUALS and slot < 0 and not link_depth:
            slot = (
                look_up_keyword(rules.keywords, ARGUMENT, text, start, offset)
                if offset - start < 32
                else 0
            )
            start = offset + 1
        elif byte == m.TEMPLATE_CALL or m.TABLE <= byte <= m.FOOTNOTE:
            offset = workspace.closing_offsets[offset]
        elif byte == text[offset + 1] and (byte == m.OPEN_SQUARE or byte == m.CLOSE_SQUARE):
            link_depth = link_depth + 1 if byte == m.OPEN_SQUARE else max(link_depth - 1, 0)
            offset += 1
        offset += 1


@jit_no_refcount
def _is_step_satisfied(workspace: ParseWorkspace, rules: SyntaxRules, step_index: int) -> bool:
    operation, slot = rules.steps[step_index, 0], rules.steps[step_index, 1]
    expected_value_id: int = rules.steps[step_index, 2]
    if operation < p.REQUIRED:
        return True
    start, end = workspace.arguments[slot, 0] + 0, workspace.arguments[slot, 1] + 0
    if start == end or (operation == p.NUMBER and not is_digit(workspace.preprocessed_text[start])):
        return False
    if not expected_value_id:
        return True
    return (
        end - start < 32
        and look_up_keyword(rules.keywords, VALUE, workspace.preprocessed_text, start, end)
        == expected_value_id
    )


@jit_no_refcount
def push_pattern(
    workspace: ParseWorkspace, rules: SyntaxRules, step_index: int, depth: int, title_length: int
) -> tuple[int, int]:
    """Push the frames of the first pattern that matches the arguments.

    Return the new stack depth, or -1 if no pattern matches, and the number of bytes pushed.
    """
    steps = rules.steps
    while steps[step_index, 0] != p.REJECT:
        first_step, is_match = step_index, True
        while steps[step_index, 0] != p.ACCEPT:
            is_match = is_match and _is_step_satisfied(workspace, rules, step_index)
            step_index += 1
        if is_match:
            depth, byte_count = _push_unused_arguments(
                workspace, rules, first_step, step_index, depth
            )
            for i in range(step_index - 1, first_step - 1, -1):
                frame_type, start, end = LITERAL, steps[i, 1] + 0, steps[i, 2] + 0
                if steps[i, 0] == p.EQUAL:
                    continue
                if steps[i, 0] == p.TITLE:
                    frame_type, end = TITLE, title_length
                elif steps[i, 0] != p.LITERAL:
                    frame_type, start, end = _resolve_argument(workspace, rules, steps[i, 0], start)
                depth = push_frame(workspace, depth, frame_type, start, end)
                byte_count += end - start
            return depth, byte_count
        step_index += 1
    return -1, 0


@jit_no_refcount
def _resolve_argument(
    workspace: ParseWorkspace, rules: SyntaxRules, operation: int, slot: int
) -> tuple[int, int, int]:
    """Return the frame for the argument in `slot`, or for the country whose code it is."""
    start, end = workspace.arguments[slot, 0] + 0, workspace.arguments[slot, 1] + 0
    if (operation == p.COUNTRY_TITLE or operation == p.COUNTRY_NAME) and end - start < 32:
        country_step = look_up_keyword(
            rules.keywords, COUNTRY, workspace.preprocessed_text, start, end
        )
        if country_step:
            literal_step = rules.steps[country_step + (operation == p.COUNTRY_NAME)]
            return LITERAL, literal_step[1] + 0, literal_step[2] + 0
    return SOURCE, start, end


@jit_no_refcount
def _push_unused_arguments(
    workspace: ParseWorkspace, rules: SyntaxRules, first_step: int, end_step: int, depth: int
) -> tuple[int, int]:
    """Push the arguments that the pattern omits as hidden spans, to preserve their links."""
    byte_count = 0
    for slot in range(len(workspace.arguments) - 1, 0, -1):
        start, end = workspace.arguments[slot, 0] + 0, workspace.arguments[slot, 1] + 0
        should_push = start < end and can_contain_link(workspace.preprocessed_text, start, end)
        for step_index in range(first_step, end_step if should_push else first_step):
            if (
                p.OPTIONAL <= rules.steps[step_index, 0] <= p.NUMBER
                and rules.steps[step_index, 1] == slot
            ):
                should_push = False
        if should_push:
            depth = push_hidden_span(workspace, depth, m.TEMPLATE, start, end)
            byte_count += end - start + 2
    return depth, byte_count


@jit_no_refcount
def push_hidden_span(
    workspace: ParseWorkspace, depth: int, region: int, start: int, end: int
) -> int:
    depth = push_frame(workspace, depth, MARKER, m.CLOSE, 0)
    return push_frame(
        workspace, push_frame(workspace, depth, SOURCE, start, end), MARKER, region, 0
    )
