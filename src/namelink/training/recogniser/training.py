"""Training of the recogniser on held-out articles, and fine-tuning on labelled files.

Where a function takes `articles`, its `kb` must be built without them.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from namelink.entity_types import MISC, TYPES
from namelink.kb.store import Store
from namelink.labelled import LabelledDocument, read_labelled
from namelink.languages import load_language
from namelink.mentions import casing
from namelink.mentions.lexicon import LEXICON, NO_WORD_CLASS
from namelink.mentions.model import NEUTRAL_ROW_COUNT, RecogniserModel
from namelink.mentions.weights import StoredWeights, read_recogniser, write_recogniser
from namelink.training.articles import LabelledArticle
from namelink.training.recogniser.documents import (
    ANY_TYPE,
    LabelledText,
    LabelledTokens,
    augment_case,
    label_tokens,
)
from namelink.training.recogniser.fitting import fit_crf
from namelink.training.recogniser.lattices import Lattices, build_lattices
from namelink.training.recogniser.news import generate_news, group_names_by_type
from namelink.training.recogniser.wiki_labels import label_articles

_MIN_ARTICLE_COUNT = 100  # with fewer, the weights are left unchanged
_ARTICLES_PER_BATCH, _DOCUMENTS_PER_BATCH = 200, 1000
_ARTICLES_PER_STORY = 3


def train_from_scratch(
    kb: Store, articles: Iterable[LabelledArticle], files: Sequence[Path]
) -> StoredWeights:
    """Train new weights on `articles` and the labelled `files`."""
    weights = StoredWeights.create_untrained()
    model = _build_model(kb, weights)
    lattices = list(_generate_article_lattices(kb, model, articles))
    lattices += [batch for path in files for batch in _generate_file_lattices(kb, model, path)]
    fit_crf(weights.rows, lattices, epoch_count=6, learning_rate=0.12)
    return weights


def adapt_to_counts(weights: StoredWeights, kb: Store, articles: Iterable[LabelledArticle]) -> None:
    """Adapt the count features' weights to this wiki, with the lexical weights frozen."""
    if lattices := list(_generate_article_lattices(kb, _build_model(kb, weights), articles)):
        fit_crf(weights.rows, lattices, epoch_count=1, learning_rate=0.01, is_lexical=False)


def transfer_to_language(
    weights: StoredWeights, kb: Store, articles: Iterable[LabelledArticle]
) -> None:
    """Zero the lexical weights, and resume training from the language-neutral ones."""
    weights.rows[NEUTRAL_ROW_COUNT:] = 0
    if lattices := list(_generate_article_lattices(kb, _build_model(kb, weights), articles)):
        fit_crf(weights.rows, lattices, epoch_count=4, learning_rate=0.1)


def tune_recogniser(kb: Store, documents: Sequence[LabelledDocument], output_path: Path) -> None:
    weights = read_recogniser(kb)
    model = _build_model(kb, weights)
    # CoNLL input may have one sentence per line or none, so train on both.
    reformatted_documents = [
        document._replace(text=document.text.replace("\n", " "))
        if index % 2 and not document.has_links
        else document
        for index, document in enumerate(documents)
    ]
    lattices = []
    for start in range(0, len(reformatted_documents), _DOCUMENTS_PER_BATCH):
        labelled_tokens = _label_documents(
            kb, reformatted_documents[start : start + _DOCUMENTS_PER_BATCH]
        )
        _relax_incomplete_labels(labelled_tokens)
        lattices.append(build_lattices(model, labelled_tokens))
    fit_crf(weights.rows, lattices, epoch_count=12, learning_rate=0.2)
    write_recogniser(output_path, weights)


def _build_model(kb: Store, weights: StoredWeights) -> RecogniserModel:
    return RecogniserModel(kb.load_index(LEXICON), weights.to_crf_weights(), tuned_name_count=0)


def _relax_incomplete_labels(labelled_tokens: LabelledTokens) -> None:
    """Allow unlabelled names if most capitalised words have no label."""
    is_capitalised = labelled_tokens.attributes["orthography"][:-1] == casing.CAPITAL
    if 2 * np.sum(is_capitalised & labelled_tokens.labels["is_in_name"]) < np.sum(is_capitalised):
        labelled_tokens.labels["possible_types"][labelled_tokens.attributes["can_be_name"][:-1]] = (
            ANY_TYPE
        )


def _generate_article_lattices(
    kb: Store, model: RecogniserModel, articles: Iterable[LabelledArticle]
) -> Iterator[Lattices]:
    article_iterator, article_count, rng = iter(articles), 0, np.random.default_rng(0)
    name_pools: list[list[str]] = [[] for _ in TYPES]
    while article_batch := list(islice(article_iterator, _ARTICLES_PER_BATCH)):
        article_count += len(article_batch)
        if article_count < _MIN_ARTICLE_COUNT:
            return
        labelled_tokens = label_articles(kb, article_batch)
        yield build_lattices(model, augment_case(kb, labelled_tokens, rng))
        for name_pool, batch_names in zip(
            name_pools, group_names_by_type(labelled_tokens), strict=True
        ):
            name_pool += batch_names
    language = load_language(kb.manifest.site.language)
    if language.news.sentences and article_count:
        news = generate_news(name_pools, language, article_count // _ARTICLES_PER_STORY)
        yield build_lattices(model, augment_case(kb, label_tokens(kb, news), rng))


def _generate_file_lattices(kb: Store, model: RecogniserModel, path: Path) -> Iterator[Lattices]:
    """Yield a file's original and case-augmented lattices.

    A kind of name that the file never labels is left unconstrained.
    """
    labelled_tokens = _label_documents(kb, list(read_labelled(path)))
    labels, casings = labelled_tokens.labels, labelled_tokens.attributes["orthography"]
    if not (labels["type_mask"] == 1 << MISC).any():
        labels["possible_types"] |= (
            (casings[:-1] != casing.LOWER) * (casings[:-1] != casing.UNCASED) * np.uint8(1 << MISC)
        )
    # Capitalisation in posts is unreliable, and must not affect the weights for edited text.
    labels["possible_types"][
        (casings[:-1] == casing.CAPITAL)
        & (labelled_tokens.attributes["word_class"][:-1] == NO_WORD_CLASS)
    ] = ANY_TYPE
    # Datasets disagree on whether a handle or hashtag is a name.
    handle_indexes = np.flatnonzero(casings[:-2] == casing.TAG_SIGN) + 1
    labels["possible_types"][handle_indexes] = ANY_TYPE
    single_token_handles = handle_indexes[labels["end_token"][handle_indexes] == handle_indexes + 1]
    labels["end_token"][single_token_handles], labels["is_in_name"][single_token_handles] = 0, False
    yield build_lattices(model, labelled_tokens)
    yield build_lattices(model, augment_case(kb, labelled_tokens, np.random.default_rng(0)))


def _label_documents(kb: Store, documents: Sequence[LabelledDocument]) -> LabelledTokens:
    texts = [
        LabelledText(
            document.text,
            [
                (name.start, name.end, 1 << TYPES.index(name.type) if name.type else ANY_TYPE)
                for name in document.names
            ],
        )
        for document in documents
    ]
    return label_tokens(kb, texts)
