"""Discovery of a dump's sidecar files: page_props, geo_tags and siteinfo."""

import logging
import re
from pathlib import Path

from namelink.dump.filenames import extract_date, extract_wiki_name

log = logging.getLogger("namelink")

_COMPRESSION_SUFFIX = r"(\.(gz|bz2|xz|zst))?$"
PAGE_PROPS_PATTERN = re.compile(rf"page_props\.sql{_COMPRESSION_SUFFIX}")
GEO_TAGS_PATTERN = re.compile(rf"geo_tags\.sql{_COMPRESSION_SUFFIX}")
SITEINFO_PATTERN = re.compile(rf"siteinfo(-namespaces)?\.json{_COMPRESSION_SUFFIX}")


def find_sidecar_file(
    pattern: re.Pattern[str], dump_path: Path, wiki_name: str, directories: list[Path]
) -> Path | None:
    """Return the file that matches `pattern` and has this wiki's name prefix, or no prefix.

    Page ids are stable, so a file of another date is used if none has the date of `dump_path`.
    """
    matching_paths = sorted(
        (
            path
            for directory in dict.fromkeys(directories)
            for path in directory.iterdir()
            if pattern.search(path.name) and path.is_file()
            if pattern.match(path.name)
            or extract_wiki_name(path.name) in (wiki_name, extract_wiki_name(dump_path.name))
        ),
        key=lambda path: (extract_date(path.name) == extract_date(dump_path.name), path.name),
    )
    if matching_paths:
        log.info("Using %s.", matching_paths[-1])
    return matching_paths[-1] if matching_paths else None
