"""The surface forms (distinct names) of a chunk, and their candidate lists."""

import numpy as np
from numpy.typing import NDArray

from namelink.jit import jit_no_refcount
from namelink.jit.bits import count_trailing_zeros
from namelink.jit.types import Record

MAX_FORM_CANDIDATES = 28

# A candidate's `rewrite_kind` records how the surface form was rewritten to find it, and its
# `variant_kinds` how its title matched. Both hold alias variant kinds or the flags below. A
# CONTAINING title includes the name, and is COMPLETED if its other words occur in the text. A TEAM
# is a sports team with such a title. TOWN_OR_REGION marks both parts of a pair such as "Portland,
# Maine".
UNCHANGED = 0
EXPANDED, CONTAINING, COMPLETED, TEAM, TOWN_OR_REGION = (1 << bit for bit in range(24, 29))
TEAM_KEY_SALT = 256  # separates the teams' keys in the table of containing titles

SURFACE_FORM = np.dtype(
    [
        ("key", np.int64),
        ("antecedent", np.int32),  # the mention that provides its spelling
        ("first_mention", np.int32),  # in the chunk
        ("mention_count", np.int32),
        ("longer_form", np.int32),  # index of a form with it as prefix or suffix, or -1
        ("start", np.int32),  # its candidates are candidates[start:end]
        ("end", np.int32),
        ("links", np.float32),  # links with this anchor, in any case and punctuation
        ("exact_links", np.float32),
        ("prose_links", np.float32),
        ("red_links", np.float32),
        ("block_mask", np.int64),  # the blocks of the chunk in which it occurs
    ],
    align=True,
)
SurfaceForm = Record
SurfaceForms = NDArray[np.void]

CANDIDATE = np.dtype(
    [
        ("entity", np.int32),
        ("links", np.float32),  # links from the matched alias to the entity
        ("exact_links", np.float32),
        ("lower_case_links", np.float32),
        ("prose_links", np.float32),
        ("alias_links", np.float32),  # links from that alias to any entity
        ("reliability", np.float32),  # probability that the rewrite keeps the referent
        ("dropped_weight", np.float32),  # fraction of the word weight that was removed
        ("probability", np.float32),  # from the local model
        ("sources", np.uint8),
        ("exact_sources", np.uint8),
        ("from_longer_form", np.bool_),  # it is a top candidate of `longer_form`
        ("rewrite_kind", np.int32),
        ("variant_kinds", np.int32),  # bit mask of the title variants that matched
    ],
    align=True,
)
WikiCandidate = Record
Candidates = NDArray[np.void]
_EMPTY_CANDIDATE = np.zeros(1, CANDIDATE)


@jit_no_refcount
def add_candidate(
    form: SurfaceForm, candidates: Candidates, entity: int, rewrite_kind: int, reliability: float
) -> int:
    """Return the row of `entity` in the form's list, appending it if absent; -1 if full."""
    for row in range(form["start"], form["end"]):
        if candidates[row]["entity"] == entity:
            return row
    row = int(form["end"])
    if row - form["start"] == MAX_FORM_CANDIDATES:
        return -1
    form["end"] += 1
    candidates[row] = _EMPTY_CANDIDATE[0]
    candidate = candidates[row]
    candidate["entity"] = entity
    candidate["rewrite_kind"] = rewrite_kind
    candidate["reliability"] = reliability
    return row


@jit_no_refcount
def retain_candidates(form: SurfaceForm, candidates: Candidates, mask: int) -> None:
    """Compact the form's candidate list to the indexes whose bits are set in `mask`."""
    form["end"] = form["start"]
    while mask:
        candidates[form["end"]] = candidates[form["start"] + count_trailing_zeros(mask)]
        form["end"] += 1
        mask &= mask - 1
