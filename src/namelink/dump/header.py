"""Parser for the `<siteinfo>` header of a dump."""

import re
from urllib.parse import urlsplit

from lxml import etree

from namelink.site import WIKIMEDIA_HOST, Site


def parse_header(header: bytes) -> Site:
    """Return the Site described by `header`, a `<mediawiki>` element without pages."""
    root = etree.fromstring(header, etree.XMLParser(resolve_entities=False, encoding="utf-8"))

    def get_field(name: str) -> str:
        return str(root.findtext(f"{{*}}siteinfo/{{*}}{name}", "")).strip()

    namespaces = {
        entry.text.strip(): int(entry.get("key", ""))
        for entry in root.iterfind("{*}siteinfo/{*}namespaces/{*}namespace")
        if entry.text and entry.text.strip()
    }
    main_namespace = root.find("{*}siteinfo/{*}namespaces/{*}namespace[@key='0'][@case]")
    case_setting = get_field("case") if main_namespace is None else main_namespace.get("case")
    host_match = WIKIMEDIA_HOST.fullmatch(urlsplit(get_field("base")).hostname or "")
    name = host_match and host_match[1].replace("-", "_") + host_match[2].replace(
        "wikipedia", "wiki"
    )
    language = root.get("{http://www.w3.org/XML/1998/namespace}lang") or (
        host_match and host_match[1]
    )
    return Site(
        name=get_field("dbname") or name or Site.name,
        language=(language or Site.language).lower(),
        article_url=_derive_article_url(get_field("base")),
        case_sensitive=case_setting == "case-sensitive",
        namespaces=namespaces,
    )


def _derive_article_url(main_page_url: str) -> str:
    """Return the URL prefix of articles: `main_page_url` without its title."""
    url_parts = urlsplit(main_page_url)
    if url_parts.scheme not in ("http", "https", "") or not url_parts.hostname:
        return ""
    if not url_parts.scheme or WIKIMEDIA_HOST.fullmatch(url_parts.hostname):
        main_page_url = url_parts._replace(scheme="https").geturl()
    # A title may contain slashes, so try the standard path prefixes before the last slash.
    prefix_match = re.match(
        r".*?[?&]title=|.*?\w/(wiki|index\.php)/(wiki/|index\.php/)?", main_page_url
    )
    if prefix_match:
        return prefix_match[0]
    return main_page_url[: main_page_url.rfind("/") + 1] if url_parts.path else f"{main_page_url}/"
