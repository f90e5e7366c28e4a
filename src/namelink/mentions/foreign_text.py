"""Language identification: detecting the sentences that are not in the KB's language.

The method is a unigram likelihood-ratio test. A word's score is the log of its likelihood in
another language over that in the KB's. Names and quotations do not count as foreign evidence.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from namelink.jit import Arrays, declare_array, jit_internal, jit_no_refcount, kernel
from namelink.jit.hashing import SLOT, HashTable, find_value
from namelink.jit.types import Counts, Mask, Offsets, Positions, Record, Records, to_int64
from namelink.kb.indexes import Index
from namelink.mentions.batch import Mentions
from namelink.mentions.lexicon import (
    MAX_NAME_TOKENS,
    PARTICLE,
    PREFIX,
    TYPE_MIX,
    Lexicon,
    can_extend_phrase,
    extend_lexicon_key,
    get_bit_field,
    get_phrase_flags,
)
from namelink.text.sentences import PARAGRAPH
from namelink.text.tokens import CASELESS, LOWER, NO_GAP, NUMBER, SYMBOL, Token, Tokens

UNITS_PER_NAT = 8
_MAX_LANGUAGES = 63
SCRIPT_BLOCK_BITS = 4  # Unicode blocks are aligned to 16 code points
UNKNOWN_ROW, FOREIGN_SCRIPT_ROW, FIRST_WORD_ROW = range(3)
_MIN_DOCUMENT_SCORE = 5 * UNITS_PER_NAT
_MIN_SENTENCE_SCORE = 14 * UNITS_PER_NAT  # in a document that is otherwise in the KB's language
_MAX_NATIVE_SCORE = -3 * UNITS_PER_NAT
_KNOWN_NAME_SCORE = -4 * UNITS_PER_NAT  # of a clause that is only a name, as in a list
_RARITY_ALLOWANCE = UNITS_PER_NAT  # per clause, since posts often have a misspelt word
# Without a lower-case word, a clause with fewer foreign tokens than this may be a name. A caseless
# token of several letters counts twice, and is embedded if its document also has cased letters.
_MIN_CAPITALISED_TOKENS, _MIN_CASELESS_TOKENS, _MIN_EMBEDDED_CASELESS_TOKENS = 4, 3, 7

WORD_SCORES = np.dtype(
    [
        # lower case or caseless, if the text is in one of the word's languages
        ("lower", np.int8),
        ("capitalised", np.int8),
        ("unlisted_lower", np.int8),  # otherwise: from the word's rarity in the wiki
        ("unlisted_capitalised", np.int8),
    ]
)
_SENTENCE = np.dtype(
    [
        ("end_token", np.int64),
        ("unquoted_score", np.int64),
        ("quoted_score", np.int64),
        ("is_foreign", np.bool_),
    ],
    align=True,
)


@dataclass(frozen=True, eq=False)
class LanguageModel(Arrays):
    """Language scores by word. From FIRST_WORD_ROW, rows are the KB's words, then extra words."""

    word_scores: NDArray[np.void] = declare_array(WORD_SCORES)
    # a bit for each language that often uses it
    word_languages: NDArray[np.int64] = declare_array(np.int64)
    extra_words: HashTable = declare_array(SLOT)  # from a token's key or exact hash to its row
    foreign_scripts: Mask = declare_array(np.bool_)  # by code point >> SCRIPT_BLOCK_BITS


LANGUAGE_MODEL = Index(
    "language_model",
    1,
    LanguageModel,
    ("words",),
    "namelink.mentions.derive_language_model:derive_language_model",
)


@kernel
def find_foreign_text(
    model: LanguageModel,
    lexicon: Lexicon,
    tokens: Tokens,
    token_bounds: Offsets,
    mentions: Mentions,
    mention_bounds: Offsets,
) -> tuple[Mask, Positions]:
    """Return a mask of the mentions in foreign sentences, and the documents that have any."""
    is_foreign = np.zeros(len(mentions), np.bool_)
    documents, document_count = np.empty(len(token_bounds), np.int64), 0
    for document in range(len(token_bounds) - 1):
        start, end = token_bounds[document], token_bounds[document + 1]
        if not _can_be_foreign(model, tokens[start:end]):
            continue
        sentences = _score_sentences(model, lexicon, tokens[start:end])
        if not _classify_sentences(sentences):
            continue
        documents[document_count], document_count, index = document, document_count + 1, 0
        for row in range(mention_bounds[document], mention_bounds[document + 1]):
            token_index = min(mentions[row]["start_token"], end - 1) - start
            while sentences[index]["end_token"] <= token_index:
                index += 1
            is_foreign[row] = sentences[index]["is_foreign"]
    return is_foreign, documents[:document_count]


@jit_no_refcount
def _find_word_row(model: LanguageModel, token: Token) -> int:
    if token["first_char"] > 127:
        block = min(token["first_char"] >> SCRIPT_BLOCK_BITS, len(model.foreign_scripts) - 1)
        # such as "π"
        is_symbol = token["shape"] != CASELESS and token["end"] - token["start"] == 1
        if model.foreign_scripts[block] and not is_symbol:
            return FOREIGN_SCRIPT_ROW
    if token["shape"] == LOWER and token["exact_key"] != token["key"]:  # it has accents
        row = find_value(model.extra_words, token["exact_key"])
        if row >= 0:
            return row
    if token["word"] >= 0:
        return FIRST_WORD_ROW + to_int64(token["word"])
    return max(find_value(model.extra_words, token["key"]), UNKNOWN_ROW)


@jit_no_refcount
def _get_word_score(scores: Record, token: Token) -> int:
    is_lower = token["shape"] == LOWER or token["shape"] == CASELESS
    score = to_int64(scores["lower"] if is_lower else scores["capitalised"])
    # A capitalised word has half the score, unless it is sentence-initial.
    return max(score, 2 * score) if token["boundary_type"] and not is_lower else score


@jit_no_refcount
def _get_unlisted_score(scores: Record, token: Token) -> int:
    is_lower = token["shape"] == LOWER or token["shape"] == CASELESS
    return to_int64(scores["unlisted_lower"] if is_lower else scores["unlisted_capitalised"])


@jit_no_refcount
def _can_be_foreign(model: LanguageModel, tokens: Tokens) -> bool:
    """Prefilter a document without detecting names or quotations. Most return False."""
    document_score = sentence_score = max_sentence_score = 0
    for token in tokens:
        if token["boundary_type"]:
            sentence_score = 0
        if token["shape"] <= CASELESS:
            score = _get_word_score(model.word_scores[_find_word_row(model, token)], token)
            document_score, sentence_score = document_score + score, sentence_score + score
            max_sentence_score = max(max_sentence_score, sentence_score)
    return document_score >= _MIN_DOCUMENT_SCORE or max_sentence_score >= _MIN_SENTENCE_SCORE


@jit_internal
def _score_sentences(model: LanguageModel, lexicon: Lexicon, tokens: Tokens) -> Records:
    """Sum the clauses' scores. Text in quotation marks or brackets, or after a colon, is quoted."""
    sentence_count, min_caseless_tokens = 1, _MIN_CASELESS_TOKENS
    for token in tokens:
        sentence_count += token["boundary_type"] != 0
        if token["shape"] < CASELESS:
            min_caseless_tokens = _MIN_EMBEDDED_CASELESS_TOKENS
    sentences, votes = np.zeros(sentence_count, _SENTENCE), np.empty(_MAX_LANGUAGES, np.int64)
    sentence_count = start = language = 0
    is_in_quotes = is_in_brackets = is_after_colon = False
    while start < len(tokens):
        token, end = tokens[start], start + 1
        if token["boundary_type"] or start == 0:
            sentence_count += 1
            language = _choose_language(model, tokens[start:], votes)
            is_in_brackets = is_after_colon = False
            is_in_quotes &= token["boundary_type"] != PARAGRAPH
        sentence = sentences[sentence_count - 1]
        if token["shape"] <= NUMBER:
            while end < len(tokens) and _continues_clause(tokens, end):
                end += 1
            is_tag = start > 0 and token["gap"] == NO_GAP and _is_tag_sign(tokens[start - 1])
            clause = tokens[start + is_tag : end]
            score = _score_clause(model, lexicon, clause, language, min_caseless_tokens)
            if is_in_quotes or is_in_brackets or is_after_colon:
                sentence["quoted_score"] += score
            else:
                sentence["unquoted_score"] += score
        elif token["first_char"] == ord('"'):
            is_in_quotes = not is_in_quotes
        elif token["first_char"] == ord("'"):
            is_in_quotes = token["gap"] != NO_GAP
        elif token["first_char"] == ord("(") or token["first_char"] == ord(")"):
            is_in_brackets = token["first_char"] == ord("(")
        elif token["first_char"] == ord(":"):
            is_after_colon = True
        sentence["end_token"] = start = end
    return sentences[:sentence_count]


@jit_no_refcount
def _choose_language(model: LanguageModel, tokens: Tokens, votes: Counts) -> int:
    """Return the most likely foreign language of the first sentence, by weighted vote.

    Slang words do not agree on any one language.
    """
    for language in range(_MAX_LANGUAGES):
        votes[language] = 0
    best_language = 0
    for index, token in enumerate(tokens):
        if index and token["boundary_type"]:
            break
        row = _find_word_row(model, token) if token["shape"] <= CASELESS else UNKNOWN_ROW
        scores = model.word_scores[row]
        score = _get_word_score(scores, token) - _get_unlisted_score(scores, token)
        for language in range(_MAX_LANGUAGES):
            votes[language] += score * (model.word_languages[row] >> language & 1)
    for language in range(_MAX_LANGUAGES):
        if votes[language] > votes[best_language]:
            best_language = language
    return best_language


@jit_no_refcount
def _is_tag_sign(token: Token) -> bool:
    return bool(token["first_char"] == ord("@") or token["first_char"] == ord("#"))


@jit_no_refcount
def _continues_clause(tokens: Tokens, index: int) -> bool:
    """Return whether the token at `index` continues a clause.

    A clause is a run of words and numbers, including their internal hyphens and apostrophes.
    """
    token = tokens[index]
    if token["boundary_type"] or token["shape"] != SYMBOL:
        return bool(not token["boundary_type"] and token["shape"] <= NUMBER)
    if index + 1 == len(tokens) or token["gap"] != NO_GAP or tokens[index + 1]["gap"] != NO_GAP:
        return False
    is_joiner = token["first_char"] == ord("'") or token["first_char"] == ord("-")
    return bool(is_joiner and tokens[index + 1]["shape"] <= NUMBER)


@jit_no_refcount
def _score_clause(
    model: LanguageModel, lexicon: Lexicon, tokens: Tokens, language: int, min_caseless_tokens: int
) -> int:
    """Return the clause's score. Foreign evidence counts only if it cannot be just a name."""
    native_score = foreign_score = rarity_score = name_end = 0
    lower_count = capitalised_count = caseless_count = particle_count = 0
    for index, token in enumerate(tokens):
        if token["shape"] > CASELESS:
            continue
        if index >= name_end:
            name_end = index + _measure_known_name(lexicon, tokens[index : index + MAX_NAME_TOKENS])
            if index == 0 and name_end == len(tokens):
                return _KNOWN_NAME_SCORE
        row, is_lower = _find_word_row(model, token), token["shape"] == LOWER
        scores, is_listed = model.word_scores[row], model.word_languages[row] >> language & 1
        score = _get_word_score(scores, token) if is_listed else _get_unlisted_score(scores, token)
        word_class = lexicon.words[token["word"] + 1]["word_class"]
        is_counted = index >= name_end and word_class != PARTICLE and word_class != PREFIX
        if score <= 0:
            native_score += score * (index >= name_end or is_lower)
        elif index >= name_end:
            if is_listed:
                foreign_score += score
            else:
                rarity_score += score
            lower_count += is_counted and is_lower
            particle_count += word_class == PARTICLE
            caseless_count += (token["shape"] == CASELESS) * min(token["end"] - token["start"], 2)
            capitalised_count += is_counted and LOWER < token["shape"] < CASELESS
    is_long = capitalised_count >= _MIN_CAPITALISED_TOKENS or caseless_count >= min_caseless_tokens
    # One foreign word may be a name's particle or an abbreviation, as in "et al." and "i.e.".
    if is_long or (lower_count and lower_count + capitalised_count + particle_count > 1):
        return native_score + foreign_score + max(rarity_score - _RARITY_ALLOWANCE, 0)
    return native_score


@jit_no_refcount
def _measure_known_name(lexicon: Lexicon, tokens: Tokens) -> int:
    """Return the token count of the KB's longest multi-word name that starts `tokens`, or 0."""
    key = token_count = 0
    for index, token in enumerate(tokens):
        key = extend_lexicon_key(key, token)
        if (
            index
            and token["shape"] != SYMBOL
            and get_bit_field(get_phrase_flags(lexicon, key), TYPE_MIX)
        ):
            token_count = index + 1
        if not can_extend_phrase(lexicon, key):
            break
    return token_count


@jit_no_refcount
def _classify_sentences(sentences: Records) -> bool:
    """Set each sentence's `is_foreign`, and return whether any is.

    In a foreign document, a sentence is foreign unless it has evidence of the KB's language.
    """
    unquoted_score = quoted_score = foreign_count = 0
    for sentence in sentences:
        unquoted_score += sentence["unquoted_score"]
        quoted_score += sentence["quoted_score"]
    includes_quoted = unquoted_score > _MAX_NATIVE_SCORE
    is_foreign_document = unquoted_score + includes_quoted * quoted_score >= _MIN_DOCUMENT_SCORE
    for sentence in sentences:
        score = sentence["unquoted_score"] + includes_quoted * sentence["quoted_score"]
        min_score = _MAX_NATIVE_SCORE if is_foreign_document else _MIN_SENTENCE_SCORE
        sentence["is_foreign"] = score >= min_score
        foreign_count += score >= min_score
    return foreign_count > 0
