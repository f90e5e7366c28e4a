"""Static index pruning: removing the least useful entries from a KB's tables.

One parameter, the severity, sets every threshold. Each increase of 1 doubles the inlinks that an
entity needs for the same treatment. Tables are pruned in chunks to bound memory.
"""

from collections import Counter
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from namelink.jit.types import Counts, EntityIds, Ids, Mask, Offsets, Weights
from namelink.kb.custom import CUSTOM_TABLE
from namelink.kb.derive import get_title_column
from namelink.kb.layout import (
    ALPHABET,
    ANCHOR,
    ENTITIES,
    NO_ENTITY,
    SHORT_TITLE,
    TAGS,
    TITLE,
    WORDS,
    look_up_words,
)
from namelink.kb.store import Store
from namelink.kb.tables import create_list_column, flatten_list_column, read_table_chunks
from namelink.text.columns import decode_column, split_titles
from namelink.text.tokens import tokenize

MIN_SEVERITY, MAX_SEVERITY = -12.0, 30.0

# The intercept and slope of a list's maximum length, as a function of log2 of the inlinks.
_LIST_LENGTH_COEFFICIENTS = {
    "words": (-9, 4.5),
    "neighbours": (-3, 1.7),
    "beside": (-2, 1.6),
    "contexts": (3, 1.0),
}
_MIN_DESCRIPTION_LOG_INLINKS = 8  # base 2
_PAGE_BONUS_LINKS = 2
_BASE_VOCABULARY_SIZE, _MIN_VOCABULARY_SIZE = 200_000, 20_000
_MIN_TAG_ENTITIES = _MIN_PHRASE_ARTICLES = _MIN_RED_LINKS = 3  # at severity 0
_MAX_LIST_PAGE_ENTITIES = 400
_MIN_ANCHOR_ARTICLES = 1.5
_MIN_UNUSED_ALIAS_INLINKS = 8  # needed to keep an entity's aliases that no link uses


def compute_entity_importance(kb: Store) -> Weights:
    """Return each entity's inlinks, plus bonuses for a page and for a one-word title.

    A fractional term breaks ties by the title's rarest word: a rarely linked title of only common
    words is more often a chance match than a true mention.
    """
    attributes = kb.load_index(ENTITIES).attributes
    is_one_word = ~pc.match_substring(get_title_column(kb), " ").to_numpy(zero_copy_only=False)
    rarest_word_ids = np.concatenate(
        [
            _find_rarest_words(kb, chunk["title"])
            for chunk in read_table_chunks(kb.get_table_path("entities"), "title")
        ]
    )
    importance: Weights = (
        attributes["inlinks"] + _PAGE_BONUS_LINKS * ~attributes["link_only"] + is_one_word + 0.0
    )
    tie_breakers = np.arange(len(importance)) / max(len(importance), 1)
    importance[np.argsort(rarest_word_ids, stable=True)] += tie_breakers
    return importance


def _find_rarest_words(kb: Store, titles: pa.ChunkedArray) -> Ids:
    tokens, bounds = tokenize(kb.load_index(ALPHABET), decode_column(titles))
    look_up_words(kb.load_index(WORDS), tokens)
    is_unknown = (tokens["word"] < 0) & (tokens["key"] != 0)
    word_ids = np.append(np.where(is_unknown, len(kb.load_index(WORDS).idf), tokens["word"]), 0)
    rarest_word_ids: Ids = np.maximum.reduceat(word_ids, bounds[:-1])
    return rarest_word_ids


class Pruner:
    """Prunes table chunks, which must be passed in the order of `table_pruners`."""

    def __init__(self, kb: Store, severity: float, keep_mask: Mask) -> None:
        self.counts: Counter[str] = Counter()  # for the manifest
        self._kb, self._severity, self._scale = kb, severity, 2**severity
        self._inlinks = kb.load_index(ENTITIES).attributes["inlinks"]
        self._entity_id_map = create_id_mapping(keep_mask)
        word_ids = np.arange(len(kb.load_index(WORDS).idf))
        self._word_id_map = create_id_mapping(
            word_ids < max(_BASE_VOCABULARY_SIZE / self._scale, _MIN_VOCABULARY_SIZE)
        )
        self.retained_word_ratio = (self._word_id_map.max() + 1) / max(len(word_ids), 1)
        tags = kb.load_index(TAGS)
        is_list_page = tags.names.values[tags.names.bounds[:-1]] != ord("C")  # not "Category:"
        is_too_large = is_list_page & (
            tags.entity_counts > _MAX_LIST_PAGE_ENTITIES / min(self._scale, 1)
        )
        self._tag_id_map = create_id_mapping(
            (tags.entity_counts >= _MIN_TAG_ENTITIES * self._scale) & ~is_too_large
        )
        self._tag_sizes = np.zeros(len(self._tag_id_map), np.int32)
        self.table_pruners: dict[str, Callable[[pa.Table], pa.Table]] = {
            "entities": self._prune_entities,
            "names": self._prune_names,
            "signatures": self._prune_signatures,
            "contexts": self._prune_contexts,
            "entity_tags": self._prune_entity_tags,
            "tags": self._prune_tags,
            "words": self._prune_words,
            "phrases": self._prune_phrases,
            CUSTOM_TABLE: self._remap_custom_entities,
        }

    def _prune_entities(self, chunk: pa.Table) -> pa.Table:
        chunk, log_inlinks = self._select_retained_rows(chunk, "id")
        self.counts["entities"] += len(chunk)
        self.counts["entities_without_page"] += int(chunk["link_only"].to_numpy().sum())
        descriptions = pc.if_else(
            log_inlinks >= _MIN_DESCRIPTION_LOG_INLINKS, chunk["description"], None
        )
        return _replace_columns(chunk, description=descriptions, page_id=pa.nulls(len(chunk)))

    def _prune_names(self, chunk: pa.Table) -> pa.Table:
        """Prune senses, converting the links to a dropped entity into red links."""
        names = chunk["name"]
        old_ids = chunk["entity"].fill_null(NO_ENTITY).to_numpy()
        new_ids = self._entity_id_map[old_ids]
        is_red_link = new_ids == NO_ENTITY
        sources = chunk["sources"].to_numpy() & np.where(is_red_link, ANCHOR, 255).astype(np.uint8)
        link_counts, article_counts = chunk["links"].to_numpy(), chunk["articles"].to_numpy()
        inlinks = np.append(self._inlinks, 0)[old_ids]

        # Keep an anchor that only one article uses if it is a single capitalised word.
        is_capitalised_word = pc.match_substring_regex(names, r"^\p{Lu}\S*$").to_numpy()
        is_shared_anchor = article_counts >= _MIN_ANCHOR_ARTICLES * self._scale
        is_useful_anchor = is_shared_anchor | (
            is_capitalised_word & (inlinks > 2 * self._scale) & (self._severity < 1)
        )
        is_retained_sense = ~is_red_link & ((sources != ANCHOR) | is_useful_anchor)
        is_retained_sense &= (sources & (TITLE | SHORT_TITLE | ANCHOR) > 0) | (
            inlinks + 2 >= self._scale * _MIN_UNUSED_ALIAS_INLINKS
        )
        has_retained_sense = pc.is_in(
            names, names.filter(is_retained_sense).combine_chunks()
        ).to_numpy()
        keep_mask = is_retained_sense | (
            is_red_link
            & (link_counts > 0)
            & (has_retained_sense | (link_counts >= _MIN_RED_LINKS * self._scale))
        )
        self.counts["name_senses"] += int(is_retained_sense.sum())

        chunk = _replace_columns(
            chunk,
            name=names,
            entity=pa.array(new_ids, mask=is_red_link),
            sources=sources,
            articles=np.minimum(article_counts, 2),
        )
        return self._elide_title_names(
            chunk.filter(keep_mask), pa.array(old_ids[keep_mask], mask=is_red_link[keep_mask])
        )

    def _elide_title_names(self, names: pa.Table, old_ids: pa.Array) -> pa.Table:
        """Invert `read_names`, and group similar rows so that they compress better."""
        titles = get_title_column(self._kb).take(old_ids).cast(pa.string())
        is_title, is_short_title = (
            pc.equal(names["name"], spelling).fill_null(False).to_numpy()
            for spelling in (titles, split_titles(titles)[0])
        )
        elided_names = pc.if_else(is_title, None, pc.if_else(is_short_title, "", names["name"]))
        name_classes = np.where(is_title, 0, np.where(is_short_title, 1, 2))
        entity_ids = names["entity"].fill_null(NO_ENTITY).to_numpy()
        order = np.lexsort((entity_ids * (name_classes < 2), name_classes))
        return _replace_columns(names, name=elided_names).take(order)

    def _prune_signatures(self, chunk: pa.Table) -> pa.Table:
        chunk, log_inlinks = self._select_retained_rows(chunk, "entity")
        id_maps = {"words": self._word_id_map, "neighbours": self._entity_id_map, "beside": None}
        lists = {
            name: create_list_column(
                *_truncate_lists(
                    *_remap_lists(chunk[name], id_map), _compute_max_lengths(name, log_inlinks)
                )
            )
            for name, id_map in id_maps.items()
        }
        return _replace_columns(chunk, **lists)

    def _prune_contexts(self, chunk: pa.Table) -> pa.Table:
        """Keep each entity's most linked contexts, in ascending order of id."""
        chunk, log_inlinks = self._select_retained_rows(chunk, "entity")
        old_ids, bounds = flatten_list_column(chunk["contexts"])
        new_ids = self._entity_id_map[old_ids]
        inlink_order = np.lexsort((-self._inlinks[old_ids], _expand_row_indices(bounds)))
        keep_mask = np.zeros(len(old_ids), np.bool_)
        max_lengths = _compute_max_lengths("contexts", log_inlinks)
        keep_mask[_truncate_lists(inlink_order, bounds, max_lengths)[0]] = True
        values, bounds = _filter_lists(new_ids, bounds, keep_mask & (new_ids >= 0))
        self.counts["contexts"] += len(values)
        return _replace_columns(chunk, contexts=create_list_column(values, bounds))

    def _prune_entity_tags(self, chunk: pa.Table) -> pa.Table:
        chunk, _ = self._select_retained_rows(chunk, "entity")
        tags, bounds = _remap_lists(chunk["tags"], self._tag_id_map)
        np.add.at(self._tag_sizes, tags, 1)
        self.counts["entity_tags"] += len(tags)
        return _replace_columns(chunk, tags=create_list_column(tags, bounds))

    def _prune_tags(self, chunk: pa.Table) -> pa.Table:
        new_ids = self._tag_id_map[chunk["id"].to_numpy()]
        self.counts["tags"] += int((new_ids >= 0).sum())
        chunk = _replace_columns(chunk, id=new_ids, entities=self._tag_sizes[new_ids])
        return chunk.filter(new_ids >= 0)

    def _prune_words(self, chunk: pa.Table) -> pa.Table:
        chunk = chunk[: int(self._word_id_map.max()) + 1 - self.counts["words"]]
        self.counts["words"] += len(chunk)
        return chunk

    def _prune_phrases(self, chunk: pa.Table) -> pa.Table:
        unlinked_counts = chunk["articles"].to_numpy() - chunk["linked"].to_numpy()
        return chunk.filter(unlinked_counts >= _MIN_PHRASE_ARTICLES * self._scale)

    def _remap_custom_entities(self, chunk: pa.Table) -> pa.Table:
        """Keep all custom entities, and shift their ids down to follow the pruned wiki's."""
        dropped_count = len(self._inlinks) - int(self._entity_id_map.max()) - 1
        related_ids, bounds = flatten_list_column(chunk["related_ids"])
        article_ids = self._entity_id_map[np.minimum(related_ids, len(self._inlinks))]
        related_ids = np.where(
            related_ids < len(self._inlinks), article_ids, related_ids - dropped_count
        )
        related_column = create_list_column(*_filter_lists(related_ids, bounds, related_ids >= 0))
        return _replace_columns(
            chunk, id=chunk["id"].to_numpy() - dropped_count, related_ids=related_column
        )

    def _select_retained_rows(
        self, chunk: pa.Table, column: str
    ) -> tuple[pa.Table, NDArray[np.float64]]:
        """Return the remapped rows of retained entities, and their log2 inlinks less severity."""
        old_ids = chunk[column].to_numpy()
        new_ids = self._entity_id_map[old_ids]
        log_inlinks = np.log2(2 + self._inlinks[old_ids[new_ids >= 0]]) - self._severity
        return _replace_columns(chunk, **{column: new_ids}).filter(new_ids >= 0), log_inlinks


def create_id_mapping(keep_mask: Mask) -> EntityIds:
    """Return each item's new id, or -1 if dropped. An extra last element maps -1 to -1."""
    return np.append(np.where(keep_mask, np.cumsum(keep_mask) - 1, -1), -1).astype(np.int32)


def _replace_columns(chunk: pa.Table, **columns: object) -> pa.Table:
    return pa.table({name: chunk[name] for name in chunk.column_names} | columns)


def _compute_max_lengths(column: str, log_inlinks: NDArray[np.float64]) -> Counts:
    intercept, slope = _LIST_LENGTH_COEFFICIENTS[column]
    return (intercept + slope * log_inlinks).astype(np.int32)


def _expand_row_indices(bounds: Offsets) -> Ids:
    return np.repeat(np.arange(len(bounds) - 1, dtype=np.int32), np.diff(bounds))


def _filter_lists(values: Ids, bounds: Offsets, keep_mask: Mask) -> tuple[Ids, Offsets]:
    return values[keep_mask], np.append(0, np.cumsum(keep_mask))[bounds]


def _remap_lists(lists: pa.ChunkedArray, id_map: Ids | None) -> tuple[Ids, Offsets]:
    values, bounds = flatten_list_column(lists)
    values = values if id_map is None else id_map[values]
    return _filter_lists(values, bounds, values >= 0)


def _truncate_lists(values: Ids, bounds: Offsets, max_lengths: Counts) -> tuple[Ids, Offsets]:
    ends = np.repeat(bounds[:-1] + max_lengths, np.diff(bounds))
    return _filter_lists(values, bounds, np.arange(len(values)) < ends)
