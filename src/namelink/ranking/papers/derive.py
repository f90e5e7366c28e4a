"""Derives the indexes of the papers' methods from the knowledge base's tables."""

from functools import partial

import numpy as np

from namelink.kb.derive import compute_column_keys
from namelink.kb.indexes import IndexWriter
from namelink.kb.store import Store
from namelink.kb.tables import flatten_list_column, read_table_chunks
from namelink.text.columns import split_titles


def derive_contexts(store: Store, writer: IndexWriter) -> None:
    for chunk in read_table_chunks(store.get_table_path("contexts")):
        writer.append_rows("context_entities", *flatten_list_column(chunk["contexts"]))
    for chunk in read_table_chunks(store.get_table_path("entities"), "title"):
        base_titles, appositives = split_titles(chunk["title"])
        writer.append("title_keys", compute_column_keys(store, base_titles)[1])
        writer.append("appositive_keys", compute_column_keys(store, appositives)[1])


def _derive_matrix(table_name: str, store: Store, writer: IndexWriter) -> None:
    width = weight_count = 0
    writer.append("rows.bounds", np.zeros(1, np.int64))
    for chunk in read_table_chunks(store.get_table_path(table_name)):
        weights, bounds = flatten_list_column(chunk["weights"])
        if "columns" in chunk.column_names:
            columns = flatten_list_column(chunk["columns"])[0]
            width = max(width, columns.max(initial=-1) + 1)
        else:
            columns = np.zeros(0, np.int32)
            width = max(width, np.diff(bounds).max(initial=0))
        writer.append("rows.bounds", bounds[1:] + weight_count)
        writer.append("rows.columns", columns)
        writer.append("rows.weights", weights.astype(np.float32))
        weight_count += len(weights)
    writer.append("width", np.array([width], np.int64))


derive_terms = partial(_derive_matrix, "terms")
derive_term_weights = partial(_derive_matrix, "term_weights")
derive_category_terms = partial(_derive_matrix, "category_terms")
derive_word_concepts = partial(_derive_matrix, "word_concepts")
derive_entity_concepts = partial(_derive_matrix, "entity_concepts")
derive_word_topics = partial(_derive_matrix, "word_topics")
derive_entity_topics = partial(_derive_matrix, "entity_topics")
