"""The co-occurrence graph of indexed entities."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import orjson
lazy import numpy as np
lazy from scipy import sparse

from namelink.corpus.index.credits import find_credits
from namelink.corpus.index.periods import IS_IN_RANGE_SQL
from namelink.corpus.index.results import EntityCount

DEFAULT_NODE_COUNT = 1000  # bounds the edges at half a million
_MAX_BLOCK_CELLS = 1 << 20  # of the adjacency matrix in memory at a time

# A condition on a row of `mentions`, which needs the table from `create_credits_table`.
IS_NOT_CREDIT_SQL = """NOT EXISTS (
    SELECT 1 FROM credits WHERE (credit_document, credit_entity) = (document, entity)
)"""
_INCIDENCE_SQL = f"""
    SELECT keys.key, document FROM json_each(:keys) AS keys
    CROSS JOIN entities ON entities.key = value CROSS JOIN mentions ON entity = number
    WHERE {IS_IN_RANGE_SQL} AND {IS_NOT_CREDIT_SQL}
"""


@dataclass(frozen=True, slots=True)
class EntityGraph:
    """An undirected graph of entities, weighted by the number of documents that they share."""

    nodes: Sequence[EntityCount]
    _incidence: Any  # a sparse matrix with a row for each node and a column for each document

    def iter_edges(self) -> Iterator[tuple[EntityCount, EntityCount, int]]:
        """Yield each pair of nodes that share a document once, with the number that they share."""
        transposed = self._incidence.T.tocsr()
        block_rows = _MAX_BLOCK_CELLS // (len(self.nodes) + 1) + 1
        for start in range(0, len(self.nodes), block_rows):
            product = self._incidence[start : start + block_rows] @ transposed
            block = sparse.triu(product.sorted_indices(), start + 1)
            for row, column, weight in zip(block.row, block.col, block.data, strict=True):
                yield self.nodes[start + row], self.nodes[column], int(weight)


def create_credits_table(db: sqlite3.Connection, date_range: Mapping[str, object]) -> None:
    """Fill a temporary table with the postings that consist only of news credits."""
    db.execute(
        """CREATE TEMP TABLE credits (
            credit_document INTEGER, credit_entity INTEGER,
            PRIMARY KEY (credit_document, credit_entity)
        ) WITHOUT ROWID"""
    )
    db.executemany("INSERT INTO credits VALUES (?, ?)", find_credits(db, date_range))


def read_graph(
    db: sqlite3.Connection, nodes: Sequence[EntityCount], date_range: Mapping[str, object]
) -> EntityGraph:
    keys_json = orjson.dumps([node.key for node in nodes]).decode()
    postings = db.execute(_INCIDENCE_SQL, {"keys": keys_json, **date_range})
    pairs = np.fromiter(chain.from_iterable(postings), np.int64)
    node_indexes, document_numbers = pairs[::2], pairs[1::2]
    incidence = sparse.csr_array(
        (np.ones(len(node_indexes), np.int32), (node_indexes, document_numbers)),
        shape=(len(nodes), document_numbers.max(initial=0) + 1),
    )
    return EntityGraph(nodes, incidence)
