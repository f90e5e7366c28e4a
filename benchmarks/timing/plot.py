"""An SVG bar chart of the speedups over the peers."""

from html import escape

ROW_HEIGHT, LABEL_WIDTH, MAX_BAR_WIDTH = 24, 300, 380


def render_chart(speedups):
    scale = MAX_BAR_WIDTH / max(speedups.values())
    rows = []
    for row_index, (benchmark_name, speedup) in enumerate(speedups.items()):
        top, label = 34 + row_index * ROW_HEIGHT, escape(benchmark_name.replace("`", ""))
        bar_width = speedup * scale
        rows.append(
            f'<text x="{LABEL_WIDTH - 8}" y="{top + 13}" text-anchor="end">{label}</text>'
            f'<rect x="{LABEL_WIDTH}" y="{top}" width="{bar_width:.0f}" height="17" '
            'fill="#2b6cb0"/>'
            f'<text x="{LABEL_WIDTH + bar_width + 6:.0f}" y="{top + 13}">{speedup:.1f}×</text>'
        )
    size_attributes = (
        f'width="{LABEL_WIDTH + MAX_BAR_WIDTH + 70}" height="{44 + len(speedups) * ROW_HEIGHT}"'
    )
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size_attributes} '
            'style="font: 13px sans-serif">',
            f'<rect {size_attributes} fill="white"/>',
            f'<text x="{LABEL_WIDTH}" y="20" font-weight="bold">Times as fast as the peer</text>',
            *rows,
            "</svg>\n",
        ]
    )
