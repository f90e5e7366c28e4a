"""The scratch buffers and result columns of the parser's kernels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from namelink.jit import Arrays, jit_no_refcount
from namelink.jit.scan import PADDING_BYTES
from namelink.jit.string_columns import Strings
from namelink.jit.types import Bytes, Record

ARGUMENT_SLOT_COUNT = 64
EXPANSION_RESERVE_BYTES = 4096  # bytes reserved for template expansion, whatever the page's length


def _make_int32_dtype(*field_names: str) -> np.dtype[Any]:
    return np.dtype([(field, np.int32) for field in field_names])


# A stack frame: a template's opening brace, an open link or hidden span, or a range to expand. For
# a link, `link_flag` means "contains a link" in bracket matching, and "has no label" in rendering.
_FRAME = _make_int32_dtype(
    "frame_type", "start", "end", "region", "lower_bound", "title_start", "link_flag"
)
_STATE = _make_int32_dtype(
    "row",
    "text_end",  # the end offset of the output text
    "page_start",
    "block_start",  # of the paragraph, heading or item being written
    "lower_bound",  # punctuation clean-up must not remove output before this offset
    "region",
    "depth",  # the number of open frames
    "titles_end",  # the end offset of the open links' targets in `title_buffer`
    "has_item_link",
    "table_state",  # whether a line that starts with a pipe is a table row
    "line_start",
    "apostrophe_offset",  # of the line's ''' that is an apostrophe plus italics
    "bold_start",
    "is_italic",
    "has_non_italic_text",  # in the current block
    "has_bold_text",  # in the current block
    "lead_rank",
)
# `categories_end` and `templates_end` are the page's end offsets in the list columns.
_PAGE = _make_int32_dtype(
    "lead_start",
    "lead_end",
    "is_redirect",
    "is_disambiguation",
    "categories_end",
    "templates_end",
)
_LINK = _make_int32_dtype("row", "start", "end", "region")
Frame = Record


@dataclass(frozen=True, eq=False)
class ParseWorkspace(Arrays):
    """One thread's scratch buffers and result columns for a batch of pages."""

    # Scratch buffers, reused for each page.
    preprocessed_text: Bytes
    expanded_text: Bytes
    closing_offsets: NDArray[np.int32]  # maps an opening marker to its closing one
    frames: NDArray[np.void]  # _FRAME
    title_buffer: Bytes
    arguments: NDArray[np.int32]  # start and end of each argument of a template
    closing_tag_offsets: NDArray[np.int32]  # by tag id, the next closing tag's offset
    # A set of the page's categories and templates, as rows of (hash, page row + 1).
    page_hashes: NDArray[np.int64]
    state: NDArray[np.void]  # one _STATE
    # Results.
    pages: NDArray[np.void]  # _PAGE
    text: Strings
    redirects: Strings
    descriptions: Strings
    coordinates: Strings
    categories: Strings
    templates: Strings
    links: NDArray[np.void]  # _LINK
    targets: Strings
    anchors: Strings

    @classmethod
    def allocate(cls, page_count: int, max_page_bytes: int, column_capacity: int) -> ParseWorkspace:
        """Allocate for pages of `max_page_bytes`, with `column_capacity` bytes per column."""
        expanded_capacity = 2 * max_page_bytes + EXPANSION_RESERVE_BYTES + PADDING_BYTES
        return cls(
            preprocessed_text=np.empty(max_page_bytes + 2 * PADDING_BYTES, np.uint8),
            expanded_text=np.empty(expanded_capacity, np.uint8),
            closing_offsets=np.empty(expanded_capacity, np.int32),
            frames=np.empty(expanded_capacity, _FRAME),
            title_buffer=np.empty(2 * expanded_capacity, np.uint8),
            arguments=np.empty((ARGUMENT_SLOT_COUNT, 2), np.int32),
            closing_tag_offsets=np.empty(256, np.int32),
            page_hashes=np.zeros((expanded_capacity // 2, 2), np.int64),
            state=np.zeros(1, _STATE),
            pages=np.zeros(page_count, _PAGE),
            text=Strings.allocate(column_capacity, page_count),
            redirects=Strings.allocate(column_capacity, page_count),
            descriptions=Strings.allocate(column_capacity, page_count),
            coordinates=Strings.allocate(column_capacity, page_count),
            categories=Strings.allocate(column_capacity, column_capacity // 8),
            templates=Strings.allocate(column_capacity, column_capacity // 8),
            links=np.empty(column_capacity // 8, _LINK),
            targets=Strings.allocate(column_capacity, column_capacity // 8),
            anchors=Strings.allocate(column_capacity, column_capacity // 8),
        )


@jit_no_refcount
def insert_page_hash(workspace: ParseWorkspace, hash_value: int) -> bool:
    """Add `hash_value` to the current page's set, and return whether it was absent."""
    page_tag = workspace.state[0].row + 1
    slot = (hash_value & 0xFFFFFFFFFF) % len(workspace.page_hashes)
    while workspace.page_hashes[slot, 1] == page_tag:
        if workspace.page_hashes[slot, 0] == hash_value:
            return False
        slot = (slot + 1) % len(workspace.page_hashes)
    workspace.page_hashes[slot, 0] = hash_value
    workspace.page_hashes[slot, 1] = page_tag
    return True
