"""Query rewriting for company names: drops legal forms, share classes and generic last words."""

import re
from collections.abc import Iterator

from cleanco.clean import get_unique_terms

from namelink.candidates.cells.rewriting import Edit, Query
from namelink.languages import load_language

_WORD, _NON_LETTERS = re.compile(r"[^\s,]+"), re.compile(r"\W+")
_SEPARATORS = ' ,-/(&"“”«»'
_MAX_SUFFIX_WORDS, _MAX_SUFFIX_COUNT = 4, 5


class LegalFormStripper:
    def __init__(self, language_code: str) -> None:
        language = load_language(language_code)
        words = language.cells
        # Most of cleanco's two-letter forms are also region codes, as in "Lexington, KY".
        forms = [term for term in get_unique_terms() if len(_fold_text(term)) > 2]
        forms += [*words.legal_suffixes, *language.tokens.company_suffixes]
        self._edits = dict.fromkeys(map(_fold_text, forms), Edit.LEGAL_FORM_DROPPED.value)
        self._edits |= dict.fromkeys(words.company_descriptors, Edit.DESCRIPTOR_DROPPED.value)
        self._endings = {key[-2:] for key in self._edits} | {key[-1] for key in self._edits}
        self._ordinary_words = words.not_legal_suffixes
        prefixes = "|".join(map(re.escape, words.legal_prefixes))
        self._prefix_regex = re.compile(rf"(?:{prefixes})\.? (?=.*\w)", re.IGNORECASE)
        self._security_regex = re.compile(
            rf"[ /(-](?:{'|'.join(words.security_patterns)})[./)]?$", re.IGNORECASE
        )

    def generate_rewrites(self, name: str) -> Iterator[Query]:
        """Yield `name` without its legal prefix, and then without each successive suffix."""
        edits = 0
        if prefix_match := self._prefix_regex.match(name):
            name, edits = name[prefix_match.end() :].strip(_SEPARATORS), Edit.LEGAL_FORM_DROPPED
            yield Query(name, "", edits)
        for _ in range(_MAX_SUFFIX_COUNT):
            suffix_start, edit = self._find_suffix(name)
            name, edits = name[:suffix_start].strip(_SEPARATORS), edits | edit
            if not name:
                return
            yield Query(name, "", edits)

    def _find_suffix(self, name: str) -> tuple[int, int]:
        """Return the offset of the longest suffix of `name` and its edit, or zeros."""
        if security_match := self._security_regex.search(name):
            return security_match.start(), Edit.LEGAL_FORM_DROPPED.value
        if _fold_text(name.rpartition(" ")[2])[-2:] in self._endings:
            for word in list(_WORD.finditer(name))[1:][-_MAX_SUFFIX_WORDS:]:
                suffix = name[word.start() :]
                if suffix not in self._ordinary_words and (
                    edit := self._edits.get(_fold_text(suffix))
                ):
                    return word.start(), edit
        return 0, 0


def _fold_text(text: str) -> str:
    return _NON_LETTERS.sub("", text).casefold()
