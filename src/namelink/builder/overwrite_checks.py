"""Checks that protect an existing KB in the output directory from being overwritten."""

import logging
from pathlib import Path
from urllib.parse import urlsplit

from namelink.errors import BuildError, KnowledgeBaseError
from namelink.kb.custom import CUSTOM_TABLE
from namelink.kb.integrity import IntegrityChecker
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.manifest import Manifest, peek_manifest, read_manifest
from namelink.kb.rules import RULES_TABLE
from namelink.kb.store import Store
from namelink.mentions.model import TUNED_NAMES_KEY
from namelink.site import Site

log = logging.getLogger("namelink")

_REPLACE_REMEDY = (
    "Choose another --out, or pass --replace to discard it with its entities, rules and tuning."
)


def open_base_kb(kb_path: Path | None, output_directory: Path, *, replace: bool) -> KnowledgeBase:
    """Open the base KB of `add` and `train`.

    That is `kb_path` if given, or else the KB in `output_directory`, or else the default KB.
    """
    if kb_path is None and not replace and peek_manifest(output_directory):
        return KnowledgeBase(output_directory)
    base_kb = KnowledgeBase(kb_path)
    if not replace:
        check_overwrite(output_directory, base_kb.manifest, f"a copy of {base_kb.path}")
    return base_kb


def check_overwrite(output_directory: Path, manifest: Manifest, source_description: str) -> None:
    """Raise BuildError if `output_directory` holds a KB other than that of `manifest`."""
    if (
        peek_manifest(output_directory)
        and _read_existing_manifest(output_directory).identity != manifest.identity
    ):
        raise BuildError(
            f"{output_directory} holds a knowledge base, which {source_description} would "
            f"replace. {_REPLACE_REMEDY}"
        )


def check_rebuild(output_directory: Path, site: Site, *, drop_tuning: bool) -> None:
    """Raise BuildError if a build would overwrite another wiki's KB or a user's tuning."""
    if not peek_manifest(output_directory):
        return
    manifest = _read_existing_manifest(output_directory)
    if manifest.counts.get("entities") and not _is_same_wiki(manifest.site, site):
        raise BuildError(
            f"{output_directory} holds a knowledge base of another wiki ({manifest.site.name}, in "
            f"{manifest.site.language!r}). To add entities to it, use `namelink add`. "
            f"{_REPLACE_REMEDY}"
        )
    if manifest.counts.get(TUNED_NAMES_KEY) and not drop_tuning:
        raise BuildError(
            f"{output_directory} was tuned with `namelink train`, and a new build cannot keep "
            "the tuning. Choose another --out, or pass --drop-tuning and then run "
            "`namelink train` again."
        )


def open_previous_kb(output_directory: Path) -> Store | None:
    """Open the KB in `output_directory`, whose custom entities and rules a build keeps.

    Only those tables are verified, since rebuilding is the remedy for damage to the others.
    """
    if not peek_manifest(output_directory):
        return None
    manifest = _read_existing_manifest(output_directory)
    custom_tables = [
        table for table in (CUSTOM_TABLE, RULES_TABLE) if manifest.find_table_file(table)
    ]
    files = {
        file: manifest.files[file] for file in map(manifest.find_table_file, custom_tables) if file
    }
    IntegrityChecker(output_directory).check_files(
        output_directory, files, f"It cannot be carried over. {_REPLACE_REMEDY}"
    )
    if custom_tables:
        log.info(
            "Keeping the %s of %s.", " and ".join(custom_tables).replace("_", " "), output_directory
        )
    return Store(output_directory, manifest)


def _read_existing_manifest(output_directory: Path) -> Manifest:
    try:
        return read_manifest(output_directory)
    except KnowledgeBaseError as error:
        raise BuildError(f"{error} To overwrite this directory anyway, pass --replace.") from error


def _is_same_wiki(first_site: Site, second_site: Site) -> bool:
    """Compare by database name, language and host, as small wikis share a default name."""
    hosts = {urlsplit(site.article_url).hostname for site in (first_site, second_site)} - {None}
    is_same_name = first_site.name == second_site.name
    return is_same_name and first_site.language == second_site.language and len(hosts) < 2
