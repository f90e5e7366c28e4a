"""Distinguishing a town and its region ("Paris, Texas", "Paris, TX") from a location list."""

from namelink.entity_types import LOC
from namelink.jit import jit_no_refcount
from namelink.jit.types import to_int64
from namelink.mentions.batch import MentionRecord, Mentions
from namelink.text.keys import compute_name_key
from namelink.text.tokens import LOWER, NO_GAP, UPPER, Tokens

_MIN_LOCATION_PROBABILITY = 0.3


@jit_no_refcount
def is_region_abbreviation(tokens: Tokens, index: int) -> bool:
    """Return whether the token at `index` has the form of a region abbreviation: "ME", "Me."."""
    if (
        index >= len(tokens)
        or tokens[index]["boundary_type"]
        or not LOWER < tokens[index]["shape"] <= UPPER
    ):
        return False
    token, next_token = tokens[index], tokens[min(index + 1, len(tokens) - 1)]
    if token["shape"] == UPPER:
        is_in_upper_case_run = (
            next_token["shape"] == UPPER
            and index + 1 < len(tokens)
            and not next_token["boundary_type"]
        )
        return bool(token["end"] - token["start"] <= 3 and not is_in_upper_case_run)
    is_dotted = next_token["first_char"] == ord(".") and next_token["gap"] == NO_GAP
    return bool(token["end"] - token["start"] <= 5 and is_dotted)


@jit_no_refcount
def compute_region_key(tokens: Tokens, mention: MentionRecord) -> int:
    """Return the key of the abbreviation that follows a location and a comma, or 0."""
    end = to_int64(mention["end_token"])
    if mention["types"][LOC] < _MIN_LOCATION_PROBABILITY or not is_region_abbreviation(
        tokens, end + 1
    ):
        return 0
    if tokens[end]["first_char"] != ord(",") or tokens[end]["boundary_type"]:
        return 0
    is_dotted = tokens[end + 1]["end"] - tokens[end + 1]["start"] == 1
    return compute_name_key(tokens, end + 1, min(end + 2 + 2 * is_dotted, len(tokens)))


@jit_no_refcount
def is_location_pair(tokens: Tokens, mentions: Mentions, row: int) -> bool:
    """Return whether a comma joins mention `row` to the next, outside any longer list."""
    if not _is_comma_joined(tokens, mentions, row) or _is_comma_joined(tokens, mentions, row - 1):
        return False
    if _is_comma_joined(tokens, mentions, row + 1):
        return False
    # A third location ends a list, unless it starts the next pair.
    is_followed = _has_adjacent_location(tokens, mentions, row + 1, 2)
    return not is_followed or _is_comma_joined(tokens, mentions, row + 2)


@jit_no_refcount
def _is_comma_joined(tokens: Tokens, mentions: Mentions, row: int) -> bool:
    """Return whether mention `row` and the next are locations separated only by a comma."""
    is_adjacent = _has_adjacent_location(tokens, mentions, row, 1)
    return bool(is_adjacent and tokens[mentions[row]["end_token"]]["first_char"] == ord(","))


@jit_no_refcount
def _has_adjacent_location(tokens: Tokens, mentions: Mentions, row: int, max_gap: int) -> bool:
    """Return whether `row` and the next are locations within `max_gap` tokens in one sentence."""
    if not 0 <= row < len(mentions) - 1:
        return False
    first_mention, second_mention = mentions[row], mentions[row + 1]
    if not 0 < second_mention["start_token"] - first_mention["end_token"] <= max_gap:
        return False
    is_adjacent = (
        min(first_mention["types"][LOC], second_mention["types"][LOC]) > _MIN_LOCATION_PROBABILITY
    )
    for token in tokens[first_mention["end_token"] : second_mention["start_token"] + 1]:
        is_adjacent &= token["boundary_type"] == 0
    return bool(is_adjacent)
