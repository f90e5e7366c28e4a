"""Links and matches texts, for test_recompiled.py: link_with_checks.py KB < texts.json."""

import json
import sys

import numpy as np

from namelink import Linker
from namelink.jit import kernel
from namelink.linker.matching import Cells
from namelink.ranking.auto.features.columns import LOCAL_FEATURES
from namelink.ranking.registry import METHODS


@kernel
def read_out_of_bounds(array):
    return array[len(array)]


def has_bounds_checks():
    try:
        read_out_of_bounds(np.zeros(3)[:2])
    except IndexError:
        return True
    return False


texts = json.load(sys.stdin)
# Every span of each short text, since input spans may be spaces, symbols or parts of words.
texts_with_spans = [
    (text, [(start, end) for end in range(len(text) + 1) for start in range(end)])
    for text in texts
    if len(text) < 40
]
format_1_linker = Linker(sys.argv[1], min_confidence=0)
for linker in (
    Linker(concepts=True),
    *(format_1_linker.with_options(method=method) for method in METHODS),
):
    for document in (*texts, *texts_with_spans):  # one per batch, to reach the array bounds
        list(linker.link_many([document], explain=True))
for cells in (Cells(texts, [texts[::-1]], "Name"), *(Cells([text]) for text in texts)):
    list(Linker().match_batches([cells]))
scores = [
    {
        candidate.title: candidate.score
        for link in format_1_linker.link(text, candidates=3)
        for candidate in link.candidates
    }
    for text in texts
]
json.dump(
    {"has_bounds_checks": has_bounds_checks(), "features": LOCAL_FEATURES, "scores": scores},
    sys.stdout,
)
