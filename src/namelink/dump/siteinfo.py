"""Parser for siteinfo JSON: namespace aliases, magic words and link trail, absent from XML."""

import json
import re
from dataclasses import replace
from pathlib import Path

from namelink.dump.streams import StreamDecodeError, read_chunks
from namelink.errors import DumpError
from namelink.site import Site


def merge_siteinfo(site: Site, siteinfo_path: Path) -> Site:
    """Return `site` extended with the contents of a `siteinfo-namespaces.json` file."""
    try:
        query = json.loads(b"".join(chunk for chunk, _ in read_chunks(siteinfo_path, 1)))["query"]
        # The key of a name is "*" in API formatversion 1, and "name" or "alias" in formatversion 2.
        namespace_ids = {
            entry[key]: int(entry["id"])
            for entry in (*query["namespaces"].values(), *query.get("namespacealiases", ()))
            for key in ("*", "name", "alias", "canonical")
            if entry.get(key)
        }
        magic_words = {word["name"]: tuple(word["aliases"]) for word in query.get("magicwords", ())}
        behaviour_switches = [word.strip("_") for word in magic_words.get("disambiguation", ())]
        link_trail = _parse_link_trail(query.get("general", {}).get("linktrail", ""))
    except (
        StreamDecodeError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
    ) as error:
        raise DumpError(
            f"{siteinfo_path} is not a valid siteinfo file ({type(error).__name__}: {error}). "
            "Download it again, or remove it to build without it."
        ) from error
    return replace(
        site,
        namespaces=site.namespaces | namespace_ids | site.namespaces,
        redirect_words=(*site.redirect_words, *magic_words.get("redirect", ())),
        disambiguation_words=(*site.disambiguation_words, *behaviour_switches),
        link_trail=site.link_trail if link_trail is None else link_trail,
    )


def _parse_link_trail(php_pattern: str) -> str | None:
    """Return the letters that a pattern such as `/^([a-zäöü]+)(.*)$/sDu` matches.

    Returns None if `php_pattern` cannot be parsed.
    """
    match = re.fullmatch(r"/\^\((.*)\)\(\.\*\)\$/(\w*)", php_pattern)
    if not match:
        return None
    try:
        letter_pattern = re.compile(
            re.sub(r"\\x\{(\w+)\}", lambda escape: re.escape(chr(int(escape[1], 16))), match[1]),
            re.IGNORECASE if "i" in match[2] else re.NOFLAG,
        )
    except re.error:
        return None
    return "".join(filter(letter_pattern.fullmatch, map(chr, range(0x20000))))
