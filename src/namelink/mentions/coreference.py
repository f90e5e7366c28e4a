"""Name coreference by ordered rules: each short form takes its long form as antecedent."""

import numpy as np
from numpy.typing import NDArray

from namelink.entity_types import LOC, MISC, ORG, PER
from namelink.jit import jit_internal, jit_no_refcount
from namelink.jit.hashing import (
    HASH_BASE,
    HashTable,
    create_hash_table,
    extend_hash,
    find_value,
    intern_key,
)
from namelink.jit.types import Offsets, Record, to_int64
from namelink.mentions import casing
from namelink.mentions.abbreviations import UNDEFINED
from namelink.mentions.batch import AUTHOR, REGULAR, TENTATIVE, MentionRecord, Mentions
from namelink.mentions.casing import AttrsByToken
from namelink.mentions.lexicon import (
    COMPANY,
    CONJUNCTION,
    HIGH_LINK_COUNT,
    JUNIOR,
    LINK_COUNT,
    MAX_NAME_TOKENS,
    POSSESSIVE,
    PREFIX,
    TOP_LINK_COUNT,
    TYPE_MIX,
    Lexicon,
    get_bit_field,
    get_main_type,
)
from namelink.mentions.locations import compute_region_key, is_location_pair
from namelink.mentions.model import TYPE_COUNT, RecogniserModel
from namelink.mentions.phrases import look_up_phrase, skip_titles, trim_symbols
from namelink.text.keys import (
    compute_form_key,
    compute_name_key,
    compute_phrase_key,
    extend_phrase_key,
)
from namelink.text.tokens import UPPER, Tokens

# The rules that derive a short form from a long form, in order of precedence.
(
    _CASE_RULE,
    _SURNAME_RULE,
    _FORENAME_RULE,
    _COMPANY_RULE,
    _PREFIX_RULE,
    _SUFFIX_RULE,
    _INITIALS_RULE,
) = range(7)
_MAX_SHORT_FORMS = 13  # per name
_MAX_DATELINE_TOKENS = 10
_MENTION_TYPE_WEIGHT = 0.4  # in type smoothing; the rest is the mean of its coreference chain

# A surface form: one spelling of a name. Its token range excludes titles and surrounding symbols.
_FORM = np.dtype(
    [
        ("first_mention", np.int32),  # row of its first mention
        ("start_token", np.int32),
        ("end_token", np.int32),
        ("antecedent", np.int32),  # index of a form
        ("mention_count", np.int32),
        # row of the long form that the text defines, or UNDEFINED
        ("definition", np.int32),
        ("region_key", np.int64),  # key of the following region, as in "Portland, ME"
        ("category", np.uint8),  # of its first mention
        ("is_in_region_pair", np.bool_),  # the town or the abbreviation in "Portland, ME"
        ("is_dateline", np.bool_),
        ("types", np.float32, TYPE_COUNT),  # summed over its mentions
    ],
    align=True,
)
_Form = Record
_Forms = NDArray[np.void]


@jit_internal
def resolve_coreference(
    model: RecogniserModel, tokens: Tokens, attrs: AttrsByToken, mentions: Mentions, bounds: Offsets
) -> None:
    """Set each mention's first occurrence and antecedent, and smooth types within each chain.

    An antecedent that is not UNDEFINED on entry is the long form that the text defines.
    """
    for document in range(len(bounds) - 1):
        start, end = bounds[document], bounds[document + 1]
        document_mentions, forms = mentions[start:end], np.zeros(end - start, _FORM)
        forms = forms[
            : _collect_forms(
                tokens,
                attrs,
                document_mentions,
                start,
                create_hash_table(len(document_mentions)),
                forms,
            )
        ]
        capacity = 0
        for form in forms:
            capacity += _MAX_SHORT_FORMS if form["end_token"] - form["start_token"] > 1 else 1
        short_forms = create_hash_table(capacity)
        for form_index, form in enumerate(forms):
            _index_short_forms(tokens, attrs, form, form_index, short_forms)
        for form_index, form in enumerate(forms):
            form["antecedent"] = _find_antecedent(
                model.lexicon, tokens, attrs, forms, form_index, short_forms
            )
        for form_index, form in enumerate(forms):
            if form["definition"] != UNDEFINED:
                _set_antecedent(
                    forms, form_index, to_int64(mentions[form["definition"]]["antecedent"])
                )
        _merge_chains(forms, document_mentions, model.tuned_name_count != 0)


@jit_no_refcount
def _collect_forms(
    tokens: Tokens,
    attrs: AttrsByToken,
    mentions: Mentions,
    first_row: int,
    form_indexes: HashTable,
    forms: _Forms,
) -> int:
    """Fill `forms` and return their count.

    Each mention's antecedent temporarily holds the index of its form.
    """
    form_count, region_start = 0, -1
    for row, mention in enumerate(mentions):
        start, end, category = (
            to_int64(mention["start_token"]),
            to_int64(mention["end_token"]),
            mention["category"],
        )
        # An author differs from a town of that name, and each tentative mention has its own form.
        key, abbreviation_key = (
            compute_form_key(tokens, start, end),
            compute_region_key(tokens, mention),
        )
        if category == TENTATIVE and _is_defined(
            forms, find_value(form_indexes, extend_hash(key, HASH_BASE, 0))
        ):
            mention["is_reported"], mention["category"] = True, REGULAR
        key = extend_hash(
            key, HASH_BASE, row + 2 if mention["category"] == TENTATIVE else category == AUTHOR
        )
        form_index = intern_key(form_indexes, key, form_count)
        # Homonyms differ by region. An unabbreviated location may just be the next list item, so it
        # separates this mention only from one that also has a region.
        qualifier_key = abbreviation_key
        if not abbreviation_key and is_location_pair(tokens, mentions, row):
            qualifier_key = compute_name_key(
                tokens, end + 1, to_int64(mentions[row + 1]["end_token"])
            )
        previous_qualifier_key = forms[form_index]["region_key"]
        if (
            form_index < form_count
            and qualifier_key != previous_qualifier_key
            and (abbreviation_key or (qualifier_key and previous_qualifier_key))
        ):
            form_index = intern_key(
                form_indexes, extend_hash(key, HASH_BASE, qualifier_key), form_count
            )
        form = forms[form_index]
        if form_index == form_count:
            form["first_mention"], form["antecedent"], form["definition"] = (
                first_row + row,
                form_index,
                UNDEFINED,
            )
            form["start_token"], form["end_token"] = _trim_mention(attrs, mention)
            form["category"], form["region_key"] = category, qualifier_key
            form["is_in_region_pair"] = abbreviation_key != 0 or start == region_start
            form_count += 1
        if form["definition"] == UNDEFINED:
            form["definition"] = mention["antecedent"]
        mention["antecedent"], mention["is_dateline"] = (
            form_index,
            _is_dateline(tokens, attrs, mention),
        )
        form["is_dateline"] |= mention["is_dateline"]
        region_start = end + 1 if abbreviation_key else -1
        _accumulate_types(form, mention, to_int64(1))
    return form_count


@jit_no_refcount
def _is_defined(forms: _Forms, form_index: int) -> bool:
    return bool(form_index >= 0 and forms[form_index]["definition"] != UNDEFINED)


@jit_no_refcount
def _set_antecedent(forms: _Forms, short_index: int, long_index: int) -> None:
    """Make form `long_index` the antecedent of `short_index`, unless that creates a cycle."""
    root_index = long_index
    while root_index != short_index and forms[root_index]["antecedent"] != root_index:
        root_index = to_int64(forms[root_index]["antecedent"])
    if root_index != short_index:
        forms[short_index]["antecedent"] = long_index


@jit_no_refcount
def _merge_chains(forms: _Forms, mentions: Mentions, is_tuned: bool) -> None:
    """Follow each chain of antecedents to its root, and smooth its mentions' types."""
    for form_index, form in enumerate(forms):
        while forms[form["antecedent"]]["antecedent"] != form["antecedent"]:
            form["antecedent"] = forms[form["antecedent"]]["antecedent"]
        if form["antecedent"] != form_index:
            _accumulate_types(forms[form["antecedent"]], form, to_int64(form["mention_count"]))
    for mention in mentions:
        form = forms[mention["antecedent"]]
        root_form = forms[form["antecedent"]]
        mention["is_tuned"] = is_tuned
        mention["first_occurrence"], mention["antecedent"] = (
            form["first_mention"],
            root_form["first_mention"],
        )
        for type_index in range(TYPE_COUNT):
            chain_share = (
                (1 - _MENTION_TYPE_WEIGHT)
                * root_form["types"][type_index]
                / root_form["mention_count"]
            )
            mention["types"][type_index] = (
                _MENTION_TYPE_WEIGHT * mention["types"][type_index] + chain_share
            )


@jit_no_refcount
def _is_dateline(tokens: Tokens, attrs: AttrsByToken, mention: MentionRecord) -> bool:
    """Return whether `mention` is upper case, and a dash follows before any lower-case word."""
    start, end = mention["start_token"], mention["end_token"]
    if start == end or tokens[start]["shape"] != UPPER:
        return False
    if not tokens[start]["boundary_type"] and attrs[start - 1]["orthography"] == casing.LOWER:
        return False
    for index in range(end, min(end + _MAX_DATELINE_TOKENS, len(tokens))):
        orthography = attrs[index]["orthography"]
        if tokens[index]["boundary_type"] or orthography == casing.LOWER:
            break
        if orthography == casing.DASH and tokens[index]["first_char"] != ord(":"):
            return bool(mention["types"][LOC] > 0.1)
    return False


@jit_no_refcount
def _accumulate_types(form: _Form, source: _Form | MentionRecord, mention_count: int) -> None:
    form["mention_count"] += mention_count
    for type_index in range(TYPE_COUNT):
        form["types"][type_index] += source["types"][type_index]


@jit_no_refcount
def _get_type_share(form: _Form, type_index: int) -> float:
    return form["types"][type_index] / form["mention_count"]  # type: ignore[no-any-return]


@jit_no_refcount
def _trim_mention(attrs: AttrsByToken, mention: MentionRecord) -> tuple[int, int]:
    start, end = trim_symbols(
        attrs, to_int64(mention["start_token"]), to_int64(mention["end_token"])
    )
    return skip_titles(attrs, start, end) if mention["types"][PER] > 0.5 else start, end


@jit_no_refcount
def _is_upper_case(attrs: AttrsByToken, form: _Form) -> bool:
    for index in range(form["start_token"], form["end_token"]):
        orthography = attrs[index]["orthography"]
        if orthography <= casing.NUMBER and orthography not in (
            casing.ACRONYM,
            casing.LETTER,
            casing.ALL_CAPS,
        ):
            return False
    return True


@jit_no_refcount
def _index_short_forms(
    tokens: Tokens, attrs: AttrsByToken, form: _Form, form_index: int, short_forms: HashTable
) -> None:
    """Insert the possible short forms of `form` into `short_forms`. The first insertion wins."""
    start, end = to_int64(form["start_token"]), to_int64(form["end_token"])
    if not start < end <= start + MAX_NAME_TOKENS or form["category"] in (AUTHOR, TENTATIVE):
        return
    if not _is_upper_case(attrs, form) and attrs[start]["orthography"] != casing.LOWER:
        intern_key(
            short_forms,
            extend_hash(compute_phrase_key(tokens, start, end), HASH_BASE, _CASE_RULE),
            form_index,
        )
    full_end = end
    while end - start > 1 and attrs[end - 1]["word_class"] in (COMPANY, JUNIOR):
        start, end = trim_symbols(attrs, start, end - 1)
    if end < full_end and attrs[full_end - 1]["word_class"] == COMPANY:
        intern_key(
            short_forms,
            extend_hash(compute_phrase_key(tokens, start, end), HASH_BASE, _COMPANY_RULE),
            form_index,
        )
    is_person = _get_type_share(form, PER) > 0.5
    initials_key = all_initials_key = word_count = 0
    for index in range(start, full_end):
        token_attrs = attrs[index]
        is_possessive = token_attrs["word_class"] == POSSESSIVE
        if token_attrs["orthography"] > casing.NUMBER or (
            is_possessive and attrs[index - 1]["orthography"] == casing.APOSTROPHE
        ):
            continue
        letter = tokens[index]["first_char"] | 32
        is_function_word = PREFIX <= token_attrs["word_class"] <= CONJUNCTION
        if index < end:
            all_initials_key = (
                extend_hash(all_initials_key, HASH_BASE, letter)
                if word_count or not is_function_word
                else 0
            )
        if not is_function_word and (index < end or word_count < 3):
            initials_key = extend_hash(initials_key, HASH_BASE, letter)
        if start < index < end and word_count <= 3 and (tokens[index]["gap"] or is_person):
            suffix_key, prefix_key = (
                compute_phrase_key(tokens, index, end),
                compute_phrase_key(tokens, start, index),
            )
            if is_person:
                intern_key(
                    short_forms, extend_hash(suffix_key, HASH_BASE, _SURNAME_RULE), form_index
                )
                if word_count == 1:
                    intern_key(
                        short_forms, extend_hash(prefix_key, HASH_BASE, _FORENAME_RULE), form_index
                    )
                elif index == end - 1:
                    forename_key = compute_phrase_key(tokens, start, start + 1)
                    intern_key(
                        short_forms,
                        extend_hash(
                            extend_phrase_key(forename_key, tokens[index]), HASH_BASE, _SURNAME_RULE
                        ),
                        form_index,
                    )
            elif not is_function_word and attrs[index - 1]["can_be_name"]:
                intern_key(
                    short_forms, extend_hash(prefix_key, HASH_BASE, _PREFIX_RULE), form_index
                )
                intern_key(
                    short_forms, extend_hash(suffix_key, HASH_BASE, _SUFFIX_RULE), form_index
                )
        word_count += 1
    if word_count > 1 + is_person and attrs[start]["orthography"] != casing.LOWER:
        intern_key(short_forms, extend_hash(initials_key, HASH_BASE, _INITIALS_RULE), form_index)
        intern_key(
            short_forms, extend_hash(all_initials_key, HASH_BASE, _INITIALS_RULE), form_index
        )


@jit_no_refcount
def _find_antecedent(
    lexicon: Lexicon,
    tokens: Tokens,
    attrs: AttrsByToken,
    forms: _Forms,
    form_index: int,
    short_forms: HashTable,
) -> int:
    """Return the index of the long form of form `form_index`, or `form_index` if it has none."""
    form = forms[form_index]
    start, end = to_int64(form["start_token"]), to_int64(form["end_token"])
    if (
        not start < end <= start + MAX_NAME_TOKENS
        or attrs[end - 1]["orthography"] == casing.CASELESS
    ):
        return form_index
    if attrs[end - 1]["orthography"] == casing.LOWER and not attrs[end - 1]["can_be_name"]:
        return form_index
    if form["category"] == TENTATIVE or (form["is_in_region_pair"] and not form["is_dateline"]):
        return form_index
    key, is_upper_case = compute_phrase_key(tokens, start, end), _is_upper_case(attrs, form)
    phrase_flags = look_up_phrase(lexicon, tokens, attrs, start, end)[1]
    for rule in range(_INITIALS_RULE + 1):
        if rule == _INITIALS_RULE:
            key = compute_name_key(tokens, start, end)
        long_index = find_value(short_forms, extend_hash(key, HASH_BASE, rule))
        if long_index < 0 or long_index == form_index:
            continue
        long_form = forms[long_index]
        if rule == _CASE_RULE:
            is_long = tokens[end - 1]["end"] - tokens[start]["start"] > 2
            if is_upper_case and is_long and not form["is_dateline"]:
                return long_index
        elif _count_words(tokens, long_form) > _count_words(tokens, form) and (
            is_upper_case or rule != _INITIALS_RULE
        ):
            long_start, long_end = (
                to_int64(long_form["start_token"]),
                to_int64(long_form["end_token"]),
            )
            if rule == _INITIALS_RULE and tokens[long_start]["key"] == key:
                continue  # "UN" of "UN Network"
            # A company's full name is the strongest evidence that a known word has another sense
            # here.
            is_supported = look_up_phrase(lexicon, tokens, attrs, long_start, long_end)[1] != 0
            is_supported |= rule != _SUFFIX_RULE and attrs[long_end - 1]["word_class"] == COMPANY
            if _is_compatible(tokens, rule, form, long_form, phrase_flags, is_supported):
                return long_index
    return form_index


@jit_no_refcount
def _count_letters(tokens: Tokens, form: _Form) -> int:
    letter_count = 0
    for token in tokens[form["start_token"] : form["end_token"]]:
        letter_count += (token["end"] - token["start"]) * (token["key"] != 0)
    return letter_count


@jit_no_refcount
def _count_words(tokens: Tokens, form: _Form) -> int:
    """Count the words of `form`.

    An antecedent has more words, or as many in mixed case, so antecedents form no cycle.
    """
    word_count = 0
    for index in range(form["start_token"], form["end_token"]):
        word_count += tokens[index]["key"] != 0
    return word_count


@jit_no_refcount
def _is_compatible(
    tokens: Tokens, rule: int, form: _Form, long_form: _Form, phrase_flags: int, is_supported: bool
) -> bool:
    type_mix = get_bit_field(phrase_flags, TYPE_MIX)
    is_prominent = type_mix != 0 and get_bit_field(phrase_flags, LINK_COUNT) >= HIGH_LINK_COUNT
    is_location = _get_type_share(form, LOC) > 0.5 or (
        is_prominent and get_main_type(type_mix) == LOC
    )
    if rule == _INITIALS_RULE:
        if (
            get_bit_field(phrase_flags, LINK_COUNT) == TOP_LINK_COUNT
            and _count_letters(tokens, form) == 2
        ):
            return False  # "US" abbreviates "Union Station" only if defined so
        return bool(
            is_supported or not is_prominent or long_form["first_mention"] < form["first_mention"]
        )
    if rule == _SURNAME_RULE:
        return _get_type_share(form, PER) > (0.3 if is_location else 0.05)
    if rule == _FORENAME_RULE:
        return _get_type_share(form, PER) > (0.4 if type_mix else 0.05)
    if rule == _COMPANY_RULE:
        return not is_location
    if is_location or _get_type_share(form, PER) > 0.8 or (is_prominent and rule == _PREFIX_RULE):
        return False
    if type_mix and get_bit_field(phrase_flags, LINK_COUNT) > 1 and not is_supported:
        return False
    if _get_type_share(long_form, ORG) > 0.5:
        return _get_type_share(form, ORG) > 0.25
    return (
        rule == _SUFFIX_RULE
        and not is_prominent
        and min(_get_type_share(long_form, MISC), _get_type_share(form, MISC)) > 0.5
    )
