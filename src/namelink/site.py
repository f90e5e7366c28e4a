"""A wiki's configuration, which determines its titles, link syntax and URLs."""

import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

WIKIMEDIA_HOST = re.compile(
    r"([a-z-]+)\.(wikipedia|wiktionary|wiki(?:books|news|quote|source|versity|voyage))\.org"
)


@dataclass(frozen=True)
class Site:
    """Site metadata from a dump's header, merged with its siteinfo file if there is one."""

    name: str = "wiki"  # the database name, such as "enwiki"
    language: str = "en"
    article_url: str = ""  # the URL prefix of a title; empty if unknown
    case_sensitive: bool = False
    namespaces: dict[str, int] = field(default_factory=dict)  # local names and aliases
    redirect_words: tuple[str, ...] = ()  # in addition to #REDIRECT
    disambiguation_words: tuple[str, ...] = ()  # in addition to __DISAMBIG__
    # letters that extend a link; None: the language's default
    link_trail: str | None = None
    content_namespaces: tuple[int, ...] = ()  # namespaces whose pages count as articles

    @property
    def is_wikimedia(self) -> bool:
        return bool(WIKIMEDIA_HOST.fullmatch(urlsplit(self.article_url).hostname or ""))

    def get_namespace_names(self, *namespace_ids: int) -> list[str]:
        """Return the names and aliases of `namespace_ids`, each primary name before its aliases."""
        return [
            name for name, namespace_id in self.namespaces.items() if namespace_id in namespace_ids
        ]
