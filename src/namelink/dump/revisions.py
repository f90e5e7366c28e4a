"""Deduplication for dumps with one `<page>` per revision, as crawlers of small wikis write."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from namelink.jit.types import Mask


def select_newest_revisions(batches: Iterable[pa.Table]) -> list[Mask]:
    """Return, per batch, a mask of each title's newest row. The last row wins a tie."""
    tables = [batch.select(["title", "timestamp"]) for batch in batches]
    if not tables:
        return []
    pages = pa.concat_tables(tables)
    rows = pages.append_column("row", [np.arange(len(pages))]).sort_by("timestamp")
    last_rows = rows.group_by("title", use_threads=False).aggregate([("row", "last")])
    is_newest = np.zeros(len(pages), np.bool_)
    is_newest[last_rows["row_last"].to_numpy()] = True
    return np.split(is_newest, np.cumsum([len(table) for table in tables])[:-1])
