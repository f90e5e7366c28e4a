"""Decoding of HTML character references and percent-encoding."""

from namelink.jit import jit_no_refcount
from namelink.jit.types import Bytes
from namelink.jit.utf8 import (
    get_digit_value,
    get_sequence_length,
    is_xml_character,
    read_numeric_reference,
)
from namelink.wikitext import markers as m
from namelink.wikitext.keywords import ENTITY, look_up_keyword
from namelink.wikitext.rules import SyntaxRules


@jit_no_refcount
def decode_reference(rules: SyntaxRules, text: Bytes, offset: int) -> tuple[int, int, int]:
    """Decode the reference at `offset`. Return its code point, a second or 0, and its end."""
    code_point, end = read_numeric_reference(text, offset)
    if code_point >= 0:
        return code_point, 0, end
    end = offset + 1
    while get_digit_value(text[end]) < 36:
        end += 1
    packed_code_points = (
        look_up_keyword(rules.keywords, ENTITY, text, offset + 1, end)
        if text[end] == m.SEMICOLON
        else 0
    )
    if not packed_code_points:
        return m.AMPERSAND, 0, offset + 1
    return packed_code_points & 0xFFFFFFFF, packed_code_points >> 32, end + 1


@jit_no_refcount
def _decode_percent_byte(text: Bytes, offset: int) -> int:
    if (
        text[offset] != m.PERCENT
        or get_digit_value(text[offset + 1]) > 15
        or get_digit_value(text[offset + 2]) > 15
    ):
        return -1
    return get_digit_value(text[offset + 1]) * 16 + get_digit_value(text[offset + 2])


@jit_no_refcount
def decode_percent_escape(text: Bytes, offset: int) -> tuple[int, int]:
    """Decode the percent-encoded character at `offset`. Return its code point and its end."""
    code_point = _decode_percent_byte(text, offset)
    byte_count = get_sequence_length(code_point)
    is_valid = 0 <= code_point < 0x80 or 0xC2 <= code_point < 0xF8
    if byte_count > 1:
        code_point &= 0x7F >> byte_count
    for i in range(1, byte_count):
        byte = _decode_percent_byte(text, offset + 3 * i) if is_valid else -1
        is_valid = 0x80 <= byte < 0xC0
        code_point = code_point << 6 | byte & 0x3F
    return (
        (code_point, offset + 3 * byte_count)
        if is_valid and is_xml_character(code_point)
        else (m.PERCENT, offset + 1)
    )
