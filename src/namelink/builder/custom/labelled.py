"""Learning the aliases and context words of custom entities from labelled documents."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from namelink.builder.custom.entity_table import log_names, read_entity_table, write_entity_table
from namelink.builder.custom.vocabulary import select_vocabulary_words
from namelink.kb.custom import CUSTOM_TABLE
from namelink.kb.manifest import format_table_path
from namelink.kb.staging import StagingKb
from namelink.kb.store import Store
from namelink.labelled import LabelledDocument

_WORD_PATTERN = re.compile(r"(?<=\W)[^\W\d_]{4,}(?=\W)")  # skips words truncated by the window
_WINDOW_CHARACTERS = 150  # on each side of a mention
_MAX_CONTEXT_WORDS = 24
_MIN_LIFT = 3  # relative to the word's frequency around the other mentions


class _MentionStatistics:
    """The aliases and the context word counts of the labelled mentions of `titles`."""

    def __init__(
        self, kb: Store, documents: Sequence[LabelledDocument], titles: set[str | None]
    ) -> None:
        title_counts_by_alias: defaultdict[str, Counter[str | None]] = defaultdict(Counter)
        self._mention_counts: Counter[str | None] = Counter()
        self._word_counts_by_title: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
        self._word_counts: Counter[str] = Counter()
        nil_words: set[str] = set()
        for document in documents:
            text = f" {document.text} "
            for mention in document.names:
                start, end = mention.start + 1, mention.end + 1
                title_counts_by_alias[" ".join(text[start:end].split())][mention.title] += 1
                if mention.title is None:
                    nil_words.update(_WORD_PATTERN.findall(f" {text[start:end]} ".casefold()))
                left_context = text[max(start - _WINDOW_CHARACTERS, 0) : start]
                window = f"{left_context} {text[end : end + _WINDOW_CHARACTERS]}"
                words = dict.fromkeys(_WORD_PATTERN.findall(window), 1)
                self._mention_counts[mention.title] += 1
                self._word_counts.update(words)
                if mention.title in titles:
                    self._word_counts_by_title[mention.title].update(words)
        # Assign each alias to the title that it is most often labelled with.
        self.aliases_by_title: defaultdict[str | None, list[str]] = defaultdict(list)
        for alias, title_counts in title_counts_by_alias.items():
            self.aliases_by_title[title_counts.most_common(1)[0][0]].append(alias)
        self._total_mention_count = self._mention_counts.total()
        # A NIL mention may name a private person, even if its words are in the vocabulary.
        public_words = (word for word in self._word_counts if word.casefold() not in nil_words)
        self._vocabulary = select_vocabulary_words(kb, public_words)

    def select_context_words(self, title: str | None) -> list[str]:
        """Return the words much more frequent around mentions of `title` than elsewhere."""
        mention_count, other_mention_count = (
            self._mention_counts[title],
            self._total_mention_count - self._mention_counts[title],
        )
        return [
            word
            for word, word_count in self._word_counts_by_title[title].most_common()
            if word in self._vocabulary
            and word_count >= min(mention_count, 2)
            and word_count * other_mention_count
            >= _MIN_LIFT * mention_count * (self._word_counts[word] - word_count)
        ][:_MAX_CONTEXT_WORDS]


def learn_custom_entities(
    staging_kb: StagingKb, documents: Sequence[LabelledDocument], scratch_directory: Path
) -> None:
    kb = staging_kb.open()
    entities = read_entity_table(kb)
    linked_documents = [document for document in documents if document.has_links]
    titles = {mention.title for document in linked_documents for mention in document.names}
    if not (titles := titles.intersection(entity.title for entity in entities)):
        return
    statistics, added_aliases = _MentionStatistics(kb, linked_documents, titles), []
    for row, entity in enumerate(entities):
        if entity.title in titles:
            new_aliases = [
                alias
                for alias in statistics.aliases_by_title[entity.title]
                if alias not in (entity.name, *entity.aliases)
            ]
            words = [
                *statistics.select_context_words(entity.title),
                *(entity.context_words or "").split(),
            ]
            entities[row] = entity._replace(
                aliases=[*entity.aliases, *new_aliases],
                context_words=" ".join(dict.fromkeys(words)),
            )
            added_aliases += new_aliases
    log_names("Custom entities gain the aliases", added_aliases)
    write_entity_table(kb, entities, scratch_directory / CUSTOM_TABLE)
    staging_kb.put_file(format_table_path(CUSTOM_TABLE), scratch_directory / CUSTOM_TABLE)
