"""Plotly charts, each the answer to one question. Plotly reads labels as HTML, so names are escaped."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

import plotly.graph_objects as go

from promptreg import phrases
from promptreg.compare.comparison import SIDES, Comparison
from promptreg.compare.slices import DIMENSIONS, MEASURES, Slice, Spread, slices, spread
from promptreg.review.check_calibration import CheckJudges

COLOURS = {"baseline": "#2f8fd0", "candidate": "#e08a1e"}
NEUTRAL, _WORSE, _BETTER = "#808894", "#d6455f", "#1f9e77"
_MOST_SLICES = 25
_MOST_SCORES = 8


def blank_figure(height: int, **layout: Any) -> go.Figure:
    clear = "rgba(0,0,0,0)"
    figure = go.Figure(
        layout={"template": "none", "paper_bgcolor": clear, "plot_bgcolor": clear, "font_color": NEUTRAL}
    )
    figure.update_layout(
        height=height,
        margin={"l": 10, "r": 10, "t": 30, "b": 10},
        legend={"orientation": "h", "y": 1.15},
        **layout,
    )
    grid = {"automargin": True, "gridcolor": "rgba(128,136,148,0.2)", "zerolinecolor": NEUTRAL}
    return figure.update_xaxes(**grid).update_yaxes(**grid)


def error_bars(spans: Sequence[tuple[float, float, float]]) -> dict[str, Any]:
    return {
        "array": [high - mid for _, mid, high in spans],
        "arrayminus": [mid - low for low, mid, _ in spans],
        "color": NEUTRAL,
        "thickness": 1.2,
    }


def difference_chart(parts: Sequence[Slice]) -> go.Figure:
    parts = parts[:_MOST_SLICES]
    spans = [
        (100 * (d.low or 0), 100 * d.estimate, 100 * (d.high or 0))
        for d in (part.difference for part in parts)
    ]
    labels = [f"{escape(part.name[:40])} ({phrases.plural(part.difference.n, 'pair')})" for part in parts]
    figure = blank_figure(
        110 + 26 * len(parts),
        xaxis_title="candidate minus baseline, in points of pass rate",
        yaxis={
            "autorange": "reversed",
            "tickvals": list(range(len(parts))),
            "ticktext": labels,
            "zeroline": False,
        },
    )
    return figure.add_scatter(
        x=[mid for _, mid, _ in spans],
        y=list(range(len(parts))),
        mode="markers",
        error_x=error_bars([(min(low, mid), mid, max(high, mid)) for low, mid, high in spans]),
        marker={
            "size": 10,
            "color": [_WORSE if mid < 0 else _BETTER if mid > 0 else NEUTRAL for _, mid, _ in spans],
            "symbol": ["diamond" if part.stands_out else "circle-open" for part in parts],
            "line_width": 2,
        },
        hovertext=[f"{escape(part.name)}: {phrases.difference(part.difference)}" for part in parts],
        hoverinfo="text",
    )


def spread_chart(found: Spread, measure: str, unit: str) -> go.Figure:
    figure = blank_figure(260, xaxis_title=escape(measure), yaxis_title=unit, barmode="overlay")
    for side in SIDES:
        counts = found.counts[side]
        figure.add_bar(
            x=[found.start + index * found.width for index in counts],
            y=list(counts.values()),
            width=found.width * 0.45,
            offset=-found.width * 0.45 if side == "baseline" else 0,
            name=f"{side} ({sum(counts.values()):,} {unit})",
            marker_color=COLOURS[side],
        )
    return figure.update_layout(showlegend=True)


def with_judge(title: str, calibration: str | None) -> str:
    return f"{title} (judge: {calibration})" if calibration else title


def comparison_charts(comparison: Comparison) -> Iterator[tuple[str, go.Figure]]:
    for dimension in DIMENSIONS:
        if parts := slices(comparison, dimension):
            worst = f" (the worst {_MOST_SLICES} of {len(parts):,})" if len(parts) > _MOST_SLICES else ""
            yield f"Where did the pass rate move, by {dimension}?{worst}", difference_chart(parts)
    scores = sorted({name for summary in comparison.summaries.values() for name in summary.scores})
    judges = CheckJudges(comparison.workspace).of_both(comparison.baseline, comparison.candidate)
    for name in scores[:_MOST_SCORES]:
        if found := spread(comparison, name, is_score=True):
            yield (
                with_judge(f'How is the score "{name}" spread?', judges.get(name)),
                spread_chart(found, name, "cases"),
            )
    for measure in MEASURES:
        if found := spread(comparison, measure):
            yield (
                f"How is {measure.partition(' (')[0].lower()} spread?",
                spread_chart(found, measure, "trials"),
            )


def ranking_chart(entries: Sequence[tuple[str, float, tuple[float, float, float]]]) -> go.Figure:
    """Each entry is a candidate's name, its growth in cost, and its difference with that one's interval."""
    spans = [(100 * low, 100 * mid, 100 * high) for _, _, (low, mid, high) in entries]
    figure = blank_figure(
        340,
        xaxis_title="cost of a trial, against the baseline (%)",
        yaxis_title="pass rate, against the baseline (points)",
        showlegend=False,
    )
    figure.add_scatter(
        x=[0],
        y=[0],
        mode="markers+text",
        text=["baseline"],
        textposition="top right",
        marker={"color": COLOURS["baseline"], "size": 11},
    )
    growths = [0, *(100 * growth for _, growth, _ in entries)]
    room = max(max(growths) - min(growths), 1)
    figure.update_xaxes(range=[min(growths) - room / 10, max(growths) + room / 2.5])  # for the last label
    return figure.add_scatter(
        x=[100 * growth for _, growth, _ in entries],
        y=[mid for _, mid, _ in spans],
        mode="markers+text",
        text=[escape(name) for name, _, _ in entries],
        textposition="top right",
        cliponaxis=False,
        marker={"color": COLOURS["candidate"], "size": 11},
        error_y=error_bars(spans),
    )
