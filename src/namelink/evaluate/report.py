"""Renderer of the HTML report, a single file with no external resources or scripts."""

from collections.abc import Iterator, Sequence
from html import escape

from namelink.evaluate.error_analysis import CAUSE_DESCRIPTIONS, Misprediction
from namelink.evaluate.gold import GoldSet
from namelink.evaluate.plots import (
    METHOD_COLOURS,
    render_accuracy_plot,
    render_calibration_plot,
    render_threshold_plot,
)
from namelink.evaluate.results import GoldSetResult
from namelink.evaluate.tables import TextTable, summarise_result

MAX_DISPLAYED_ERRORS = 100  # per method and cause
_CONTEXT_CHARACTERS = 90  # on each side of the mention
_HTML_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>namelink evaluation</title>
<style>
:root { color-scheme: light dark }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 2px solid #8886 }
h2, p, .errors td { overflow-wrap: anywhere }
.metrics, .plots { display: flex; flex-wrap: wrap; gap: 1rem 2.5rem; align-items: start }
.metrics { overflow-x: auto }
table { border-collapse: collapse; margin: .5rem 0 }
th, td { padding: .2rem .6rem; border-bottom: 1px solid #8884; text-align: left }
.metrics :is(th, td):not(:first-child) { text-align: right; font-variant-numeric: tabular-nums }
.errors { width: 100%; table-layout: fixed }
.errors td { vertical-align: top }
.errors th:first-child { width: 10% }
.errors th:nth-child(2) { width: 50% }
svg { width: 19rem; font-size: 12px }
text { fill: currentColor }
summary { cursor: pointer; padding: .15rem 0 }
</style>
<h1>namelink evaluation</h1>
"""


def render_html_report(results: Sequence[GoldSetResult], kb_description: str) -> str:
    sections = (fragment for result in results for fragment in _render_section(result))
    return "\n".join([_HTML_HEAD, f"<p>{escape(kb_description)}</p>", *sections, "</html>\n"])


def _render_section(result: GoldSetResult) -> Iterator[str]:
    paragraphs, tables = summarise_result(result)
    yield f"<h2>{escape(result.gold.name)}</h2>"
    yield from (f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs)
    if result.gold.has_links:
        plots = (
            render_plot(result)
            for render_plot in (
                render_accuracy_plot,
                render_calibration_plot,
                render_threshold_plot,
            )
        )
        yield f'<div class="plots">{"".join(plots)}</div>'
        legend_entries = (
            f'<span style="color: {METHOD_COLOURS[method]}">■</span>&nbsp;{method}'
            for method in result.methods
        )
        yield f"<p>{' &emsp;'.join(legend_entries)}</p>"
    escaped_tables = ([[escape(cell) for cell in row] for row in table] for table in tables)
    yield f'<div class="metrics">{"".join(map(_render_table, escaped_tables))}</div>'
    for method, method_result in result.methods.items():
        yield f"<h3>Errors of {method}</h3>" if method_result.mispredictions else ""
        for cause, description in CAUSE_DESCRIPTIONS.items():
            if errors := [error for error in method_result.mispredictions if error.cause == cause]:
                yield _render_error_list(result.gold, description, errors)


def _render_table(table: TextTable) -> str:
    header, *rows = table
    cells = ["".join(f"<th>{cell}</th>" for cell in header)]
    cells += ["".join(f"<td>{cell}</td>" for cell in row) for row in rows]
    return "<table>" + "\n".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


def _render_error_list(gold: GoldSet, description: str, errors: list[Misprediction]) -> str:
    displayed_count = min(len(errors), MAX_DISPLAYED_ERRORS)
    rows = [
        _render_error_row(gold, errors[i * len(errors) // displayed_count])
        for i in range(displayed_count)
    ]
    count_label = f"{len(errors):,}" + (
        f", of which {displayed_count} shown" if displayed_count < len(errors) else ""
    )
    table = _render_table([["Document", "Context", "Expected", "Predicted"], *rows])
    return (
        f"<details><summary>{escape(description)} ({count_label})</summary>"
        + table.replace("<table>", '<table class="errors">', 1)
        + "</details>"
    )


def _render_error_row(gold: GoldSet, error: Misprediction) -> list[str]:
    document_index, start, end = error.span_key
    document_id, text = gold.documents[document_index][:2]
    left_context = (
        "…" * (start > _CONTEXT_CHARACTERS) + text[max(start - _CONTEXT_CHARACTERS, 0) : start]
    )
    right_context = text[end : end + _CONTEXT_CHARACTERS] + "…" * (
        end + _CONTEXT_CHARACTERS < len(text)
    )
    return [
        escape(
            document_id.partition("#")[0].rpartition("/")[2] or document_id
            if "://" in document_id
            else document_id
        ),
        f"{escape(left_context)}<mark>{escape(text[start:end])}</mark>{escape(right_context)}",
        *(
            escape(value) if value else "<i>none</i>"
            for value in (error.expected_value, error.predicted_value)
        ),
    ]
