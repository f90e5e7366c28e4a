"""The search for the lowest pruning severity that meets a size limit.

It bisects on size estimates from a sample, and verifies the result by writing the tables.
"""

import logging
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from namelink.builder.packing.archive import estimate_archive_bytes
from namelink.builder.packing.pruning import (
    MAX_SEVERITY,
    MIN_SEVERITY,
    Pruner,
    compute_entity_importance,
)
from namelink.errors import InputError
from namelink.jit.types import Mask, Weights
from namelink.kb.custom import CUSTOM_TABLE
from namelink.kb.derive import read_names
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.manifest import format_table_path
from namelink.kb.rules import read_rules
from namelink.kb.staging import StagingKb
from namelink.kb.tables import TableWriter, flatten_list_column, read_columns, read_table_chunks
from namelink.ranking.registry import list_available_methods

log = logging.getLogger("namelink")

_TERM_TABLES = (
    "terms", "term_weights", "category_terms", "concepts",
    "word_concepts", "entity_concepts", "word_topics", "entity_topics",
)  # fmt: skip
_MIN_ENTITY_IMPORTANCE = 0.7  # at severity 0
_SAMPLE_ROWS = 1 << 15
_BISECTION_STEPS = 11
_TARGET_FILL_RATIO, _MIN_FILL_RATIO = 0.985, 0.95  # of the capacity left by the unpruned tables
_FAST_BROTLI_LEVEL, _BEST_BROTLI_LEVEL = 5, 11
_BEST_COMPRESSION_RATIO = 0.85  # approximate size relative to the fast level
_MAX_ATTEMPTS, _MAX_SUCCESSFUL_ATTEMPTS = 20, 3


def prune_to_size(
    kb: KnowledgeBase, max_bytes: int, directory: Path, best_compression: bool = False
) -> StagingKb:
    """Return a pruned copy of `kb` in `directory`, whose archive fits in `max_bytes`."""
    planner = PruningPlanner(kb, best_compression)
    capacity_bytes = max_bytes - planner.fixed_bytes
    # Written bytes per estimated byte.
    correction_factor = _BEST_COMPRESSION_RATIO if best_compression else 1.0
    best_kb, success_count, target_bytes = None, 0, _TARGET_FILL_RATIO * capacity_bytes
    for attempt in range(_MAX_ATTEMPTS):
        severity = planner.find_severity(target_bytes / correction_factor)
        log.info("Pruning at severity %.2f.", severity)
        staging_kb = planner.write_pruned_kb(
            severity, planner.select_entities(severity), directory / str(attempt)
        )
        written_bytes = estimate_archive_bytes(staging_kb.manifest)
        if written_bytes <= max_bytes:
            best_kb, success_count = staging_kb, success_count + 1
        else:
            staging_kb.discard()
            target_bytes *= _TARGET_FILL_RATIO
        is_converged = (
            written_bytes - planner.fixed_bytes > capacity_bytes * _MIN_FILL_RATIO
            or success_count == _MAX_SUCCESSFUL_ATTEMPTS
        )
        severity_limit = MIN_SEVERITY if written_bytes <= max_bytes else MAX_SEVERITY
        if (best_kb and is_converged) or severity == severity_limit:
            break
        correction_factor = max(written_bytes - planner.fixed_bytes, 1) / planner.estimate_bytes(
            severity
        )
    if not best_kb:
        raise InputError(
            f"{kb.path} cannot be packed into {max_bytes / 1e6:g} MB: its models, most "
            f"frequent words and custom entities alone take {written_bytes / 1e6:.2f} MB. "
            "Increase --size."
        )
    if lost_methods := sorted(
        {*list_available_methods(kb)} - {*list_available_methods(best_kb.open())}
    ):
        log.warning(
            "The term tables are left out, and so are the methods %s.", ", ".join(lost_methods)
        )
    return best_kb


class PruningPlanner:
    def __init__(self, kb: KnowledgeBase, best_compression: bool = False) -> None:
        self._kb, self._importance, self._use_best_compression = (
            kb,
            _compute_importance(kb),
            best_compression,
        )
        self._brotli_level = _BEST_BROTLI_LEVEL if best_compression else _FAST_BROTLI_LEVEL
        pruned_tables = list(
            filter(kb.has_table, Pruner(kb, 0, self.select_entities(0)).table_pruners)
        )
        self._samples = {name: _sample_table(kb, name) for name in pruned_tables}
        files = (PurePosixPath(name) for name in kb.manifest.files if name.startswith("tables/"))
        excluded_files = {
            kb.manifest.find_table_file(name) for name in (*pruned_tables, *_TERM_TABLES)
        }
        self._unpruned_tables = {
            path.stem: _compress_table(
                read_columns(kb.get_table_path(path.stem)), self._brotli_level
            )
            for path in files
            if str(path) not in excluded_files
        }
        empty_archive_bytes = estimate_archive_bytes(replace(kb.manifest, files={}))
        self.fixed_bytes = empty_archive_bytes + sum(map(len, self._unpruned_tables.values()))

    def select_entities(self, severity: float) -> Mask:
        """Return the mask of the entities that are retained at `severity`."""
        keep_mask: Mask = self._importance >= _MIN_ENTITY_IMPORTANCE * 2**severity
        return keep_mask

    def find_severity(self, max_bytes: float) -> float:
        lower_bound, upper_bound = MIN_SEVERITY, MAX_SEVERITY
        if self.estimate_bytes(lower_bound) <= max_bytes:
            return lower_bound
        for _ in range(_BISECTION_STEPS):
            midpoint = (lower_bound + upper_bound) / 2
            if self.estimate_bytes(midpoint) <= max_bytes:
                upper_bound = midpoint
            else:
                lower_bound = midpoint
        return upper_bound

    def estimate_bytes(self, severity: float) -> float:
        """Estimate the compressed size of the tables pruned at `severity`."""
        pruner, total_bytes = Pruner(self._kb, severity, self.select_entities(severity)), 0.0
        for name, (sample, sample_ratio) in self._samples.items():
            # The vocabulary is truncated by rank, which the pruner cannot infer from a sample.
            word_sample = sample[: int(len(sample) * pruner.retained_word_ratio)]
            pruned_sample = word_sample if name == "words" else pruner.table_pruners[name](sample)
            total_bytes += len(_compress_table(pruned_sample.cast(sample.schema))) / sample_ratio
        return total_bytes

    def write_pruned_kb(self, severity: float, keep_mask: Mask, directory: Path) -> StagingKb:
        kb, pruner = self._kb, Pruner(self._kb, severity, keep_mask)
        staging_kb = StagingKb(directory / "kb", replace(kb.manifest, files={}, table_versions={}))
        for name, data in self._unpruned_tables.items():
            (directory / name).write_bytes(data)
        for name, (sample, _) in self._samples.items():
            chunks: Iterable[pa.Table] = map(pruner.table_pruners[name], _read_chunks(kb, name))
            if self._use_best_compression and name == "names":
                names = pa.concat_tables(chunk.cast(sample.schema) for chunk in chunks)
                chunks = [_sort_names_by_entity(names)]
                del names  # only the sorted copy needs to stay in memory
            _write_compressed_table(directory / name, sample.schema, chunks, self._brotli_level)
        for name in (*self._unpruned_tables, *self._samples):
            staging_kb.put_file(format_table_path(name), directory / name)
            (directory / name).unlink()
        staging_kb.update_counts(**pruner.counts)
        return staging_kb


def _compute_importance(kb: KnowledgeBase) -> Weights:
    """Return entity importance, maximal for articles that custom entities or rules name."""
    importance = compute_entity_importance(kb)
    rule_entity_ids = [kb.find_entity_id(rule.title) for rule in read_rules(kb)]
    required_chunks = [
        np.array([entity_id for entity_id in rule_entity_ids if entity_id is not None], np.int64)
    ]
    if kb.has_table(CUSTOM_TABLE):
        chunks = read_table_chunks(kb.get_table_path(CUSTOM_TABLE), "related_ids")
        required_chunks += [flatten_list_column(chunk["related_ids"])[0] for chunk in chunks]
    required_ids = np.concatenate(required_chunks)
    importance[required_ids[required_ids < len(importance)]] = 2**40
    return importance


def _read_chunks(kb: KnowledgeBase, table: str) -> Iterator[pa.Table]:
    return read_names(kb) if table == "names" else read_table_chunks(kb.get_table_path(table))


def _sample_table(kb: KnowledgeBase, table: str) -> tuple[pa.Table, float]:
    """Return the middle rows of each chunk of `table`, and the sampling ratio."""
    sample_ratio = min(
        1.0, _SAMPLE_ROWS / max(pq.read_metadata(kb.get_table_path(table)).num_rows, 1)
    )
    # `take` copies, so the chunk can be freed.
    blocks = [
        chunk.take(
            np.arange(math.ceil(len(chunk) * sample_ratio))
            + int(len(chunk) * (1 - sample_ratio) / 2)
        )
        for chunk in _read_chunks(kb, table)
    ]
    return pa.concat_tables(blocks).combine_chunks(), sample_ratio


def _sort_names_by_entity(names: pa.Table) -> pa.Table:
    """Sort `names` into titles, short titles and other names, each by entity id."""
    name_classes = pc.min_element_wise(pc.binary_length(names["name"]).fill_null(-1), 1)
    return names.take(
        np.lexsort((names["entity"].fill_null(-1).to_numpy(), name_classes.to_numpy()))
    )


def _compress_table(table: pa.Table, brotli_level: int = _FAST_BROTLI_LEVEL) -> bytes:
    sink = pa.BufferOutputStream()
    _write_compressed_table(sink, table.schema, [table], brotli_level)
    return bytes(sink.getvalue())


def _write_compressed_table(
    sink: Path | pa.NativeFile, schema: pa.Schema, chunks: Iterable[pa.Table], brotli_level: int
) -> None:
    with TableWriter(sink, schema, brotli_level, sorted_columns=["id"]) as writer:
        for chunk in chunks:
            writer.write(chunk)
