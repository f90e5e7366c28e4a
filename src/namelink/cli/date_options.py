"""The date range options of `search` and `entities`."""

import logging

from namelink.cli.input_options import single_value_option
from namelink.corpus.index import SearchIndex

log = logging.getLogger("namelink")

since_option = single_value_option(
    "--since", metavar="DATE", help="Only documents from this day, month or year on."
)
until_option = single_value_option(
    "--until", metavar="DATE", help="Only documents up to the end of this day, month or year."
)


def log_undated_documents(index: SearchIndex) -> None:
    if undated_count := index.count_undated_documents():
        log.warning(
            "%d indexed document(s) have no date, so they are in no period. `namelink index` "
            "reads dates from the column date, or from --date-column.",
            undated_count,
        )
