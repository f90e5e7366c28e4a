"""The evaluation set: the articles that `--leave-out` excluded from the build, as gold data."""

from pathlib import Path

import orjson

from namelink.builder.pages import OTHER_PAGE, PageRole
from namelink.builder.runtime.job import Job
from namelink.builder.wiki import Wiki
from namelink.kb.layout import ENTITIES
from namelink.kb.store import Store

LEFT_OUT_FILE = "left-out.jsonl"


def write_evaluation_set(job: Job, wiki: Wiki, kb: Store, output_directory: Path) -> None:
    """Write the left-out articles as JSON Lines. A red link has a null title.

    Links to disambiguation and list pages are omitted, since they have no correct entity.
    """
    titles = kb.load_index(ENTITIES).titles
    with (
        job.track_step("Writing the articles left out"),
        (output_directory / LEFT_OUT_FILE).open("wb") as file,
    ):
        for article in wiki.read_labelled_articles(PageRole.LEFT_OUT):
            links = [
                {
                    "start": start,
                    "end": end,
                    "title": titles.get_string(entity_id) if entity_id >= 0 else None,
                }
                for start, end, entity_id in article.links
                if entity_id != OTHER_PAGE
            ]
            record = {"id": article.title, "text": article.text, "links": links}
            file.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
