"""Detection of HTML tags, character references and ANSI escape codes in plain text."""

import numpy as np

from namelink.jit import jit_no_refcount
from namelink.jit.hashing import HASH_BASE, extend_hash, find_value
from namelink.jit.types import CodePoints
from namelink.text.alphabet import Alphabet, compute_word_key

_MAX_REFERENCE_LENGTH = 32
_ESCAPE = 0x1B
_INLINE_TAG_KEYS = np.array(
    [
        compute_word_key(tag)
        for tag in "a abbr b cite code em font i mark q s small span strong sub sup u wbr".split()  # noqa: SIM905
    ]
)


@jit_no_refcount
def decode_character_reference(
    alphabet: Alphabet, text: CodePoints, start: int, end: int
) -> tuple[int, int]:
    """Return the code point and the end offset of the character reference at `start`."""
    is_numeric = start + 2 < end and text[start + 1] == ord("#")
    radix = 16 if is_numeric and text[start + 2] | 32 == ord("x") else 10
    name_start = start + 1 + is_numeric + (radix == 16)
    value = 0
    for offset in range(name_start, min(end, name_start + _MAX_REFERENCE_LENGTH)):
        code_point = int(text[offset])
        if code_point == ord(";"):
            value = value if is_numeric else find_value(alphabet.references, value)
            if 0x80 <= value < 0xA0 and is_numeric:
                # Browsers decode these as Windows-1252; the common ones are quotes and dashes.
                value = ord("'") if value in (0x91, 0x92) else ord("—")
            if 0 < value < 0x110000:
                return value, offset + 1
            break
        if not is_numeric:
            value = extend_hash(value, HASH_BASE, code_point)
            continue
        digit = (
            code_point - ord("0") if code_point <= ord("9") else (code_point | 32) - ord("a") + 10
        )
        if not 0 <= digit < radix or value > 0x110000:
            break
        value = value * radix + digit
    return ord("&"), start + 1


@jit_no_refcount
def parse_tag(text: CodePoints, start: int, end: int) -> tuple[int, bool]:
    """Return the end of the tag at `start` (`start` if none), and whether it is block-level."""
    is_closing_tag = start + 1 < end and text[start + 1] == ord("/")
    name_start = offset = start + 1 + is_closing_tag
    name_key, has_capitals = 0, False
    while offset < end and (
        ord("a") <= text[offset] | 32 <= ord("z")
        or (offset > name_start and 48 <= text[offset] <= 57)
    ):
        name_key = extend_hash(name_key, HASH_BASE, text[offset] | 32)
        has_capitals |= ord("A") <= text[offset] <= ord("Z")
        offset += 1
    name_end = offset
    has_attributes = has_content = False
    while offset < end and text[offset] != ord(">") and text[offset] != ord("<"):
        has_attributes |= text[offset] == ord("=")
        has_content |= text[offset] != ord(" ") and text[offset] != ord("/")
        offset += 1
    if name_end == name_start or offset == end or text[offset] != ord(">"):
        return start, False
    # Angle brackets also occur around names and as comparison operators.
    is_quoted_name = has_capitals and name_end - name_start > 2 and not is_closing_tag
    if (has_content and text[name_end] > ord(" ")) or (
        (has_content or is_quoted_name) and not has_attributes
    ):
        return start, False
    is_block_tag = True
    for inline_key in _INLINE_TAG_KEYS:
        is_block_tag &= name_key != inline_key
    return offset + 1, is_block_tag


@jit_no_refcount
def find_colour_code_end(text: CodePoints, start: int, end: int) -> int:
    """Return the end of an ANSI code such as ESC[1;32m at `start`, or `start` if none."""
    if text[start] != _ESCAPE or start + 2 >= end or text[start + 1] != ord("["):
        return start
    offset = start + 2
    while offset + 1 < end and ord("0") <= text[offset] <= ord(";"):
        offset += 1
    return offset + 1 if text[offset] == ord("m") or text[offset] == ord("K") else start
