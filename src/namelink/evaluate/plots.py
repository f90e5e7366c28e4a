"""SVG plots for the HTML report. Numeric axes range from 0 to 100%."""

from collections.abc import Iterable, Mapping
from itertools import cycle, groupby
from operator import itemgetter

from namelink.evaluate.metrics import compute_calibration_bins
from namelink.evaluate.results import GoldSetResult
from namelink.ranking.registry import METHODS

# The Okabe-Ito palette, which is colour-blind safe.
_PALETTE = ("#0072b2", "#777777", "#d55e00", "#009e73", "#56b4e9", "#cc79a7", "#e69f00", "#f0e442")
METHOD_COLOURS = dict(zip(METHODS, cycle(_PALETTE)))
_PLOT_SIZE = 240

type _Curve = list[tuple[float, float]]


def render_accuracy_plot(result: GoldSetResult) -> str:
    metric_by_subset = {
        "all": "accuracy",
        **{subset: f"accuracy_{subset}" for subset in ("reachable", "ambiguous")},
    }
    bar_width = 0.8 * _PLOT_SIZE / len(metric_by_subset) / len(result.methods)
    elements = []
    for group_index, (label, metric_name) in enumerate(metric_by_subset.items()):
        group_x = (group_index + 0.1) * _PLOT_SIZE / len(metric_by_subset)
        elements.append(
            _render_text(
                (group_index + 0.5) * _PLOT_SIZE / len(metric_by_subset), _PLOT_SIZE + 15, label
            )
        )
        for method_index, (method, method_result) in enumerate(result.methods.items()):
            accuracy = method_result.gold_span_metrics[metric_name] or 0
            bar_height = accuracy / 100 * _PLOT_SIZE
            elements.append(
                f'<rect x="{group_x + method_index * bar_width:.1f}" '
                f'y="{_PLOT_SIZE - bar_height:.1f}" '
                f'width="{bar_width - 1:.1f}" height="{bar_height:.1f}" '
                f'fill="{METHOD_COLOURS[method]}">'
                f"<title>{method}: {accuracy}</title></rect>"
            )
    return _render_chart("Accuracy on given spans", "Names", "Right, %", elements)


def render_calibration_plot(result: GoldSetResult) -> str:
    curves = {
        method: [
            (bin.confidence, bin.right)
            for bin in compute_calibration_bins(method_result.confidence_outcomes)
        ]
        for method, method_result in result.methods.items()
    }
    diagonal = f'<path d="M0 {_PLOT_SIZE}L{_PLOT_SIZE} 0" stroke="#999" stroke-dasharray="4"/>'
    return _render_chart(
        "Calibration", "Stated confidence, %", "Right, %", [diagonal, *_render_curves(curves)]
    )


def render_threshold_plot(result: GoldSetResult) -> str:
    curves = {
        method: _compute_precision_recall_curve(
            method_result.confidence_outcomes, result.counts["links"]
        )
        for method, method_result in result.methods.items()
    }
    return _render_chart(
        "As the threshold rises", "Recall, %", "Precision, %", _render_curves(curves)
    )


def _compute_precision_recall_curve(
    outcomes: list[tuple[float, bool]], gold_link_count: int
) -> _Curve:
    curve: _Curve = []
    correct_count = predicted_count = 0
    for _, tied_outcomes in groupby(sorted(outcomes, reverse=True), itemgetter(0)):
        for _, is_correct in tied_outcomes:
            correct_count, predicted_count = correct_count + is_correct, predicted_count + 1
        recall = correct_count / max(gold_link_count, 1)
        if recall - (curve[-1][0] if curve else 0) >= 0.04 or predicted_count == len(outcomes):
            curve.append((recall, correct_count / predicted_count))
    return curve


def _render_curves(curves: Mapping[str, _Curve]) -> list[str]:
    elements = [
        _render_text(tick / 100 * _PLOT_SIZE, _PLOT_SIZE + 15, str(tick))
        for tick in range(0, 101, 25)
    ]
    for method, curve in curves.items():
        points = [(round(x * _PLOT_SIZE, 1), round((1 - y) * _PLOT_SIZE, 1)) for x, y in curve]
        path = " ".join(f"{x},{y}" for x, y in points)
        colour = METHOD_COLOURS[method]
        elements.append(
            f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>'
        )
        elements += [f'<circle cx="{x}" cy="{y}" r="2.5" fill="{colour}"/>' for x, y in points]
    return elements


def _render_text(x: float, y: float, text: str, attributes: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{text}</text>'


def _render_chart(title: str, x_label: str, y_label: str, elements: Iterable[str]) -> str:
    grid = []
    for tick in range(0, 101, 25):
        y = (1 - tick / 100) * _PLOT_SIZE
        grid.append(f'<path d="M0 {y}H{_PLOT_SIZE}" stroke="#8884"/>')
        grid.append(_render_text(-6, y + 4, str(tick), 'text-anchor="end"'))
    labels = (
        _render_text(_PLOT_SIZE / 2, -14, title, 'text-anchor="middle" font-weight="bold"'),
        _render_text(_PLOT_SIZE / 2, _PLOT_SIZE + 33, x_label),
        _render_text(-_PLOT_SIZE / 2, -34, y_label, 'text-anchor="middle" transform="rotate(-90)"'),
    )
    return (
        f'<svg role="img" aria-label="{title}" '
        f'viewBox="-48 -30 {_PLOT_SIZE + 64} {_PLOT_SIZE + 72}">'
        + "".join((*grid, *labels, *elements))
        + "</svg>"
    )
