"""The ZIP package of a Word or Excel file: its XML parts and their relationships (ECMA-376)."""

import posixpath
import zipfile
from typing import Any
from urllib.parse import unquote

from lxml import etree

type Element = Any  # lxml is untyped


class OfficePackage:
    """Access to the parts of a package. Part names ignore letter case and percent-encoding."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self._member_names = {unquote(name).lower(): name for name in archive.namelist()}

    def find_part(self, path: str) -> str | None:
        """Return the name of the archive member for `path`, or None if there is none."""
        return self._member_names.get(unquote(path).lower().lstrip("/"))

    def parse_part(self, part_name: str, *, elements_only: bool = False) -> Element:
        """Parse a part. `elements_only` removes comments and processing instructions."""
        parser = etree.XMLParser(
            resolve_entities=False, remove_comments=elements_only, remove_pis=elements_only
        )
        with self.archive.open(part_name) as part:
            return etree.parse(part, parser).getroot()

    def find_related_parts(
        self, part_name: str, relationship_type: str, *, must_exist: bool = False
    ) -> dict[str, str]:
        """Map relationship ids to the parts of this type that `part_name` refers to.

        A missing part is skipped, or raises BadZipFile if `must_exist` is true. Strict and
        Transitional relationship types differ only in the prefix before `relationship_type`.
        """
        directory, file_name = posixpath.split(part_name)
        rels_part = self.find_part(posixpath.join(directory, "_rels", f"{file_name}.rels"))
        parts = {}
        for relationship in self.parse_part(rels_part, elements_only=True) if rels_part else ():
            if relationship.get("Type", "").endswith(f"/{relationship_type}"):
                target = relationship.get("Target", "")
                path = posixpath.normpath(posixpath.join("/", directory, target))
                if target_part := self.find_part(path):
                    parts[relationship.get("Id", path)] = target_part
                elif must_exist:
                    raise zipfile.BadZipFile(f"the part {path} is missing")
        return parts
