"""manifest.json: a KB's contents, provenance and file checksums."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path, PurePosixPath
from typing import Any

from namelink.errors import KnowledgeBaseError
from namelink.kb.integrity import REBUILD_REMEDY, FileDigest, parse_file_digests
from namelink.kb.migrations import LEGACY_TABLE_NAMES, get_table_version, migrate_manifest
from namelink.site import Site

FORMAT = "namelink-kb"
FORMAT_VERSION = 2
MANIFEST = "manifest.json"
_FILE_NAME_PATTERN = re.compile(r"(tables/)?\w[\w.-]*", re.ASCII)
_HEADER_KEYS = ("format", "format_version", "identity")


def format_table_path(name: str) -> str:
    return f"tables/{name}.parquet"


@dataclass(frozen=True)
class Manifest:
    """The parsed manifest. A new field needs a default, which older KBs then get."""

    site: Site
    dump_date: str | None = None
    partial: bool = False
    sources: dict[str, str] = field(default_factory=dict)  # file name to checksum
    counts: dict[str, int] = field(default_factory=dict)
    files: dict[str, FileDigest] = field(default_factory=dict)  # by path relative to the KB
    # 1 for a table that is absent
    table_versions: dict[str, int] = field(default_factory=dict)
    starter: str | None = None  # identity of the starter KB that the build used
    # The JSON that this was parsed from. `replace` resets it, so a modified copy is serialised in
    # the current format.
    _source_json: dict[str, Any] | None = field(default=None, init=False, repr=False, compare=False)

    @property
    def identity(self) -> str:
        """A content checksum: equal for two KBs only if their contents are equal."""
        return str(self._to_json()["identity"])

    @property
    def format_version(self) -> int:
        return int(self._to_json()["format_version"])

    def serialise(self) -> bytes:
        return json.dumps(self._to_json(), indent=1, sort_keys=True).encode()

    def find_table_file(self, table: str) -> str | None:
        """Return the relative path of `table`, or None if the KB lacks it."""
        files = map(format_table_path, (table, LEGACY_TABLE_NAMES.get(table, table)))
        return next((file for file in files if file in self.files), None)

    def with_file(self, name: str, digest: FileDigest) -> Manifest:
        """Return a copy that lists the file `name`, with the current version if a table."""
        table = PurePosixPath(name).stem
        version_update = (
            {table: get_table_version(table)} if name == format_table_path(table) else {}
        )
        return replace(
            self,
            files=self.files | {name: digest},
            table_versions=self.table_versions | version_update,
        )

    def without_table(self, table: str) -> Manifest:
        return replace(
            self,
            files={
                name: digest
                for name, digest in self.files.items()
                if name != self.find_table_file(table)
            },
            counts={name: value for name, value in self.counts.items() if name != table},
            table_versions={
                name: version for name, version in self.table_versions.items() if name != table
            },
        )

    def _to_json(self) -> dict[str, Any]:
        if self._source_json:
            return self._source_json
        body = {name: value for name, value in asdict(self).items() if name != "_source_json"}
        return (
            dict(zip(_HEADER_KEYS, (FORMAT, FORMAT_VERSION, _compute_checksum(body)), strict=True))
            | body
        )


def peek_manifest(directory: Path) -> dict[str, Any]:
    """Return the unvalidated manifest JSON, or {} if `directory` is not a KB."""
    try:
        stored_json = json.loads((directory / MANIFEST).read_bytes())
    except OSError, ValueError:
        return {}
    return (
        stored_json if isinstance(stored_json, dict) and stored_json.get("format") == FORMAT else {}
    )


def read_manifest(directory: Path) -> Manifest:
    path = directory / MANIFEST
    if not path.is_file():
        problem = f"has no {MANIFEST}" if directory.exists() else "does not exist"
        raise KnowledgeBaseError(
            f"{directory} {problem}, so it is not a knowledge base. "
            "Specify a directory written by `namelink build` or `namelink unpack`."
        )
    try:
        return parse_manifest(path.read_bytes(), str(path))
    except OSError as error:
        raise KnowledgeBaseError(
            f"{path} cannot be read: {error.strerror}. Check its permissions."
        ) from error


def parse_manifest(data: bytes, location: str) -> Manifest:
    """Parse and validate manifest `data`. `location` is for error messages.

    The checksum covers the stored JSON, so it stays valid when a release adds fields.
    """
    try:
        stored_json = json.loads(data)
        _check_version(location, "format", stored_json["format_version"], FORMAT_VERSION)
        body = {name: value for name, value in stored_json.items() if name not in _HEADER_KEYS}
        if stored_json["identity"] != _compute_checksum(body):
            raise ValueError("it does not match its own checksum")
        body = migrate_manifest(body, stored_json["format_version"])
        body |= {"site": parse_site(body["site"]), "files": parse_file_digests(body["files"])}
        manifest = Manifest(**_select_init_fields(Manifest, body))
        if not all(map(_FILE_NAME_PATTERN.fullmatch, manifest.files)):
            raise ValueError("it names a file outside its directory")
        for table, version in manifest.table_versions.items():
            _check_version(location, f"{table} of version", version, get_table_version(table))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise KnowledgeBaseError(f"{location} is damaged: {cause}. {REBUILD_REMEDY}") from error
    object.__setattr__(manifest, "_source_json", stored_json)
    return manifest


def parse_site(stored_json: dict[str, Any]) -> Site:
    values = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in stored_json.items()
    }
    return Site(**_select_init_fields(Site, values))


def _check_version(location: str, subject: str, version: int, max_version: int) -> None:
    if version > max_version:
        raise KnowledgeBaseError(
            f"{location} has {subject} {version}, which is newer than this release's "
            f"{subject} {max_version}. Upgrade namelink to open it."
        )


def _select_init_fields(record_type: type[Any], stored_json: dict[str, Any]) -> dict[str, Any]:
    return {
        spec.name: stored_json[spec.name]
        for spec in fields(record_type)
        if spec.init and spec.name in stored_json
    }


def _compute_checksum(body: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()
