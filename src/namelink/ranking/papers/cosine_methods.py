"""The cosine methods that Jačala compares: each is a vector space and a weight for the window."""

from namelink.kb.layout import TAGS
from namelink.ranking.papers.cosine import CosineMethod
from namelink.ranking.papers.vector_spaces import (
    CATEGORY_TERMS,
    ENTITY_CONCEPTS,
    ENTITY_TOPICS,
    MAX_CONCEPTS_PER_ARTICLE,
    TERM_WEIGHTS,
    TERMS,
    WORD_CONCEPTS,
    WORD_TOPICS,
    VectorSpace,
)


class EsaArticle(CosineMethod):
    """Explicit Semantic Analysis of the whole document: each article is a dimension."""

    indexes = (TERMS, TERM_WEIGHTS, WORD_CONCEPTS, ENTITY_CONCEPTS)
    window_weight = 0.0

    def load_space(self) -> VectorSpace:
        terms, _, words, entities = map(self.kb.load_index, self.indexes)
        return VectorSpace(
            int(words.width[0]), MAX_CONCEPTS_PER_ARTICLE, terms.rows, words.rows, entities.rows
        )


class Esa(EsaArticle):
    """Jačala's combined method: ESA of the document and of a window around the mention."""

    window_weight = 0.5


class Lsa(CosineMethod):
    """Latent Semantic Analysis: the dimensions are the term-concept matrix's singular vectors."""

    indexes = (TERMS, TERM_WEIGHTS, WORD_TOPICS, ENTITY_TOPICS)
    window_weight = 0.0

    def load_space(self) -> VectorSpace:
        terms, _, words, entities = map(self.kb.load_index, self.indexes)
        topic_count = int(words.width[0])
        return VectorSpace(topic_count, topic_count, terms.rows, words.rows, entities.rows)


class TfIdf(CosineMethod):
    """Bunescu and Paşca's tf-idf cosine between a window and an article with its categories."""

    indexes = (TERMS, TERM_WEIGHTS, CATEGORY_TERMS)
    window_weight = 1.0

    def load_space(self) -> VectorSpace:
        terms, idf, categories = map(self.kb.load_index, self.indexes)
        word_count, tags = int(idf.width[0]), self.kb.load_index(TAGS).by_entity
        return VectorSpace(
            word_count, word_count, terms.rows, tag_vectors=categories.rows, entity_tags=tags
        )
