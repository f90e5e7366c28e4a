"""`namelink evaluate`."""

import sys
from pathlib import Path

import click
lazy import orjson

from namelink.cli.linker_options import linker_option
from namelink.cli.options import kb_option, workers_option
from namelink.corpus.writers.atomic_output import open_atomic_output
from namelink.errors import InputError
from namelink.ranking.registry import METHODS, list_available_methods
lazy from namelink.evaluate.gold import TitleResolver, read_gold_set
lazy from namelink.evaluate.holdout import build_holdout_gold_set
lazy from namelink.evaluate.report import render_html_report
lazy from namelink.evaluate.results import evaluate_linkers
lazy from namelink.evaluate.tables import render_text_report
lazy from namelink.kb.knowledge_base import KnowledgeBase
lazy from namelink.linker import Linker

_FILE_PATH_TYPE = click.Path(path_type=Path, dir_okay=False)
_HTML_SUFFIXES = (".html", ".htm")


@click.command("evaluate")
@click.argument("gold", nargs=-1, type=_FILE_PATH_TYPE)
@kb_option
@click.option(
    "--method",
    "methods",
    multiple=True,
    type=click.Choice([*METHODS, "all"]),
    help="Repeat it to compare methods; all: those that the KB has.  [default: auto]",
)
@click.option(
    "--left-out",
    is_flag=True,
    help="Cucerzan's Wikipedia experiment: score the capitalised links of the articles that "
    "`build --leave-out N` kept out. Compares baseline, cucerzan and auto unless told otherwise.",
)
@click.option(
    "--same-titles",
    type=_FILE_PATH_TYPE,
    help="A table of equal titles: a title, a tab and the title that it stands for, on each "
    "line.  [default: the KB's redirects]",
)
@linker_option("min_confidence")
@click.option(
    "--format", type=click.Choice(["text", "json"]), default="text", help="The output format."
)
@click.option(
    "--report", type=_FILE_PATH_TYPE, help="Also write an HTML report with plots and errors here."
)
@workers_option
def command(
    gold: tuple[Path, ...],
    kb: Path | None,
    methods: tuple[str, ...],
    left_out: bool,
    same_titles: Path | None,
    min_confidence: float | None,
    format: str,
    report: Path | None,
    workers: int | None,
) -> None:
    """Score methods on labelled data.

    GOLD files are JSON Lines, ZELDA, NIF, AIDA TSV or CoNLL.
    """
    if not gold and not left_out:
        raise click.UsageError("Pass a GOLD file or --left-out.")
    if report:
        _check_report_path(report)

    knowledge_base = KnowledgeBase(kb)
    method_names = methods or (("baseline", "cucerzan", "auto") if left_out else ("auto",))
    linkers = [
        Linker(knowledge_base, method, min_confidence=min_confidence)
        for method in dict.fromkeys(
            list_available_methods(knowledge_base) if "all" in method_names else method_names
        )
    ]
    articles = TitleResolver(knowledge_base, same_titles)
    gold_sets = [read_gold_set(path, articles) for path in gold]
    if left_out:
        gold_sets.append(build_holdout_gold_set(articles))
    results = [evaluate_linkers(gold_set, linkers, articles, workers) for gold_set in gold_sets]

    manifest = knowledge_base.manifest
    kb_description = f"Knowledge base: {kb or 'the starter'} ({manifest.site.name})."
    if manifest.partial:
        kb_description += (
            " It holds part of its wiki, so these metrics are not comparable to published ones."
        )
    if report:
        with open_atomic_output(report) as stream:
            stream.write(render_html_report(results, kb_description).encode(errors="replace"))
    if format == "json":
        record = {"partial": manifest.partial, "sets": [result.to_dict() for result in results]}
        output = orjson.dumps(record, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    else:
        sections = [kb_description + "\n", *map(render_text_report, results)]
        output = "\n".join(sections).encode("utf-8", "replace")
    sys.stdout.buffer.write(output)
    sys.stdout.flush()


def _check_report_path(report_path: Path) -> None:
    """Raise InputError if `report_path` lacks a directory or would overwrite a non-HTML file.

    This runs before evaluation, and protects a gold file passed to --report by mistake.
    """
    if not report_path.parent.is_dir():
        raise InputError(
            f"Cannot write {report_path}: its directory does not exist. Create it first."
        )
    if (
        report_path.is_file()
        and report_path.stat().st_size
        and report_path.suffix.lower() not in _HTML_SUFFIXES
    ):
        raise InputError(
            f"--report {report_path} exists and is not an HTML file. Use a .html path."
        )
