"""Detection of URLs and e-mail addresses, which are single tokens and so contain no names."""

from namelink.jit import jit_no_refcount
from namelink.jit.hashing import HASH_BASE, extend_hash
from namelink.jit.types import CodePoints, to_int64
from namelink.text.alphabet import compute_word_key

_WWW_KEY = compute_word_key("www")
_MAX_HOST_LENGTH = 128  # including the local part before an "@"
_DOT, _AT, _SLASH, _COLON = b".@/:"
_FIRST_PUNCTUATION = 0x2000


@jit_no_refcount
def find_address_end(
    text: CodePoints, first_word_key: int, start: int, word_end: int
) -> tuple[int, bool]:
    """Return the end of the address that starts with `text[start:word_end]`, or `word_end`.

    Also return whether it is a bare domain, such as "example.org", which may be a company's name.
    """
    end = len(text)
    if word_end + 2 >= end:
        return word_end, False
    next_char = to_int64(text[word_end])
    has_scheme = next_char == _COLON and text[word_end + 1] == text[word_end + 2] == _SLASH
    if has_scheme or (next_char == _DOT and first_word_key == _WWW_KEY):
        return _find_path_end(text, word_end, end), False
    is_continuation = (
        start > 1
        and _is_host_separator(to_int64(text[start - 1]))
        and is_alphanumeric(to_int64(text[start - 2]))
    )
    if is_continuation or not _is_host_separator(next_char):
        return word_end, False
    host_end, last_dot_offset, dot_count, is_email = word_end, word_end, 0, False
    while host_end < min(end, start + _MAX_HOST_LENGTH):
        code_point = to_int64(text[host_end])
        if not is_alphanumeric(code_point):
            if not (
                _is_host_separator(code_point)
                and host_end + 1 < end
                and is_alphanumeric(to_int64(text[host_end + 1]))
            ):
                break
            last_dot_offset, dot_count = (
                (host_end, dot_count + 1) if code_point == _DOT else (last_dot_offset, dot_count)
            )
            if code_point == _AT:
                dot_count, is_email = 0, True
        host_end += 1
    if not dot_count or is_email:
        return host_end if dot_count else word_end, False
    is_lower_case = host_end - last_dot_offset > 2
    for code_point in text[last_dot_offset + 1 : host_end]:
        is_lower_case &= ord("a") <= code_point <= ord("z")
    if (
        is_lower_case
        and host_end + 1 < end
        and text[host_end] == _SLASH
        and is_alphanumeric(to_int64(text[host_end + 1]))
    ):
        return _find_path_end(text, host_end, end), False
    # A capitalised domain such as "Amazon.com" is a name, and "st.paul" is two words.
    is_lower_case &= text[start] >= ord("a") and text[start] <= ord("z")
    is_domain = is_lower_case and (
        dot_count > 1 or (host_end - last_dot_offset <= 5 and last_dot_offset - start > 2)
    )
    return host_end if is_domain else word_end, is_domain


@jit_no_refcount
def compute_domain_key(text: CodePoints, start: int, end: int) -> tuple[int, int]:
    """Return the key and hash factor of a bare domain's concatenated words."""
    key, factor = 0, 1
    for code_point in text[start:end]:
        if is_alphanumeric(to_int64(code_point)):
            key, factor = (
                extend_hash(key, HASH_BASE, to_int64(code_point) | 32),
                extend_hash(factor, HASH_BASE, to_int64(0)),
            )
    return key, factor


@jit_no_refcount
def _find_path_end(text: CodePoints, offset: int, end: int) -> int:
    while (
        offset < end
        and ord('"') < text[offset] < 127
        and text[offset] != ord("<")
        and text[offset] != ord(">")
    ):
        offset += 1
    return offset


@jit_no_refcount
def is_alphanumeric(code_point: int) -> bool:
    """Return whether `code_point` is, approximately, alphanumeric in a space-delimited script."""
    is_ascii = ord("a") <= code_point | 32 <= ord("z") or ord("0") <= code_point <= ord("9")
    return is_ascii or 0xC0 <= code_point < _FIRST_PUNCTUATION


@jit_no_refcount
def _is_host_separator(code_point: int) -> bool:
    return code_point in (_DOT, _AT, ord("-"), ord("_"), ord("+"))
