import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from namelink.candidates.similar_words import is_one_edit_away

LETTERS = "abc"


def generate_single_edits(word):
    splits = [(word[:offset], word[offset:]) for offset in range(len(word) + 1)]
    edits = {left + right[1:] for left, right in splits}
    edits |= {left + right[1:2] + right[:1] + right[2:] for left, right in splits}
    edits |= {
        left + letter + right[deleted_count:]
        for left, right in splits
        for letter in LETTERS
        for deleted_count in (0, 1)
    }
    return edits - {word}


@given(st.text(LETTERS, min_size=1, max_size=5))
def test_is_one_edit_away_matches_damerau_levenshtein(word):
    neighbours = generate_single_edits(word)
    for candidate in {
        word,
        *neighbours,
        *(edit for neighbour in neighbours for edit in generate_single_edits(neighbour)),
    }:
        is_match = is_one_edit_away(*(np.array(list(text.encode())) for text in (word, candidate)))
        assert is_match == (candidate in neighbours), candidate
