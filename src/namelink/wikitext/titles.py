"""Normalisation of link targets by MediaWiki's rules."""

from namelink.jit import jit_no_refcount
from namelink.jit.scan import copy_bytes
from namelink.jit.types import Bytes
from namelink.jit.utf8 import get_sequence_length, read_character, write_character
from namelink.wikitext import markers as m
from namelink.wikitext import vocabulary as v
from namelink.wikitext.escapes import decode_percent_escape, decode_reference
from namelink.wikitext.keywords import CASE_TABLE_SIZE, EXTENSION, PREFIX, look_up_keyword
from namelink.wikitext.rules import SyntaxRules

_MAX_TITLE_BYTES = 255


@jit_no_refcount
def _is_space(code_point: int) -> bool:
    if code_point < 0x1680:
        return code_point == m.SPACE or code_point == m.UNDERSCORE or code_point == 0xA0
    return 0x2000 <= code_point <= 0x200A or code_point in (
        0x1680,
        0x180E,
        0x2028,
        0x2029,
        0x202F,
        0x205F,
        0x3000,
    )


@jit_no_refcount
def _is_forbidden(code_point: int) -> bool:
    if code_point < m.OPEN_SQUARE:
        return code_point < m.SPACE or code_point == m.LESS_THAN or code_point == m.GREATER_THAN
    return (
        code_point == m.OPEN_SQUARE
        or code_point == m.CLOSE_SQUARE
        or (123 <= code_point <= 127 and code_point != 126)
    )


@jit_no_refcount
def _decode_title(
    rules: SyntaxRules, text: Bytes, offset: int, end: int, output_buffer: Bytes, output_start: int
) -> tuple[int, int, bool]:
    """Write the decoded title up to any "#".

    Return its provisional target type, its end in `output_buffer`, and whether a section follows.
    """
    output_end, target_type, has_section = output_start, v.ARTICLE, False
    while offset < end:
        code_point, second_code_point = text[offset] + 0, 0
        if code_point == m.AMPERSAND:
            code_point, second_code_point, offset = decode_reference(rules, text, offset)
        elif code_point == m.PERCENT:
            code_point, offset = decode_percent_escape(text, offset)
        elif code_point < m.SPACE:
            target_type = v.INVALID if code_point == m.NEWLINE else v.UNKNOWN
            break
        else:
            code_point, offset = read_character(text, offset)
        if code_point == m.HASH:
            has_section = True
            break
        if _is_space(code_point):
            if output_end > output_start and output_buffer[output_end - 1] != m.SPACE:
                output_end = write_character(output_buffer, output_end, m.SPACE)
        elif _is_forbidden(code_point):
            return v.INVALID, output_end, False
        elif not (0x200E <= code_point <= 0x200F or 0x202A <= code_point <= 0x202E):
            output_end = write_character(output_buffer, output_end, code_point)
            if second_code_point:
                output_end = write_character(output_buffer, output_end, second_code_point)
    return (
        target_type,
        output_end - (output_end > output_start and output_buffer[output_end - 1] == m.SPACE),
        has_section,
    )


@jit_no_refcount
def _skip_colon(title: Bytes, colon_offset: int, end: int) -> int:
    return colon_offset + 1 + (colon_offset + 1 < end and title[colon_offset + 1] == m.SPACE)


@jit_no_refcount
def _has_file_extension(rules: SyntaxRules, title: Bytes, start: int, end: int) -> bool:
    for dot_offset in range(max(start, end - 5), end):
        if title[dot_offset] == m.DOT and look_up_keyword(
            rules.keywords, EXTENSION, title, dot_offset + 1, end
        ):
            return True
    return False


@jit_no_refcount
def parse_title(
    rules: SyntaxRules, text: Bytes, offset: int, end: int, output_buffer: Bytes, output_start: int
) -> tuple[int, int, bool]:
    """Write the normalised title in `text[offset:end]`, without a category prefix.

    Return its target type, its end in `output_buffer`, and whether it has a section.
    """
    decoded_type, output_end, has_section = _decode_title(
        rules, text, offset, end, output_buffer, output_start
    )
    if decoded_type == v.INVALID:
        return v.INVALID, output_start, False
    is_forced_link = output_end > output_start and output_buffer[output_start] == m.COLON
    name_start = (
        _skip_colon(output_buffer, output_start, output_end) if is_forced_link else output_start
    )
    target_type = v.LOCAL_INTERWIKI
    while target_type == v.LOCAL_INTERWIKI:
        colon_offset = name_start
        while colon_offset < output_end and output_buffer[colon_offset] != m.COLON:
            colon_offset += 1
        target_type = (
            look_up_keyword(rules.keywords, PREFIX, output_buffer, name_start, colon_offset)
            if colon_offset < output_end
            else 0
        )
        if target_type:
            is_forced_link = is_forced_link or target_type == v.LOCAL_INTERWIKI
            name_start = _skip_colon(output_buffer, colon_offset, output_end)
        elif colon_offset < output_end and _has_file_extension(
            rules, output_buffer, colon_offset, output_end
        ):
            target_type = v.FILE  # a namespace alias that the dump does not list
    if target_type == v.NON_ARTICLE or (target_type and is_forced_link):
        return v.NON_ARTICLE, output_start, False
    if target_type == v.FILE or target_type == v.LANGUAGE:
        return target_type, output_start, False
    if decoded_type == v.UNKNOWN:
        return v.LANGUAGE if target_type else v.UNKNOWN, output_start, False
    if name_start == output_end:
        return v.NON_ARTICLE if has_section or is_forced_link else v.INVALID, output_start, False
    if output_end - name_start > _MAX_TITLE_BYTES or output_buffer[name_start] == m.COLON:
        return v.INVALID, output_start, False
    code_point, _ = read_character(output_buffer, name_start)
    code_point = (
        rules.first_letter_table[code_point] if code_point < CASE_TABLE_SIZE else code_point
    )
    # The capital's UTF-8 length may differ from that of the original letter.
    remainder_start = (
        output_start + 1 + (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000)
    )
    output_end = copy_bytes(
        output_buffer,
        remainder_start,
        output_buffer,
        name_start + get_sequence_length(output_buffer[name_start]),
        output_end,
    )
    write_character(output_buffer, output_start, code_point)
    return target_type or v.ARTICLE, output_end, has_section
