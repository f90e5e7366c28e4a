"""Training of the ranker's local and global networks, from scratch or by fine-tuning."""

import random
from collections.abc import Iterable, Sequence

from namelink.candidates.wiki.indexes import open_feature_indexes
from namelink.jit.types import Mask
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.store import Store
from namelink.mentions.recogniser import Recogniser
from namelink.parallel import Mapper, map_ordered
from namelink.ranking.auto.features.alias import AliasFeature
from namelink.ranking.auto.features.columns import get_column_index
from namelink.ranking.auto.model import Ranker
from namelink.ranking.auto.network import Network
from namelink.training.articles import LabelledArticle
from namelink.training.network import TrainingSet, add_linear_term, fit_network
from namelink.training.ranker.augmentation import augment_article
from namelink.training.ranker.documents import TrainingDocument
from namelink.training.ranker.gazetteer import AugmentationGazetteer
from namelink.training.ranker.training_sets import TrainingSets

# With too few names to train from scratch, the starter's weights are fine-tuned or left unchanged.
_MIN_NAMES_FROM_SCRATCH, _MIN_NAMES_TO_TUNE = 30_000, 200
# Temperature scaling: users' texts are less predictable than the wiki's articles.
_TEMPERATURE = 1.25
# Added to a small wiki's scores, since few links and many red links make the model underconfident.
_SMALL_WIKI_PRIOR = {AliasFeature.IS_EXACT_ALIAS: 1.5, AliasFeature.EXACT_COMMONNESS: 3.0}


def train_ranker_on_articles(
    kb: KnowledgeBase,
    articles: Iterable[LabelledArticle],
    starter_ranker: Ranker,
    mapper: Mapper = map_ordered,
    seed: int = 0,
) -> Ranker:
    """Train a ranker on `articles`. `kb` must be built without them."""
    gazetteer = AugmentationGazetteer(kb)
    documents = [
        document for article in articles for document in augment_article(gazetteer, article, seed)
    ]
    name_count = sum(len(document.links) for document in documents)
    if name_count >= _MIN_NAMES_FROM_SCRATCH:
        return fit_ranker(kb, documents, None, mapper, gazetteer.is_concept)
    if name_count >= _MIN_NAMES_TO_TUNE:
        starter_ranker = fit_ranker(kb, documents, starter_ranker, mapper, gazetteer.is_concept)
    prior_weights = {
        get_column_index(feature): weight for feature, weight in _SMALL_WIKI_PRIOR.items()
    }
    return Ranker(
        starter_ranker.local_model, add_linear_term(starter_ranker.global_model, prior_weights)
    )


def fit_ranker(
    kb: Store,
    documents: Sequence[TrainingDocument],
    initial_ranker: Ranker | None,
    mapper: Mapper = map_ordered,
    concept_mask: Mask | None = None,
) -> Ranker:
    documents = list(documents)
    random.Random(0).shuffle(documents)  # the row limit may truncate the list
    training_sets = TrainingSets(
        open_feature_indexes(kb), Recogniser(kb), documents, mapper, concept_mask
    )
    local_model = _fit_calibrated_network(
        training_sets.build_local_set(), initial_ranker.local_model if initial_ranker else None
    )
    global_model = _fit_calibrated_network(
        training_sets.build_global_set(local_model),
        initial_ranker.global_model if initial_ranker else None,
    )
    return Ranker(local_model, global_model)


def _fit_calibrated_network(training_set: TrainingSet, initial_network: Network | None) -> Network:
    if initial_network:
        is_empty = len(training_set.candidate_counts) == 0
        return initial_network if is_empty else fit_network(training_set, initial_network)
    network = fit_network(training_set)
    network.output[:] /= _TEMPERATURE
    return network
