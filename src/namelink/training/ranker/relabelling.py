"""Relabelling of an article's links to follow the conventions of news annotation.

Editors link a name once, and rarely as a sentence's subject. They link a town and its region as one
span, and a nationality to a historical state, if at all.
"""

import re
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter

from namelink.entity_types import COUNTRY, LOC, PER
from namelink.training.articles import LabelledArticle
from namelink.training.ranker.documents import TrainingDocument
from namelink.training.ranker.gazetteer import AugmentationGazetteer

_Link = tuple[int, int, int]
# Each lookbehind follows the capital letter, so that the regex engine can skip to capitals.
_SUBJECT_PATTERN = re.compile(r"[A-Z](?:(?<=[.\n] .)|(?<=\n.))\w+(?= [a-z])")
_MODIFIER_TEMPLATE = (
    r"([A-Z](?<=[a-z] .)[a-z]+)(?=(?:(?:,| (?:{coordinator})) [A-Z][a-z]+)* ([a-z]+))"
)
_MAX_REPEATS_PER_ENTITY, _MAX_NATIONALITIES_PER_ARTICLE = 3, 4


def relabel_article(gazetteer: AugmentationGazetteer, article: LabelledArticle) -> TrainingDocument:
    links = [
        normalised_link
        for link in article.links
        for normalised_link in _normalise_link(gazetteer, article.text, link)
    ]
    merged_links, previous_end = [], 0
    added_links = [
        *_find_repeated_mentions(gazetteer, article, links),
        *_find_nationalities(gazetteer, article.text),
    ]
    # The sort is stable, so an original link precedes an added one with the same start.
    for start, end, entity_id in sorted(links + added_links, key=itemgetter(0)):
        if start >= previous_end:
            merged_links.append((start, end, entity_id))
            previous_end = end
    return TrainingDocument(article.text, merged_links)


def _normalise_link(gazetteer: AugmentationGazetteer, text: str, link: _Link) -> Iterator[_Link]:
    """Yield `link` with the current country, or usually as two for "Town, Region"."""
    start, end, entity_id = link
    name = text[start:end]
    if entity_id >= 0 and gazetteer.types[entity_id] == LOC:
        town_name, comma, region_name = name.partition(", ")
        region_id = gazetteer.find_top_sense(region_name) if comma and town_name else -1
        if region_id >= 0 and gazetteer.types[region_id] == LOC and start % 4:
            yield start, start + len(town_name), entity_id
            start, entity_id = end - len(region_name), region_id
    yield start, end, resolve_current_country(gazetteer, name, entity_id)


def resolve_current_country(gazetteer: AugmentationGazetteer, name: str, entity_id: int) -> int:
    """Return Germany's id for "German", whichever state was linked; else `entity_id`."""
    is_country = entity_id >= 0 and gazetteer.fine_types[entity_id] == COUNTRY and name.isalpha()
    country_id = gazetteer.find_country(name) if is_country else -1
    return country_id if country_id >= 0 else entity_id


def _find_nationalities(gazetteer: AugmentationGazetteer, text: str) -> Iterator[_Link]:
    """Yield country links for nationalities, since editors omit this most common sense."""
    pattern = _MODIFIER_TEMPLATE.format(
        coordinator="|".join(gazetteer.language.tokens.coordinators)
    )
    modifiers = (
        match for match in re.finditer(pattern, text) if gazetteer.can_follow_nationality(match[2])
    )
    links = ((*modifier.span(1), gazetteer.find_country(modifier[1])) for modifier in modifiers)
    return islice((link for link in links if link[2] >= 0), _MAX_NATIONALITIES_PER_ARTICLE)


def _find_repeated_mentions(
    gazetteer: AugmentationGazetteer, article: LabelledArticle, links: list[_Link]
) -> Iterator[_Link]:
    """Yield links for subjects that repeat a linked word or surname (one sense per text)."""
    linked_names = [
        (article.text[start:end], entity_id) for start, end, entity_id in reversed(links)
    ]
    if article.entity_id >= 0:
        linked_names.append((gazetteer.get_title(article.entity_id), article.entity_id))
    entity_ids_by_word = {
        name.rpartition(" ")[2] if gazetteer.types[entity_id] == PER else name: entity_id
        for name, entity_id in linked_names
        if entity_id >= 0 and not gazetteer.is_concept[entity_id]
    }
    remaining_counts = dict.fromkeys(entity_ids_by_word, _MAX_REPEATS_PER_ENTITY)
    for subject in _SUBJECT_PATTERN.finditer(article.text):
        word = subject[0]
        # An unlabelled common word would become a negative example.
        if remaining_counts.get(word) or (
            word in remaining_counts and word.lower() in gazetteer.common_words
        ):
            remaining_counts[word] = max(remaining_counts[word] - 1, 0)
            yield *subject.span(), entity_ids_by_word[word]
