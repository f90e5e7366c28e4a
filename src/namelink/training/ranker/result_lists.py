"""Synthetic sports result lists, from the teams that an article and its tables link to."""

from collections.abc import Iterator, Sequence
from random import Random

from namelink.entity_types import FINE_TYPES, LOC
from namelink.training.articles import LabelledArticle
from namelink.training.ranker.documents import TrainingDocument
from namelink.training.ranker.gazetteer import AugmentationGazetteer

# In the format of `AugmentationText.result_lines`.
_STATISTICS_TEMPLATES = ("{} #\n{} #\n", "{} #, {} #, ", "{}: #\n{}: #\n", "{} # #\n{} # #\n")
_MIN_TEAMS_PER_LIST, _MAX_NAMES_PER_LIST, _MAX_LIST_COUNT = 4, 8, 3
_HEADING_PROBABILITY = 0.75
_CONCEPT_TYPE = FINE_TYPES.index("concept")


def generate_result_lists(
    gazetteer: AugmentationGazetteer, article: LabelledArticle, rng: Random
) -> Iterator[TrainingDocument]:
    """Yield lists of teams, and lists of locations with numbers as negative examples."""
    linked_ids = dict.fromkeys(
        [*(link[2] for link in article.links if link[2] >= 0), *article.table_entity_ids]
    )
    teams = [
        (home_name, entity_id)
        for entity_id in linked_ids
        if (home_name := gazetteer.find_team_home(entity_id))
    ]
    home_ids = {home_name: gazetteer.find_top_sense(home_name) for home_name, _ in teams}
    locations = [
        (home_name, location_id)
        for home_name, location_id in home_ids.items()
        if gazetteer.types[location_id] == LOC
    ]
    result_lines = gazetteer.language.augmentation.result_lines
    for _ in range(min(len(teams) // _MIN_TEAMS_PER_LIST, _MAX_LIST_COUNT)):
        heading = gazetteer.find_league(rng.choice(teams)[1]) or article.title
        if heading.istitle() and heading.count(" ") == 2 and rng.random() < 0.6:
            heading = "".join(filter(str.isupper, heading))
        heading *= rng.random() < _HEADING_PROBABILITY
        yield _format_list(heading, teams, rng.choice(result_lines), rng)
        if topic := gazetteer.sample_popular_sense(_CONCEPT_TYPE, rng):
            template = rng.choice(_STATISTICS_TEMPLATES if rng.random() < 0.9 else result_lines)
            yield _format_list(topic[0].capitalize(), locations, template, rng)


def _format_list(
    heading: str, senses: Sequence[tuple[str, int]], template: str, rng: Random
) -> TrainingDocument:
    text, links = f"{heading}:\n" if heading else "", []
    suffixes = template.split("{}")[1:]
    name_count = min(len(senses), rng.randint(2, _MAX_NAMES_PER_LIST))
    for index, (name, entity_id) in enumerate(rng.sample(senses, name_count)):
        links.append((len(text), len(text) + len(name), entity_id))
        suffix = suffixes[index % 2]
        text += name + "".join(
            str(rng.randrange(9)) if character == "#" else character for character in suffix
        )
    return TrainingDocument(text, links)
