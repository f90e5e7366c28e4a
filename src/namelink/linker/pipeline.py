"""Runs the linking steps on batches of texts, and converts the predictions to results."""

import logging
import threading
import unicodedata
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import compress, islice

import numpy as np

from namelink.errors import create_message
from namelink.jit.types import Offsets, Positions
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.linker.custom.overlay import explain_overlay, open_custom_tables, open_rule_set
from namelink.linker.documents import TextWithSpans, pack_spans
from namelink.linker.fusion import compile_steps, run_fused
from namelink.linker.normalization import Composition, compose_texts
from namelink.linker.precompile import precompile_steps
from namelink.linker.predictions import (
    PredictionRows,
    Predictions,
    find_best_candidates,
    make_predictions,
)
from namelink.linker.results.entities import BatchEntities
from namelink.linker.results.links import Links, attach_details, make_links, rank_candidates
from namelink.linker.steps import (
    ScoredBatch,
    StepFunctions,
    StepTables,
    find_mentions,
    predict_links,
    score_mentions,
)
from namelink.linker.type_filter import EntityFilter
from namelink.mentions.batch import Batch
from namelink.mentions.foreign_text import LANGUAGE_MODEL, find_foreign_text
from namelink.mentions.input_spans import InputSpans
from namelink.mentions.recogniser import Recogniser, detect_names, resolve_mentions
from namelink.options import LinkerOptions
from namelink.ranking.registry import load_method_class, open_method
from namelink.text.buffers import Texts, join_texts

_is_nfc = partial(unicodedata.is_normalized, "NFC")
_EXPLAINED_CANDIDATE_COUNT = 4

log = logging.getLogger("namelink")


class Pipeline:
    """The per-batch processing behind a Linker. It is thread-safe."""

    def __init__(self, kb: KnowledgeBase, options: LinkerOptions) -> None:
        self.min_confidence = load_method_class(options.method).default_min_confidence
        if options.min_confidence is not None:
            self.min_confidence = float(options.min_confidence)
        with precompile_steps(options.method):
            self._kb, self.labels = kb, kb.labels
            recogniser = Recogniser(kb).tables
            language_model = kb.load_index(LANGUAGE_MODEL)
            self.custom, self.rules = open_custom_tables(kb), open_rule_set(kb)
            self.method = method = open_method(options.method, kb)
        self.entity_filter = EntityFilter(options.types, kb) if options.types else None
        self._concept_lexicon = recogniser.model.lexicon if options.concepts else None
        self._functions = StepFunctions(
            detect_names,
            resolve_mentions,
            find_foreign_text,
            lambda _, *fields: method.score(Batch(*fields)),
            make_predictions,
        )
        self.tables = StepTables(
            recogniser,
            method.tables,
            self.labels.entities,
            method.accepts_tentative_mentions,
            self.labels.custom_types.copy(),  # `fusion` compiles for a writable array
            language_model,
        )
        language = kb.manifest.site.language
        self._foreign_text_warning = create_message(
            f"Some text is not in the knowledge base's language ({language}), "
            "so its names were not linked",
            "Build a knowledge base for its language, as in "
            f"`namelink build {'fr' if language == 'de' else 'de'}wiki --out kb`, "
            "and use that with --kb.",
            client_remedy="Translate it, or ask the service's operator for a knowledge base "
            "in its language.",
        )
        # Acquired by the thread that logs the warning, and never released.
        self._warning_lock = threading.Lock()

    def find_mentions(self, texts: Texts, input_spans: InputSpans | None = None) -> Batch:
        """Detect the mentions in `texts`, which must be in NFC."""
        optional_steps = self._concept_lexicon, self.custom, self.rules
        return find_mentions(self._functions, self.tables, *optional_steps, *texts, input_spans)

    def predict(self, texts: Texts) -> Predictions:
        """Return the predictions of every type for `texts`, in any Unicode normal form."""
        predictions = self._run_steps(texts, None, compose_texts(texts), keep_scores=False)[0]
        if len(predictions.foreign_documents):
            self._warn_once()
        return predictions

    def link_batch(
        self, documents: Sequence[TextWithSpans], candidates: int, explain: bool
    ) -> list[Links]:
        texts, input_spans = [text for text, _ in documents], pack_spans(documents)
        joined_texts = join_texts(texts)
        composition = None if all(map(_is_nfc, texts)) else compose_texts(joined_texts)
        predictions, scored_batch = self._run_steps(
            joined_texts, input_spans, composition, candidates > 0 or explain
        )
        results = make_links(texts, BatchEntities(predictions, self.labels, self.entity_filter))
        if len(predictions.foreign_documents):
            self._warn_once()
            for document_index in predictions.foreign_documents.tolist():
                results[document_index].warning = self._foreign_text_warning
        if scored_batch:
            candidate_count = candidates or _EXPLAINED_CANDIDATE_COUNT
            self._add_details(results, scored_batch, composition, candidate_count, explain)
        if self.entity_filter:
            rows = predictions.rows
            mask = iter(
                self.entity_filter.compute_mask(rows["entity"].tolist(), rows["type"].tolist())
            )
            for links in results:
                links[:] = list(compress(links, islice(mask, len(links))))
        if input_spans:
            for links, (_, spans) in zip(results, documents, strict=True):
                if spans:
                    links_by_span = {link[:2]: link for link in links}
                    links[:] = [links_by_span[span] for span in spans if span in links_by_span]
        return results

    def _warn_once(self) -> None:
        if self._warning_lock.acquire(blocking=False):
            log.warning(self._foreign_text_warning)

    @cached_property
    def _fused_kernel(self) -> Callable[..., tuple[PredictionRows, Offsets, Positions]] | None:
        if not (score_kernel := self.method.score_kernel):
            return None
        addresses = compile_steps(score_kernel.function, self.tables)
        optional_steps = self._concept_lexicon, self.custom, self.rules
        return partial(run_fused, addresses, self.tables, *optional_steps, self.min_confidence)

    def _run_steps(
        self,
        texts: Texts,
        input_spans: InputSpans | None,
        composition: Composition | None,
        keep_scores: bool,
    ) -> tuple[Predictions, ScoredBatch | None]:
        """Return the predictions in the offsets of `texts`, and the scores if `keep_scores`."""
        if composition:
            spans = composition.compose_spans(input_spans)
            predictions, scored_batch = self._run_steps(composition.texts, spans, None, keep_scores)
            composition.restore_predictions(predictions.rows, input_spans)
            return predictions, scored_batch
        if not keep_scores and self._fused_kernel:
            return Predictions._make(self._fused_kernel(*texts, input_spans)), None
        functions = self._functions
        tables = self.tables
        batch = self.find_mentions(texts, input_spans)
        scored_batch = score_mentions(
            functions, tables, self.custom, self.rules, batch, input_spans
        )
        predictions = Predictions._make(
            predict_links(functions, tables, scored_batch, self.min_confidence)
        )
        return predictions, scored_batch if keep_scores else None

    def _add_details(
        self,
        results: list[Links],
        scored_batch: ScoredBatch,
        composition: Composition | None,
        candidate_count: int,
        explain: bool,
    ) -> None:
        """Attach its candidates to each link and, if `explain`, its explanation."""
        batch, selection_mask, method_scores, scores, _ = scored_batch
        rows = np.flatnonzero(selection_mask)
        ranked_candidates = rank_candidates(
            self.labels, scores.items, scores.ranges[rows], candidate_count
        )
        explanations = None
        if explain:
            best_entities = find_best_candidates(*method_scores)[0]
            explanations = self.method.explain(batch, method_scores, best_entities)
            explanations = explain_overlay(self._kb, batch, scores, explanations)
        antecedents = batch.mentions[batch.mentions["antecedent"][rows]]
        short_form_mask = (
            antecedents["first_occurrence"] != batch.mentions["first_occurrence"][rows]
        ) & self.method.follows_long_forms
        text_bounds = batch.text_bounds
        antecedent_spans = (antecedents["start"], antecedents["end"])
        if composition:
            text_bounds = composition.source_bounds
            antecedent_spans = composition.restore_spans(*antecedent_spans)
        columns = (column.tolist() for column in (rows, short_form_mask, *antecedent_spans))
        details = zip(ranked_candidates, *columns, strict=True)
        for links, offset in zip(results, text_bounds.tolist(), strict=False):
            for index, detail in enumerate(islice(details, len(links))):
                candidates, row, is_short_form, start, end = detail
                explanation = explanations[row] if explanations else None
                if explanation and is_short_form:
                    long_form = links.text[start - offset : end - offset]
                    explanation = explanation._replace(long_form=long_form)
                links[index] = attach_details(links[index], candidates, explanation)
