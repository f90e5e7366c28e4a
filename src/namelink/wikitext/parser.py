"""The parser's interface: converts batches of pages to Arrow tables of text and links."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from namelink.jit.string_columns import Strings
from namelink.site import Site
from namelink.wikitext.batch import parse_batch
from namelink.wikitext.coordinates import parse_coordinates
from namelink.wikitext.rules import build_disambiguation_title_pattern, build_syntax_rules
from namelink.wikitext.workspace import EXPANSION_RESERVE_BYTES, ParseWorkspace

PAGES_SCHEMA = pa.schema(
    {
        "row": pa.int32(),
        "id": pa.int64(),
        "title": pa.string(),
        # null for an article; empty if the target is not an article
        "redirect": pa.string(),
        "text": pa.string(),
        "lead_start": pa.int32(),  # the first paragraph of prose, in code points
        "lead_end": pa.int32(),
        "categories": pa.list_(pa.string()),
        "templates": pa.list_(pa.string()),  # distinct, outermost, in lower case
        "disambiguation": pa.bool_(),
        "short_description": pa.string(),
        "latitude": pa.float32(),
        "longitude": pa.float32(),
        "timestamp": pa.int64(),  # the digits of the revision's timestamp
    }
)
LINKS_SCHEMA = pa.schema(
    {
        "row": pa.int32(),
        "target": pa.string(),
        "anchor": pa.string(),
        "start": pa.int32(),  # in code points; -1 outside the plain text
        "end": pa.int32(),
        "region": pa.uint8(),
    }
)


class WikitextParser:
    """A thread-safe wikitext parser, configured for one wiki."""

    def __init__(self, site: Site) -> None:
        self._rules = build_syntax_rules(site)
        self._content_namespace_names = [
            site.get_namespace_names(namespace_id) for namespace_id in site.content_namespaces
        ]
        self._disambiguation_pattern = build_disambiguation_title_pattern(site)

    def parse(self, source_pages: pa.Table) -> tuple[pa.Table, pa.Table]:
        """Parse `source_pages` into a table of pages and a table of links.

        The input columns are `id`, `title`, `text`, `timestamp` and `redirect`, which is the target
        that the dump declares. It may be empty, and is null if none is declared.
        """
        titles, workspace = source_pages["title"], self._run_kernel(source_pages)
        page_records = workspace.pages
        is_redirect = page_records["is_redirect"] != 0
        descriptions = workspace.descriptions.to_arrow()
        has_disambiguation_suffix = pc.match_substring_regex(
            titles, self._disambiguation_pattern, ignore_case=True
        )
        page_columns = {
            "row": np.arange(len(page_records), dtype=np.int32),
            "id": source_pages["id"],
            "title": titles,
            "redirect": pc.if_else(is_redirect, self._normalise_targets(workspace.redirects), None),
            "text": workspace.text.to_arrow(),
            "lead_start": page_records["lead_start"],
            "lead_end": page_records["lead_end"],
            "categories": _to_list_array(
                page_records["categories_end"], _to_nfc_array(workspace.categories)
            ),
            "templates": _to_list_array(
                page_records["templates_end"], workspace.templates.to_arrow()
            ),
            "disambiguation": pc.and_not(
                pc.or_(page_records["is_disambiguation"] != 0, has_disambiguation_suffix),
                is_redirect,
            ),
            "short_description": pc.if_else(pc.equal(descriptions, ""), None, descriptions),
            **parse_coordinates(workspace.coordinates.to_arrow()),
            "timestamp": source_pages["timestamp"],
        }
        link_records = workspace.links[: workspace.targets.row_count[0]]
        link_columns = {
            "row": link_records["row"],
            "target": self._normalise_targets(workspace.targets),
            "anchor": workspace.anchors.to_arrow(),
            "start": link_records["start"],
            "end": link_records["end"],
            "region": link_records["region"].astype(np.uint8),
        }
        return pa.table(page_columns, PAGES_SCHEMA), pa.table(link_columns, LINKS_SCHEMA)

    def _normalise_targets(self, targets: Strings) -> pa.StringArray:
        """Return `targets` in NFC, with canonical content namespace names and capitalisation."""
        titles = _to_nfc_array(targets)
        for namespace_names in self._content_namespace_names:
            prefix_pattern = f"(?i)^(?:{'|'.join(map(re.escape, namespace_names))}) ?: ?"
            is_in_namespace = pc.match_substring_regex(titles, f"{prefix_pattern}.")
            unprefixed_titles = pc.replace_substring_regex(
                titles.filter(is_in_namespace), prefix_pattern, "", max_replacements=1
            )
            canonical_titles = [
                f"{namespace_names[0]}:{self._capitalise_letter(title[0])}{title[1:]}"
                for title in unprefixed_titles.to_pylist()
            ]
            titles = pc.replace_with_mask(
                titles, is_in_namespace, pa.array(canonical_titles, pa.string())
            )
        return titles

    def _capitalise_letter(self, letter: str) -> str:
        case_table = self._rules.first_letter_table
        return chr(case_table[ord(letter)]) if ord(letter) < len(case_table) else letter

    def _run_kernel(self, source_pages: pa.Table) -> ParseWorkspace:
        titles, texts, declared_targets = map(
            Strings.from_arrow, source_pages.select(["title", "text", "redirect"]).columns
        )
        page_lengths = np.diff(texts.offsets)
        max_page_bytes = int(page_lengths.max(initial=0))
        column_capacity = int(page_lengths.sum()) + 4 * (max_page_bytes + EXPANSION_RESERVE_BYTES)
        is_declared_redirect = np.array(source_pages["redirect"].is_valid(), np.bool_)
        while True:
            workspace = ParseWorkspace.allocate(len(page_lengths), max_page_bytes, column_capacity)
            if parse_batch(
                workspace, self._rules, titles, texts, is_declared_redirect, declared_targets
            ):
                return workspace
            column_capacity *= 2


def _to_nfc_array(strings: Strings) -> pa.StringArray:
    """Return `strings` as an Arrow array in NFC. ASCII values need no normalisation."""
    column = strings.to_arrow()
    is_non_ascii = pc.invert(pc.string_is_ascii(column))
    non_ascii_values = column.filter(is_non_ascii)
    nfc_values = pc.utf8_normalize(non_ascii_values, "NFC")
    return (
        column
        if nfc_values.equals(non_ascii_values)
        else pc.replace_with_mask(column, is_non_ascii, nfc_values)
    )


def _to_list_array(end_offsets: np.ndarray, values: pa.Array) -> pa.ListArray:
    return pa.ListArray.from_arrays(np.insert(end_offsets, 0, 0), values)
