"""The partial names in titles: "Oxford" is contained in "University of Oxford"."""

import numpy as np

from namelink.candidates.variants import MAX_VARIANT_COUNT
from namelink.candidates.wiki.indexes import CONTAINING_TITLE, MAX_OTHER_WORDS, ContainingTitles
from namelink.candidates.words import is_capitalised
from namelink.entity_types import PER
from namelink.jit import jit_no_refcount, kernel
from namelink.jit.types import EntityIds, HashKeys, Ids, Offsets, Weights
from namelink.kb.layout import EntityAttributes
from namelink.kb.signatures import STOP_WORD_IDF
from namelink.text.keys import compute_name_key
from namelink.text.tokens import NO_GAP, NUMBER, Tokens

MAX_VARIANT_TITLE_TOKENS = 12  # a longer title gets no variants
_MAX_PARTIAL_NAME_TOKENS = 4
_MIN_LINKS_FOR_FIRST_NAME = 20


@kernel
def extract_partial_names(
    tokens: Tokens, bounds: Offsets, entities: EntityIds, attributes: EntityAttributes, idf: Weights
) -> tuple[HashKeys, ContainingTitles]:
    """Return the key of each title n-gram that could be a name, and its containing title."""
    keys = np.empty(len(entities) * MAX_VARIANT_COUNT, np.int64)
    containing_titles = np.empty(len(keys), CONTAINING_TITLE)
    key_count = 0
    for row, entity in enumerate(entities):
        title, key_limit = tokens[bounds[row] : bounds[row + 1]], key_count + MAX_VARIANT_COUNT
        base_length = _find_appositive_start(title)
        # A person's other n-grams are surnames, and a first name alone needs enough inlinks.
        is_person = attributes[entity]["type"] == PER
        is_popular = attributes[entity]["inlinks"] >= _MIN_LINKS_FOR_FIRST_NAME
        for start in range(
            1 if is_person else base_length * (len(title) <= MAX_VARIANT_TITLE_TOKENS)
        ):
            max_end = min(start + _MAX_PARTIAL_NAME_TOKENS, base_length, len(title) - (start == 0))
            for end in range(start + 1, max_end + 1):
                is_eligible = not is_person or end == base_length or (end == 1 and is_popular)
                if is_eligible and key_count < key_limit and _is_standalone_name(title, start, end):
                    keys[key_count] = compute_name_key(title, start, end)
                    containing_titles[key_count]["entity"] = entity
                    _write_other_words(
                        title, start, end, idf, containing_titles[key_count]["other_words"]
                    )
                    key_count += 1
    return keys[:key_count], containing_titles[:key_count]


@jit_no_refcount
def _find_appositive_start(title: Tokens) -> int:
    length = 0
    while length < len(title) and title[length]["first_char"] not in (ord(","), ord("(")):
        length += 1
    return length


@jit_no_refcount
def _is_standalone_name(title: Tokens, start: int, end: int) -> bool:
    first_token, last_token = title[start], title[end - 1]
    if start > 0 and first_token["gap"] == NO_GAP:
        return False
    ends_with_number = last_token["shape"] == NUMBER and (start > 0 or end > 1)
    ends_with_compound = last_token["gap"] == NO_GAP and last_token["key"] != 0
    has_valid_start = is_capitalised(first_token) or start == 0
    return bool(
        has_valid_start and (is_capitalised(last_token) or ends_with_number or ends_with_compound)
    )


@jit_no_refcount
def _write_other_words(
    title: Tokens, start: int, end: int, idf: Weights, output_words: Ids
) -> None:
    """Write the rarest words outside `title[start:end]` to `output_words`, padded with -1."""
    output_words.fill(-1)
    for token_index, token in enumerate(title):
        word = token["word"]
        if not start <= token_index < end and word >= 0 and idf[word] >= STOP_WORD_IDF:
            for slot in range(MAX_OTHER_WORDS):
                output_words[slot], word = (
                    max(output_words[slot], word),
                    min(output_words[slot], word),
                )
