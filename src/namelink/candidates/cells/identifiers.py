"""Resolves cells that identify an entity exactly: URLs, percent-encoded titles and Wikidata ids."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from urllib.parse import unquote

import numpy as np

from namelink.jit.types import Ids, Positions
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.layout import ENTITIES, NO_ENTITY

_POSSIBLE_IDENTIFIER = re.compile(r"[/%:]|^[Qq]\d")
_WIKIDATA_ID = re.compile(
    r"(?P<prefix>(?:https?://)?(?:www\.|m\.)?wikidata\.org/(?:wiki|entity)/|wd:)?"
    r"Q(?P<number>[1-9][0-9]{0,8})(?(prefix)(?:[/?#].*)?)",
    re.IGNORECASE,
)
_ARTICLE_URL = re.compile(
    r"(?:https?://)?(?:www\.)?(?:(?P<language>[a-z-]+)\.)?(?:m\.)?(?:wikipedia|dbpedia)\.org/"
    r"(?:(?:wiki|resource|page)/|w/index\.php\?(?:[^#]*&)?title=(?P<query_title>[^&#]+))|dbr:",
    re.IGNORECASE,
)
_URL = re.compile(r"https?://\S+", re.IGNORECASE)
_PERCENT_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_WIKIDATA_HEADING = re.compile(r"wikidata|qid", re.IGNORECASE)
_MAX_IDENTIFIER_LENGTH = 2048


class IdentifierResolver:
    def __init__(self, kb: KnowledgeBase) -> None:
        self._kb, self._site = kb, kb.manifest.site

    def resolve_cells(self, cells: Sequence[str], heading: str) -> dict[int, int | str]:
        """Map the index of each identifier to its entity id, which may be NO_ENTITY.

        One that holds only a name, such as another wiki's URL, is mapped to that name.
        """
        results: dict[int, int | str] = {}
        bare_numbers = {}
        for index in compress(range(len(cells)), map(_POSSIBLE_IDENTIFIER.search, cells)):
            cell = cells[index][:_MAX_IDENTIFIER_LENGTH].strip("<>")
            if id_match := _WIKIDATA_ID.fullmatch(cell):
                results[index] = self._find_by_wikidata(int(id_match["number"]))
                if not id_match["prefix"]:
                    bare_numbers[index] = int(id_match["number"])
            elif (result := self._resolve_address(cell)) is not None:
                results[index] = result
        # Small, dense numbers are quarters, questions or product models.
        numbers = set(bare_numbers.values())
        if max(numbers, default=0) < 2 * len(numbers) + 10 and not _WIKIDATA_HEADING.search(
            heading
        ):
            return {index: result for index, result in results.items() if index not in bare_numbers}
        return results

    def _resolve_address(self, cell: str) -> int | str | None:
        """Resolve a URL or a percent-encoded title. Return None for any other `cell`."""
        article_url, language = self._site.article_url, self._site.language
        if article_url and cell.startswith(article_url):
            path, is_same_wiki = cell.removeprefix(article_url), True
        elif url_match := _ARTICLE_URL.match(cell):
            path = url_match["query_title"] or cell[url_match.end() :]
            is_same_wiki = (url_match["language"] or "en").lower() == language
        elif _URL.fullmatch(cell):
            return NO_ENTITY
        elif _PERCENT_ESCAPE.search(cell) and "\ufffd" not in (title := unquote(cell)):
            entity_id = self._kb.find_wiki_entity_id(title)
            return title if entity_id is None else entity_id
        else:
            return None
        path = path.partition("#")[0]
        # DBpedia, and people, leave a title's question mark unescaped.
        titles = unquote(path), unquote(path.partition("?")[0].removesuffix("/"))
        if not is_same_wiki:
            return titles[1]
        entity_ids = map(self._kb.find_wiki_entity_id, titles)
        return next((entity_id for entity_id in entity_ids if entity_id is not None), NO_ENTITY)

    def _find_by_wikidata(self, number: int) -> int:
        numbers, entity_ids = self._wikidata_index
        index = numbers.searchsorted(np.int32(number))
        if index < len(numbers) and numbers[index] == number:
            return int(entity_ids[index])
        return self._custom_ids_by_wikidata.get(f"Q{number}", NO_ENTITY)

    @cached_property
    def _wikidata_index(self) -> tuple[Ids, Positions]:
        """The Wikidata numbers in ascending order, and the entity id of each."""
        numbers = self._kb.load_index(ENTITIES).attributes["wikidata"]
        entity_ids = np.flatnonzero(numbers)
        entity_ids = entity_ids[np.argsort(numbers[entity_ids], stable=True)]
        return numbers[entity_ids], entity_ids

    @cached_property
    def _custom_ids_by_wikidata(self) -> dict[str, int]:
        if not (custom := self._kb.custom):
            return {}
        first_id = self._kb.labels.first_custom_id
        return {custom.wikidata.get_string(row): first_id + row for row in range(len(custom.types))}
