"""Synthetic news from templates and the wiki's names, to cover datelines and quotations."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from string import Formatter

import numpy as np

from namelink.entity_types import LOC, MISC, ORG, PER
from namelink.languages import Language
from namelink.languages.schema import NewsTemplates
from namelink.training.recogniser.documents import LabelledText, LabelledTokens

_SENTENCES_PER_STORY = 9
# A location counts as a country if enough adjectives share its stem.
_STEM_LENGTH, _MIN_ADJECTIVE_COUNT = 4, 5
_CAPITALISED_WORD = re.compile(r"\b[A-Z][a-z]{2,}\b")
_SURNAME_PATTERN = re.compile(r"(?:\b[a-z]+ )*\S+$")  # includes particles
_PARTNERSHIP_RATE, _INSTITUTE_RATE = 0.06, 0.12
_COMPANY_ENDING_WEIGHT = 5


def group_names_by_type(documents: LabelledTokens) -> list[list[str]]:
    """Return the surface forms of the names that have exactly one type, by type."""
    labels, tokens = documents.labels, documents.tokens
    text = documents.text.tobytes().decode("utf-32-le", "surrogatepass")
    name_lists = []
    for type_id in (PER, LOC, ORG, MISC):
        starts = np.flatnonzero((labels["end_token"] > 0) & (labels["type_mask"] == 1 << type_id))
        spans = zip(
            tokens["start"][starts], tokens["end"][labels["end_token"][starts] - 1], strict=True
        )
        name_lists.append([text[start:end] for start, end in spans])
    return name_lists


def generate_news(
    names_by_type_id: list[list[str]], language: Language, story_count: int
) -> list[LabelledText]:
    news, adjective_endings = language.news, language.adjective_endings
    company_endings = _list_company_endings(language)
    templates = [list(Formatter().parse(line)) for line in news.sentences]
    people = [name for name in names_by_type_id[PER] if " " in name]
    people += [name for name in people if _SURNAME_PATTERN.findall(name)[0][0].islower()] * 2
    adjectives = [
        name
        for name in names_by_type_id[MISC]
        if " " not in name and name.endswith(adjective_endings)
    ]
    # A town's name can denote its team, but a country is always a location.
    adjective_stem_counts = Counter(name[:_STEM_LENGTH] for name in adjectives)
    countries = [
        name
        for name in names_by_type_id[LOC]
        if adjective_stem_counts[name[:_STEM_LENGTH]] >= _MIN_ADJECTIVE_COUNT
    ]
    towns = [
        name
        for name in names_by_type_id[LOC]
        if adjective_stem_counts[name[:_STEM_LENGTH]] < _MIN_ADJECTIVE_COUNT
    ]
    name_pools = people, names_by_type_id[LOC], names_by_type_id[ORG], adjectives, countries, towns
    stems = [_CAPITALISED_WORD.findall(" ".join(name_list)) for name_list in names_by_type_id]
    rng = random.Random(0)
    stories = []
    for _ in range(story_count if all((*name_pools, *stems)) else 0):
        slots = _fill_name_slots(news, company_endings, name_pools, stems, rng)
        text = ""
        labels = []
        for template in rng.sample(templates, _SENTENCES_PER_STORY):
            for literal, slot, _, conversion in template:
                text += literal
                if slot in slots:
                    name, type_id = slots[slot]
                    name = name.upper() if conversion else name
                    labels.append((len(text), len(text) + len(name), 1 << type_id))
                    text += name
                elif slot:
                    text += _sample_filler(news, slot, rng)
            text += " " if text.endswith(".") else "\n"
        stories.append(LabelledText(text, labels))
    return stories


def _list_company_endings(language: Language) -> list[str]:
    """List company suffixes, oversampling abbreviations with and without a period."""
    token_words = language.tokens
    abbreviations = [
        f" {abbreviation}{period}"
        for abbreviation in token_words.abbreviated_company_suffixes
        for period in ("", ".")
    ]
    return [
        *(f" {suffix}" for suffix in token_words.company_suffixes),
        *abbreviations * _COMPANY_ENDING_WEIGHT,
        *language.news.company_endings * _COMPANY_ENDING_WEIGHT,
    ]


def _sample_filler(news: NewsTemplates, slot: str, rng: random.Random) -> str:
    if slot in news.fillers:
        return rng.choice(news.fillers[slot])
    return str(rng.randrange(*{"d": (1, 10), "n": (10, 32), "year": (1980, 2030)}[slot]))


def _fill_name_slots(
    news: NewsTemplates,
    company_endings: list[str],
    name_pools: Sequence[list[str]],
    stems: Sequence[list[str]],
    rng: random.Random,
) -> dict[str, tuple[str, int]]:
    slots: dict[str, tuple[str, int]] = {}
    for slot_suffix in ("3", "2", ""):
        person, location, organisation, adjective, country, town = map(rng.choice, name_pools)
        stem = rng.choice(rng.choice(stems))
        surname, partner_surname = (rng.choice(name_pools[0]).split()[-1] for _ in range(2))
        company_name = rng.choice(news.company_names).format(stem=stem, surname=surname)
        company = company_name + rng.choice(news.trades) + rng.choice(company_endings)
        if rng.random() < _INSTITUTE_RATE:
            topic = rng.choice(news.institute_topics)
            institute_noun = rng.choice(news.institute_nouns)
            organisation = (
                f"{surname} {institute_noun} {rng.choice(news.institute_prepositions)} {topic}"
            )
        if rng.random() < _PARTNERSHIP_RATE:
            company = rng.choice(news.partnerships).format(stem=stem, surname=partner_surname)
        slots |= {
            f"PER{slot_suffix}": (person, PER),
            f"surname{slot_suffix}": (_SURNAME_PATTERN.findall(person)[0], PER),
            f"LOC{slot_suffix}": (location, LOC),
            f"ORG{slot_suffix}": (organisation, ORG),
            f"town{slot_suffix}": (rng.choice((organisation, town, town)), ORG),
            f"nation{slot_suffix}": (country, LOC),
            f"adjective{slot_suffix}": (adjective, MISC),
            f"company{slot_suffix}": (company, ORG),
            f"short{slot_suffix}": (stem, ORG),
        }
    ministry = f"{rng.choice(news.portfolios)} {rng.choice(news.ministry_nouns)}"
    return slots | {"ministry": (ministry, ORG)}
