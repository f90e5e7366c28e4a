"""Excel number formats that are digit masks: postcodes, telephone numbers and other identifiers.

An amount, a percentage or a measurement keeps its stored value, since its format may round it.
"""

import operator
import re
import unicodedata
from functools import lru_cache

_TOKEN_PATTERN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|.', re.DOTALL)
_CONDITION_PATTERN = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_PLACEHOLDERS = ("0", "#")
_NON_MASK_TOKEN_PATTERN = re.compile(r"[.,%?@A-Za-z]|\[\$[^-].*")

type _Mask = list[tuple[bool, str]]  # each item is (is_placeholder, text)


def apply_digit_mask(value: int, number_format: str) -> str:
    """Return `value` as `number_format` shows it if that is a digit mask, else its plain digits."""
    for condition, mask in _parse_sections(number_format):
        if condition and not _COMPARISONS[condition[1]](value, float(condition[2])):
            continue
        if not mask or (value <= 0 and ";" in number_format):  # these have their own sections
            break
        digits, text = str(abs(value)).lstrip("0"), ""
        first_placeholder_index = next(index for index, item in enumerate(mask) if item[0])
        for index, (is_placeholder, token) in reversed(list(enumerate(mask))):
            if is_placeholder:
                split_index = (
                    0 if index == first_placeholder_index else -1
                )  # the first takes all excess digits
                token, digits = digits[split_index:] or token.strip("#"), digits[:split_index]
            text = token + text
        return "-" * (value < 0) + text.strip()
    return str(value)


@lru_cache(maxsize=256)
def _parse_sections(number_format: str) -> list[tuple[re.Match[str] | None, _Mask | None]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN_PATTERN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return [
        (_CONDITION_PATTERN.search("".join(tokens)), _parse_mask(tokens)) for tokens in sections
    ]


def _parse_mask(tokens: list[str]) -> _Mask | None:
    """Return None unless the section pads with zeros or has a literal before a digit."""
    if any(map(_NON_MASK_TOKEN_PATTERN.fullmatch, tokens)):
        return None
    mask = [
        (token in _PLACEHOLDERS, token.strip('"') if token[0] == '"' else token[-1])
        for token in tokens
        if token[0] not in "[_*"  # colours, conditions and alignment
    ]
    if any(unicodedata.category(character) == "Sc" for _, text in mask for character in text):
        return None
    shape = "".join(text if is_placeholder else "L" for is_placeholder, text in mask)
    return mask if re.search("0[0#]|L[0#]", shape) else None
