"""The index layout of custom (user-defined) entities, whose ids follow the wiki's."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from namelink.jit import Arrays
from namelink.jit.hashing import HashTable
from namelink.jit.types import EntityIds, Ids
from namelink.kb.indexes import Index, RaggedArray

CUSTOM_TABLE = "custom_entities"
NO_TYPE = -1

# `entity` is a row of the custom table, not an entity id.
CUSTOM_SENSE = np.dtype([("entity", np.int32), ("sources", np.uint8)])
CustomSenses = NDArray[np.void]


@dataclass(frozen=True, eq=False)
class CustomEntities(Arrays):
    first_id: EntityIds  # one element: the id of the first custom entity
    types: Ids  # indexes into TYPES, or NO_TYPE
    titles: RaggedArray
    urls: RaggedArray
    wikidata: RaggedArray
    descriptions: RaggedArray
    ids: RaggedArray  # user-defined ids, or empty
    fine_types: RaggedArray  # user-defined type names, or empty
    table: HashTable  # maps a name key to its range in `names`
    names: CustomSenses


CUSTOM = Index(
    "custom", 5, CustomEntities, (CUSTOM_TABLE,), "namelink.kb.derive_custom:derive_custom"
)
