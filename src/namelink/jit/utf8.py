"""UTF-8 decoding and encoding of single characters in kernels."""

from namelink.jit.kernels import jit_no_refcount
from namelink.jit.types import Bytes

_ZERO, _NINE, _LOWER_A, _LOWER_Z, _LOWER_X, _HASH, _SEMICOLON = b"09azx#;"


@jit_no_refcount
def is_digit(byte: int) -> bool:
    return _ZERO <= byte <= _NINE


@jit_no_refcount
def is_letter(byte: int) -> bool:
    """Check whether `byte` is an ASCII letter."""
    return _LOWER_A <= (byte | 32) <= _LOWER_Z


@jit_no_refcount
def get_digit_value(byte: int) -> int:
    """Return the value of a digit in bases up to 36, or 36 for any other byte."""
    if is_digit(byte):
        return byte - _ZERO
    return (byte | 32) - _LOWER_A + 10 if is_letter(byte) else 36


@jit_no_refcount
def is_xml_character(code_point: int) -> bool:
    """Check whether `code_point` is allowed in XML and wikitext."""
    if code_point < 32:
        return code_point == 9 or code_point == 10 or code_point == 13
    return code_point < 0xD800 or 0xE000 <= code_point < 0xFFFE or 0x10000 <= code_point <= 0x10FFFF


@jit_no_refcount
def get_sequence_length(lead_byte: int) -> int:
    return 1 + (lead_byte >= 0xC0) + (lead_byte >= 0xE0) + (lead_byte >= 0xF0)


@jit_no_refcount
def read_character(text: Bytes, offset: int) -> tuple[int, int]:
    """Decode valid UTF-8 at `offset`, and return the code point and its end offset."""
    code_point = text[offset] + 0
    if code_point < 0x80:
        return code_point, offset + 1
    byte_count = get_sequence_length(code_point)
    code_point &= 0x7F >> byte_count
    for i in range(1, byte_count):
        code_point = code_point << 6 | text[offset + i] & 0x3F
    return code_point, offset + byte_count


@jit_no_refcount
def write_character(text: Bytes, offset: int, code_point: int) -> int:
    """Encode `code_point` at `offset`, and return the end offset."""
    if code_point < 0x80:
        text[offset] = code_point
        return offset + 1
    byte_count = 2 + (code_point >= 0x800) + (code_point >= 0x10000)
    for i in range(byte_count - 1, 0, -1):
        text[offset + i] = 0x80 | code_point & 0x3F
        code_point >>= 6
    text[offset] = (0xF00 >> byte_count | code_point) & 0xFF
    return offset + byte_count


@jit_no_refcount
def read_numeric_reference(text: Bytes, offset: int) -> tuple[int, int]:
    """Parse `&#233;` or `&#xE9;` at `offset`, and return the code point and end offset.

    The code point is -1 if there is no valid reference.
    """
    if text[offset + 1] != _HASH:
        return -1, offset
    base = 16 if text[offset + 2] | 32 == _LOWER_X else 10
    end = offset + 2 + (base == 16)
    code_point = 0
    while get_digit_value(text[end]) < base and code_point <= 0x10FFFF:
        code_point = code_point * base + get_digit_value(text[end])
        end += 1
    if text[end] != _SEMICOLON or not is_xml_character(code_point):
        return -1, offset
    return code_point, end + 1


@jit_no_refcount
def count_characters(text: Bytes, start: int, end: int) -> int:
    character_count = 0
    text_slice = text[start:end]
    for i in range(len(text_slice)):
        character_count += text_slice[i] & 0xC0 != 0x80
    return character_count
