"""Data augmentation: transforms held-out articles to resemble users' input texts.

Articles are relabelled and cut to the lengths of posts and news stories. Their names are
substituted, and their letter case is partly changed.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from random import Random

from namelink.entity_types import FINE_TYPES, LANGUAGE
from namelink.training.articles import LabelledArticle
from namelink.training.ranker.documents import TrainingDocument
from namelink.training.ranker.gazetteer import AugmentationGazetteer
from namelink.training.ranker.name_substitution import substitute_names
from namelink.training.ranker.relabelling import relabel_article, resolve_current_country
from namelink.training.ranker.result_lists import generate_result_lists

_EXCERPT_LENGTHS = (4000, 1800, 700, 200, 200, 110, 110)
_CHARACTERS_PER_EXCERPT, _MAX_EXCERPT_COUNT = 700, 12
_MAX_WORD_LENGTH, _MIN_STORY_LENGTH = 20, 500
_SENTENCE_INITIAL_WORD = re.compile(r"[A-Z](?:(?<=\. .)|(?<=\n.))[a-z]+(?= ([a-z]+))")
_NEGATIVES_PER_EXAMPLE = 2
_CONTEXT_FREE_EXAMPLE_COUNT, _FILLER_SOURCE_LENGTH = 2, 2000
_DATELINE_PROBABILITY, _SETTLEMENT_TYPE = 0.25, FINE_TYPES.index("settlement")
_LOWER_CASE_RATE, _UPPER_CASE_RATE = 0.1, 0.04


def augment_article(
    gazetteer: AugmentationGazetteer, article: LabelledArticle, seed: int = 0
) -> list[TrainingDocument]:
    rng, document = Random(f"{seed}{article.title}"), relabel_article(gazetteer, article)
    excerpts = list(generate_result_lists(gazetteer, article, rng))
    excerpt_count = min(len(article.text) // _CHARACTERS_PER_EXCERPT + 1, _MAX_EXCERPT_COUNT)
    for length in rng.choices(_EXCERPT_LENGTHS, k=excerpt_count) if document.links else ():
        excerpt = _extract_excerpt(
            document, rng.choice(document.links), rng.randrange(length), length
        )
        excerpt = _randomise_case(substitute_names(gazetteer, excerpt, rng), length, rng)
        excerpts.append(
            _add_random_dateline(gazetteer, excerpt, rng) if length > _MIN_STORY_LENGTH else excerpt
        )
    return [
        *excerpts,
        *_generate_sentence_initial_examples(gazetteer, document, rng),
        *_generate_context_free_examples(gazetteer, document, rng),
    ]


def _generate_sentence_initial_examples(
    gazetteer: AugmentationGazetteer, document: TrainingDocument, rng: Random
) -> Iterator[TrainingDocument]:
    """Yield sentences that start with a name such as "Shell", as is common only in news.

    Each has negative examples: the same word, unlinked, replacing a sentence-initial noun.
    """
    conjunction = gazetteer.language.grammar.conjunction
    noun_ends = [
        match.end()
        for match in _SENTENCE_INITIAL_WORD.finditer(document.text)
        if gazetteer.is_common_noun(match[0].lower()) and not gazetteer.is_predicate(match[1])
    ]
    for start, end, entity_id in document.links:
        if entity_id < 0 or gazetteer.is_concept[entity_id]:
            continue
        name = document.text[start:end]
        word_suffix, *next_words = document.text[end : end + _MAX_WORD_LENGTH].split(" ")
        if (
            word_suffix
            or not next_words
            or not (next_words[0] == conjunction or gazetteer.is_predicate(next_words[0]))
        ):
            continue
        if not (name.istitle() and name.lower() in gazetteer.common_words):
            if not (gazetteer.is_company[entity_id] and gazetteer.common_word_organisations):
                continue
            name, entity_id = rng.choice(gazetteer.common_word_organisations)
        yield _build_excerpt_after_name(name, entity_id, document, end + 1, rng)
        for end in rng.sample(noun_ends, min(len(noun_ends), _NEGATIVES_PER_EXAMPLE)):
            text, links = _build_excerpt_after_name(name, entity_id, document, end + 1, rng)
            yield TrainingDocument(text, links[1:])


def _build_excerpt_after_name(
    name: str, entity_id: int, document: TrainingDocument, start: int, rng: Random
) -> TrainingDocument:
    """Return the linked `name`, followed by an excerpt of `document` from offset `start`."""
    document_tail = _extract_excerpt(
        document, (start, start, entity_id), 0, rng.choice(_EXCERPT_LENGTHS[3:])
    )
    return _prepend_name(name, entity_id, " ", document_tail)


def _generate_context_free_examples(
    gazetteer: AugmentationGazetteer, document: TrainingDocument, rng: Random
) -> Iterator[TrainingDocument]:
    """Yield popular names among a few random words, where only the prior is informative."""
    filler_words = [
        word for word in document.text[:_FILLER_SOURCE_LENGTH].split() if word.islower()
    ]
    for _ in range(_CONTEXT_FREE_EXAMPLE_COUNT if filler_words else 0):
        sense = gazetteer.sample_popular_sense(None, rng)
        if sense and not sense[0].islower() and gazetteer.fine_types[sense[1]] != LANGUAGE:
            # Sentence-initially, a common word would be ambiguous.
            min_left_words = sense[0].lower() in gazetteer.common_words
            left_words = rng.choices(filler_words, k=rng.randrange(min_left_words, 4))
            right_words = rng.choices(filler_words, k=rng.randrange(4))
            start = sum(len(word) + 1 for word in left_words)
            link = start, start + len(sense[0]), resolve_current_country(gazetteer, *sense)
            yield TrainingDocument(" ".join([*left_words, sense[0], *right_words]), [link])


def _prepend_name(
    name: str, entity_id: int, separator: str, document_tail: TrainingDocument
) -> TrainingDocument:
    prefix_length = len(name) + len(separator)
    links = [
        (start + prefix_length, end + prefix_length, target_id)
        for start, end, target_id in document_tail.links
    ]
    return TrainingDocument(
        name + separator + document_tail.text, [(0, len(name), entity_id), *links]
    )


def _extract_excerpt(
    document: TrainingDocument, link: tuple[int, int, int], left_length: int, length: int
) -> TrainingDocument:
    """Return about `length` characters, cut at spaces, with `left_length` before `link`."""
    start = document.text.rfind(" ", 0, max(link[0] - left_length, 0)) + 1
    end = document.text.find(" ", link[1] + length - left_length) % (len(document.text) + 1)
    start_index, end_index = (bisect_left(document.links, (offset,)) for offset in (start, end))
    excerpt_links = [
        (link_start - start, link_end - start, target_id)
        for link_start, link_end, target_id in document.links[start_index:end_index]
        if link_end <= end
    ]
    return TrainingDocument(document.text[start:end], excerpt_links)


def _add_random_dateline(
    gazetteer: AugmentationGazetteer, story: TrainingDocument, rng: Random
) -> TrainingDocument:
    if rng.random() < _DATELINE_PROBABILITY:
        town = gazetteer.sample_popular_sense(_SETTLEMENT_TYPE, rng)
        if town and "," not in town[0]:
            return _prepend_name(town[0].upper(), town[1], " - ", story)
    return story


def _randomise_case(document: TrainingDocument, length: int, rng: Random) -> TrainingDocument:
    """Randomly convert a short text to one letter case, or else one name to upper case."""
    text, random_value = document.text, rng.random()
    is_long = length > min(_EXCERPT_LENGTHS) * 2
    if is_long or random_value > 2 * (_LOWER_CASE_RATE + _UPPER_CASE_RATE):
        start, end, _ = rng.choice(document.links)
        if random_value > 0.8:
            text = text[:start] + text[start:end].upper() + text[end:]
    else:
        text = text.lower() if random_value < 2 * _LOWER_CASE_RATE else text.upper()
    return TrainingDocument(text, document.links) if len(text) == len(document.text) else document
