"""The stage that writes the term, concept and topic tables."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from namelink.builder.runtime.job import Job, create_parquet_view
from namelink.builder.stages.terms.bags import WordBags, build_word_bags
from namelink.builder.stages.terms.concepts import (
    InvertedIndexBuilder,
    TermWeighting,
    choose_weighting,
    count_document_frequencies,
)
from namelink.builder.stages.terms.matrices import (
    CHUNK_ROWS,
    prune_rows,
    split_rows,
    sum_by_owner,
    to_sparse_vectors,
    write_matrix,
)
from namelink.builder.stages.terms.topics import TopicFinder
from namelink.builder.wiki import Wiki
from namelink.jit import kernel
from namelink.jit.types import EntityIds, HashKeys, Ids, Mask, Offsets, Weights
from namelink.kb.derive import compute_column_keys, read_names
from namelink.kb.layout import NAMES, NO_ENTITY, TAGS, WORDS, Names, find_range
from namelink.kb.store import Store
from namelink.kb.tables import read_table_chunks, write_table
from namelink.ranking.papers.sparse_vectors import Accumulator, SparseVectors, create_accumulator
from namelink.ranking.papers.vector_spaces import (
    MAX_CONCEPTS_PER_ARTICLE,
    VectorSpace,
    compute_entity_vector,
)

TERMS_PER_ARTICLE = 256
CONCEPTS_PER_TERM = 128
TERMS_PER_CATEGORY = 32
ARTICLES_PER_CATEGORY = 32
_CONCEPTS_SCHEMA = pa.schema([("id", pa.int32()), ("entity", pa.int32())])


def write_term_tables(
    job: Job, wiki: Wiki, kb: Store, token_cache_directory: Path, output_directory: Path
) -> None:
    """Write the term tables. `kb` must already have the words, names and tags tables."""
    words = kb.load_index(WORDS)
    bags = build_word_bags(job, wiki, words, token_cache_directory)
    with job.track_step("Finding stop words"):
        weighting = choose_weighting(bags, words.idf)
        idf = SparseVectors(np.array([0, len(words.idf)]), np.zeros(0, np.int32), weighting.idf)
        write_matrix(output_directory / "term_weights.parquet", [idf], is_dense=True)
    _write_entity_terms(job, bags, weighting, wiki.entity_count, output_directory)
    _write_category_terms(job, kb, output_directory)
    with job.track_step("Building the concept spaces"):
        concepts, topics = _build_spaces(bags, weighting, job.scratch_directory, output_directory)
    for file in bags.files:
        file.unlink()
    is_ambiguous = _find_ambiguous_entities(kb, wiki.entity_count)
    for space_name, word_vectors in (("concepts", concepts), ("topics", topics)):
        is_dense = space_name == "topics"
        write_matrix(
            output_directory / f"word_{space_name}.parquet",
            split_rows(word_vectors),
            is_dense=is_dense,
        )
        chunks = _project_entities(
            job, word_vectors, is_ambiguous, output_directory / "terms.parquet", is_dense=is_dense
        )
        write_matrix(output_directory / f"entity_{space_name}.parquet", chunks, is_dense=is_dense)


def _write_entity_terms(
    job: Job, bags: WordBags, weighting: TermWeighting, entity_count: int, output_directory: Path
) -> None:
    with job.open_database("Weighting terms") as database:
        create_parquet_view(database, "bags", *bags.files)
        query = "SELECT owner, columns, weights FROM bags ORDER BY owner"
        compute_weights = partial(weighting.compute_tf_idf, max_terms=TERMS_PER_ARTICLE)
        chunks = sum_by_owner(
            database, query, (entity_count, len(weighting.idf)), compute_weights, job.worker_count
        )
        write_matrix(output_directory / "terms.parquet", chunks)


def _write_category_terms(job: Job, kb: Store, output_directory: Path) -> None:
    """Write each category's top terms, from the summed vectors of a sample of its articles."""
    with job.open_database("Collecting category terms") as database:
        for table_name in ("tags", "entity_tags"):
            create_parquet_view(database, table_name, kb.get_table_path(table_name))
        create_parquet_view(database, "terms", output_directory / "terms.parquet")
        database.execute(
            f"""CREATE TABLE category_members AS
            SELECT owner, entity FROM (SELECT entity, unnest(tags) AS owner FROM entity_tags)
            WHERE owner IN (SELECT id FROM tags WHERE tag LIKE 'Category:%')
            QUALIFY row_number() OVER (PARTITION BY owner ORDER BY hash(entity, owner), entity)
                <= {ARTICLES_PER_CATEGORY}"""
        )
        query = f"""SELECT owner, columns[:{TERMS_PER_CATEGORY}] AS columns,
                weights[:{TERMS_PER_CATEGORY}] AS weights
            FROM terms JOIN category_members ON id = entity ORDER BY owner, entity"""
        shape = len(kb.load_index(TAGS).entity_counts), len(kb.load_index(WORDS).idf)
        prune_vectors = partial(prune_rows, max_entries=TERMS_PER_CATEGORY)
        write_matrix(
            output_directory / "category_terms.parquet",
            sum_by_owner(database, query, shape, prune_vectors, job.worker_count),
        )


def _build_spaces(
    bags: WordBags, weighting: TermWeighting, scratch_directory: Path, output_directory: Path
) -> tuple[SparseVectors, SparseVectors]:
    """Write the table `concepts`, and return the words' concept vectors and topic vectors."""
    is_term = weighting.idf > 0
    document_frequencies, concept_count = count_document_frequencies(
        bags, is_term, weighting.min_concept_terms
    )
    index_builder = InvertedIndexBuilder(
        np.minimum(document_frequencies * is_term, CONCEPTS_PER_TERM), scratch_directory
    )
    topic_finder = TopicFinder(concept_count, len(document_frequencies))
    entity_id_chunks: list[EntityIds] = [np.zeros(0, np.int32)]
    for entity_ids, concepts in weighting.read_concept_vectors(bags):
        entity_id_chunks.append(entity_ids)
        index_builder.add_concepts(concepts)
        topic_finder.add_concepts(concepts)
    concepts_table = pa.table(
        {"id": np.arange(concept_count), "entity": np.concatenate(entity_id_chunks)}
    )
    write_table(
        output_directory / "concepts.parquet",
        _CONCEPTS_SCHEMA,
        [concepts_table],
        sorted_columns=["id"],
    )
    return index_builder.matrix, topic_finder.compute_word_topics()


def _project_entities(
    job: Job, word_vectors: SparseVectors, is_ambiguous: Mask, terms_path: Path, *, is_dense: bool
) -> Iterator[SparseVectors]:
    """Yield the vectors of entities with an ambiguous name. Others are computed when linking."""
    if is_dense:
        dimension_count = max_entries = int(np.diff(word_vectors.bounds).max(initial=0))
    else:
        dimension_count = int(word_vectors.columns.max(initial=-1)) + 1
        max_entries = MAX_CONCEPTS_PER_ARTICLE

    def project_chunk(table: pa.Table) -> SparseVectors:
        space = VectorSpace(dimension_count, max_entries, to_sparse_vectors(table), word_vectors)
        return SparseVectors(
            *_compute_entity_vectors(
                space, is_ambiguous[table["id"].to_numpy()], create_accumulator(dimension_count)
            )
        )

    label = "Projecting articles onto the " + ("topics" if is_dense else "concepts")
    with job.track_step(label, -(-len(is_ambiguous) // CHUNK_ROWS)) as advance_progress:
        for chunk in job.map_ordered(project_chunk, read_table_chunks(terms_path)):
            advance_progress(1)
            yield chunk


@kernel
def _compute_entity_vectors(
    space: VectorSpace, row_mask: Mask, accumulator: Accumulator
) -> tuple[Offsets, Ids, Weights]:
    bounds = np.zeros(len(row_mask) + 1, np.int64)
    capacity = len(row_mask) * min(space.max_nonzeros, space.dimension_count)
    columns, weights = np.empty(capacity, np.int32), np.empty(capacity, np.float32)
    for row in range(len(row_mask)):
        output_index = bounds[row]
        if row_mask[row]:
            row_columns, row_weights = compute_entity_vector(space, row, accumulator)
            for entry_index in range(len(row_weights)):
                columns[output_index] = row_columns[entry_index]
                weights[output_index] = row_weights[entry_index]
                output_index += 1
        bounds[row + 1] = output_index
    return bounds, columns[: bounds[-1]], weights[: bounds[-1]]


def _find_ambiguous_entities(kb: Store, entity_count: int) -> Mask:
    is_ambiguous = np.zeros(entity_count, np.bool_)
    for chunk in read_names(kb):
        _mark_ambiguous_entities(
            kb.load_index(NAMES), np.unique(compute_column_keys(kb, chunk["name"])[0]), is_ambiguous
        )
    return is_ambiguous


@kernel
def _mark_ambiguous_entities(names: Names, keys: HashKeys, is_ambiguous: Mask) -> None:
    for key in keys:
        start, end = find_range(names.table, key)
        first_entity_id = NO_ENTITY
        for sense in names.senses[start:end]:
            if first_entity_id == NO_ENTITY:
                first_entity_id = sense["entity"]
            elif sense["entity"] != first_entity_id and sense["entity"] != NO_ENTITY:
                is_ambiguous[first_entity_id] = is_ambiguous[sense["entity"]] = True
