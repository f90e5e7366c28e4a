"""Name substitution: replaces the wiki's full names with forms used in news and posts."""

import re
from random import Random

from namelink.entity_types import COUNTRY, FINE_TYPES, LOC, ORG, PER, SPORTS_TEAM
from namelink.training.ranker.documents import TrainingDocument
from namelink.training.ranker.gazetteer import AugmentationGazetteer
from namelink.training.ranker.relabelling import resolve_current_country

_MAX_PREFIX_LENGTH = 40
_HONORIFIC_PATTERN = re.compile(r"(?<= )([A-Z][a-z]+ ){1,2}$")
_GENITIVE_TEMPLATE = r"([A-Z]\w+) {preposition} ([A-Z]\w+(?: [A-Z]\w+)?)"
_REGION_TYPE = FINE_TYPES.index("region")
_MIN_NOTABLE_INLINKS, _MIN_POPULAR_INLINKS = 20, 100
# The probability of each substitution.
_PRIVATE_PERSON_RATE, _HONORIFIC_RATE = 0.08, 0.25
_SURNAME_RATE, _NOTABLE_SURNAME_RATE = 0.03, 0.15
_ABBREVIATION_RATE, _INITIALISM_RATE, _HASHTAG_RATE = 0.3, 0.12, 0.04
_RANDOM_ENTITY_RATE, _GENITIVE_INVERSION_RATE = 0.05, 0.15
_TEAM_HOME_RATE, _TEAM_NICKNAME_RATE = 0.75, 0.2
_SHORT_FORM_RATE, _NATIONALITY_SWAP_RATE = 0.25, 0.5
_SHORT_FORM_TYPES = (FINE_TYPES.index("company"), SPORTS_TEAM)  # abbreviated after a full mention
_MAX_POST_LENGTH = 400  # characters


def substitute_names(
    gazetteer: AugmentationGazetteer, document: TrainingDocument, rng: Random
) -> TrainingDocument:
    text, segments, links, previous_end, output_length = document.text, [], [], 0, 0
    definite_article = gazetteer.language.grammar.definite_article.capitalize()
    team_style = rng.random()  # drawn once, since a text names all teams in one style
    short_forms: dict[int, tuple[str, int]] = {}  # the latest short form of each fine type
    for start, end, entity_id in document.links:
        prefix_start = max(previous_end, start - _MAX_PREFIX_LENGTH)
        prefix, name = text[prefix_start:start], text[start:end]
        if entity_id >= 0 and name[0].isupper():
            fine_type = gazetteer.fine_types[entity_id]
            if fine_type in short_forms and rng.random() < _SHORT_FORM_RATE:
                prefix = _strip_article(gazetteer, prefix)
                name, entity_id = short_forms[fine_type]
            else:
                prefix, name, entity_id = _substitute_name(
                    gazetteer, prefix, name, entity_id, team_style, rng
                )
            if fine_type in _SHORT_FORM_TYPES and entity_id >= 0 and " " in name:
                short_form = (
                    gazetteer.find_team_home(entity_id)
                    or name.removeprefix(f"{definite_article} ").split()[0]
                )
                short_forms[fine_type] = short_form, entity_id
            is_notable = (
                entity_id >= 0 and gazetteer.inlink_counts[entity_id] >= _MIN_NOTABLE_INLINKS
            )
            if len(text) < _MAX_POST_LENGTH and is_notable and rng.random() < _HASHTAG_RATE:
                prefix, name = f"{prefix}#", name.replace(" ", "").lower()
        segments += [text[previous_end:prefix_start], prefix, name]
        output_length += prefix_start - previous_end + len(prefix) + len(name)
        links.append((output_length - len(name), output_length, entity_id))
        previous_end = end
    return TrainingDocument("".join([*segments, text[previous_end:]]), links)


def _substitute_name(
    gazetteer: AugmentationGazetteer,
    prefix: str,
    name: str,
    entity_id: int,
    team_style: float,
    rng: Random,
) -> tuple[str, str, int]:
    """Return the new prefix text, name and entity id for one link."""
    if rng.random() < _RANDOM_ENTITY_RATE and not gazetteer.is_concept[entity_id]:
        # A post may mention a popular entity without any of its usual context words.
        sense = gazetteer.sample_popular_sense(gazetteer.fine_types[entity_id], rng)
        name, entity_id = sense or (name, entity_id)
        entity_id = resolve_current_country(gazetteer, name, entity_id)
    language = gazetteer.language
    entity_type = gazetteer.types[entity_id]
    inlink_count = gazetteer.inlink_counts[entity_id]
    random_value = rng.random()
    if gazetteer.fine_types[entity_id] == COUNTRY and gazetteer.find_country(name) == entity_id:
        # Sample uniformly, since many languages have far more links than their countries.
        if random_value < _NATIONALITY_SWAP_RATE and gazetteer.nationalities:
            return prefix, *rng.choice(gazetteer.nationalities)
    elif entity_type == PER:
        if (
            random_value < _PRIVATE_PERSON_RATE
            and " " in name
            and (namesake := gazetteer.sample_namesake(rng))
        ):
            return prefix, *namesake
        is_notable = inlink_count >= _MIN_NOTABLE_INLINKS
        surname_rate = _NOTABLE_SURNAME_RATE if is_notable else _SURNAME_RATE
        if random_value < _PRIVATE_PERSON_RATE + surname_rate:
            return prefix, name.split()[-1], entity_id
        if random_value > 1 - _HONORIFIC_RATE and (honorific := _HONORIFIC_PATTERN.search(prefix)):
            return prefix[: honorific.start()], honorific[0] + name, entity_id
    elif (home_name := gazetteer.find_team_home(entity_id)) and name.startswith(f"{home_name} "):
        if team_style < _TEAM_HOME_RATE:
            return _strip_article(gazetteer, prefix), home_name, entity_id
        if random_value < _TEAM_NICKNAME_RATE and name.endswith(language.grammar.plural_suffix):
            return prefix, name.removeprefix(f"{home_name} "), entity_id
    elif gazetteer.fine_types[entity_id] == _REGION_TYPE and prefix.endswith(", "):
        if random_value < _ABBREVIATION_RATE:
            name = _abbreviate_region(name, rng)
    elif (
        entity_type in (LOC, ORG)
        and inlink_count >= _MIN_POPULAR_INLINKS
        and random_value > 1 - _INITIALISM_RATE
        and " " in name
    ):
        return prefix, "".join(word[0] for word in name.split() if word[0].isupper()), entity_id
    elif (
        entity_type != LOC
        and random_value < _GENITIVE_INVERSION_RATE
        and (phrase := _match_genitive(gazetteer, name))
    ):
        return prefix, f"{phrase[2]} {phrase[1]}", entity_id
    elif random_value < (0.3 if gazetteer.is_company[entity_id] else 0.03 * (entity_type == ORG)):
        has_suffix = name.rstrip(".").endswith(language.tokens.company_suffixes)
        if not has_suffix:
            name = f"{name} {rng.choice(language.augmentation.company_suffixes)}"
    return prefix, name, entity_id


def _strip_article(gazetteer: AugmentationGazetteer, text: str) -> str:
    """Remove a definite article and its space from the end of `text`."""
    article = gazetteer.language.grammar.definite_article
    return re.sub(rf"\b(?:{article}|{article.capitalize()}) $", "", text)


def _match_genitive(gazetteer: AugmentationGazetteer, name: str) -> re.Match[str] | None:
    preposition = gazetteer.language.grammar.genitive_preposition
    return re.fullmatch(_GENITIVE_TEMPLATE.format(preposition=preposition), name)


def _abbreviate_region(name: str, rng: Random) -> str:
    """Abbreviate `name` as a postal code or in newspaper style."""
    *leading_words, last_word = name.split()
    if len(leading_words) > 1 or len(last_word) < 4:
        return name
    if rng.random() < 0.6:
        return (
            leading_words[0][0] + last_word[0]
            if leading_words
            else last_word[0] + rng.choice(last_word[1] + last_word[-1])
        ).upper()
    endings = (
        [last_word[0]]
        if leading_words
        else [last_word[0] + last_word[-1], last_word[:3], last_word[:4]]
    )
    return "".join(f"{word[0]}." for word in leading_words) + f"{rng.choice(endings)}."
