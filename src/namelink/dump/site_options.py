"""User overrides of a wiki's content namespaces and article URL."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from namelink.errors import InputError
from namelink.site import Site


@dataclass(frozen=True)
class SiteOptions:
    """Site settings from the command line that the dump does not provide."""

    namespaces: Sequence[str] = ()  # names or numeric ids
    article_url: str | None = None

    def __post_init__(self) -> None:
        if self.article_url and not re.match(r"https?://[^\s/]+\S*$", self.article_url):
            raise InputError(
                f"--article-url must be an HTTP(S) URL, got {self.article_url!r}. Pass the prefix "
                "of a title, such as https://example.fandom.com/wiki/."
            )

    def apply_to_site(self, site: Site) -> Site:
        namespace_ids = sorted(
            {self._resolve_namespace(site, name) for name in self.namespaces} - {0}
        )
        url = (self.article_url or site.article_url).removesuffix("$1")
        if self.article_url and not url.endswith(("/", "=")):
            url += "/"
        return replace(site, content_namespaces=tuple(namespace_ids), article_url=url)

    @staticmethod
    def _resolve_namespace(site: Site, namespace: str) -> int:
        normalised_name = namespace.replace("_", " ").strip(" :").casefold()
        for name, namespace_id in {"0": 0, **site.namespaces}.items():
            if normalised_name in (name.casefold(), str(namespace_id)):
                return namespace_id
        raise InputError(
            f"The wiki has no namespace {namespace!r}. "
            f"Available namespaces: {', '.join(site.namespaces) or 'none'}."
        )
