"""Shallow syntax of a mention: the noun that it modifies, and its relation to the next mention."""

from namelink.candidates.wiki.embeddings import is_content_word
from namelink.candidates.wiki.indexes import FeatureIndexes, Profiles
from namelink.candidates.words import is_capitalised
from namelink.jit import jit_no_refcount
from namelink.mentions.batch import Batch, MentionRecord
from namelink.ranking.auto.chunks import Chunk
from namelink.text.sentences import is_list_separator
from namelink.text.tokens import LINE_BREAK, LOWER, NUMBER, SYMBOL, Tokens

# "Oslo and Bergen", "Oslo beat Bergen" or "Oslo to Bergen", and "Oslo 3 Bergen 1".
UNRELATED, COORDINATED, OPPOSITE, SCORELINE = range(4)
_MAX_COORDINATION_TOKENS, _MAX_GAP_TOKENS = 7, 3


@jit_no_refcount
def find_modified_noun(
    indexes: FeatureIndexes, tokens: Tokens, chunk: Chunk, mention: MentionRecord
) -> int:
    """Return the token index of the noun that `mention` modifies, or -1.

    In "Greek and Czech rivals", it is "rivals" for both mentions.
    """
    follows_coordinator, end = False, mention["end_token"]
    for token_index in range(end, min(end + _MAX_COORDINATION_TOKENS, chunk.document_end)):
        token = tokens[token_index]
        if token["boundary_type"] or not (
            is_list_separator(token) or (follows_coordinator and is_capitalised(token))
        ):
            is_noun = token["shape"] == LOWER and is_content_word(indexes, token["word"])
            return (
                token_index
                if is_noun and not follows_coordinator and not token["boundary_type"]
                else -1
            )
        follows_coordinator = is_list_separator(token)
    return -1


@jit_no_refcount
def is_nationality_context(profiles: Profiles, word: int) -> bool:
    """Return whether "Italian" before `word` is a nationality ("driver", but not "grammar")."""
    return bool(word >= len(profiles.is_language_context) or not profiles.is_language_context[word])


@jit_no_refcount
def classify_relation(batch: Batch, chunk: Chunk, mention_index: int) -> int:
    """Return the relation of a mention to the next. Either may be outside `chunk`."""
    if not chunk.start_mention <= mention_index < chunk.end_mention - 1:
        return UNRELATED
    mention = batch.mentions[mention_index]
    next_mention = batch.mentions[mention_index + 1]
    tokens = batch.tokens
    start, end = mention["end_token"], next_mention["start_token"]
    if (
        not start < end <= start + _MAX_GAP_TOKENS
        or mention["antecedent"] == next_mention["antecedent"]
    ):
        return UNRELATED
    is_coordinated, is_scoreline = True, tokens[start]["shape"] == NUMBER
    for token_index in range(start, end):
        if tokens[token_index]["boundary_type"] or tokens[token_index + 1]["boundary_type"]:
            return UNRELATED
        is_coordinated &= is_list_separator(tokens[token_index])
        is_scoreline &= NUMBER <= tokens[token_index]["shape"] <= SYMBOL
    if is_scoreline and tokens[end - 1]["shape"] == SYMBOL:
        # With a comma, it is a scoreline only if it fills a line; otherwise it may be a list.
        after_score_index = next_mention["end_token"] + 1
        is_scoreline = (
            after_score_index >= chunk.document_end
            or tokens[after_score_index]["gap"] >= LINE_BREAK
        )
        is_scoreline &= tokens[mention["start_token"]]["gap"] >= LINE_BREAK
    return SCORELINE if is_scoreline else COORDINATED if is_coordinated else OPPOSITE
