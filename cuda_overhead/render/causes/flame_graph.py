"""A differential flame graph for each series, drawn by Plotly into one page that works offline."""

import html
from collections import defaultdict
from typing import Any

from plotly import graph_objects

from cuda_overhead.model.causes.why import Flame, Why
from cuda_overhead.render.heading import NULL_LABEL
from cuda_overhead.render.terminal import amount
from cuda_overhead.system import printable

GRAPH_PX, HEADING_PX = 380, 130
_BLUE_TO_RED = ((0, "#6baed6"), (0.5, "#f0f0f0"), (1, "#fb6a4a"))


def page(found: Why) -> str:
    count, paired = len(found.flames), bool(found.base)
    graphs = [_graph(flame, row, paired=paired) for row, flame in enumerate(found.flames)]
    sides = " → ".join(_text(side.revision or "") for side in (found.base, found.head) if side)
    key = "Red grew and blue shrank. A box is as wide as on its dearer side. " * paired
    legend = f"{key}Click a box to zoom." if count else "There is no cause to draw."
    layout = {
        "title": {"text": sides, "subtitle": {"text": f"{legend}<br>{NULL_LABEL}"}, "y": 1},
        "title_pad_t": 24,
        "grid": {"rows": max(count, 1), "columns": 1, "ygap": 0.1},
        "height": HEADING_PX + GRAPH_PX * count,
        "margin": {"t": HEADING_PX - 20, "l": 10, "r": 10, "b": 20},
        **{axis: {"visible": False} for axis in ("xaxis", "yaxis")},
    }
    figure = graph_objects.Figure(graphs, layout)
    return str(figure.to_html(include_plotlyjs=True, config={"displayModeBar": False}))


def _graph(flame: Flame, row: int, *, paired: bool) -> Any:
    totals: dict[tuple[str, ...], list[float]] = defaultdict(lambda: [0, 0])
    """Of each box with all above it, on the base and on the head."""
    for side, stacks in enumerate((flame.base, flame.head)):
        for stack, own in stacks.items():
            for depth in range(len(stack) + 1):
                totals[stack[:depth]][side] += own
    ids = {stack: str(number) for number, stack in enumerate(totals)}
    changes = [head - base for base, head in totals.values()]
    largest = max(map(abs, changes), default=0) or 1
    sizes = (
        " → ".join(amount(n, flame.unit) for n in both[not paired :]) for both in totals.values()
    )
    return graph_objects.Icicle(
        ids=list(ids.values()),
        parents=[ids[stack[:-1]] if stack else "" for stack in totals],
        labels=[_text(stack[-1] if stack else flame.name) for stack in totals],
        values=[max(flame.base.get(stack, 0), flame.head.get(stack, 0), 0) for stack in totals],
        text=list(sizes),
        hoverinfo="label+text",
        marker={"colors": changes, "colorscale": _BLUE_TO_RED, "cmin": -largest, "cmax": largest},
        tiling={"orientation": "v", "flip": "y"},
        pathbar={"visible": False},
        domain={"row": row},
    )


def _text(name: str) -> str:
    """Escape a name, since Plotly takes tags in any text for markup."""
    return html.escape(printable(name), quote=False)
