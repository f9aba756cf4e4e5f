"""Plotly charts, each the answer to one question. Plotly reads labels as HTML, so names are escaped."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from html import escape
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import plotly.graph_objects as go

from promptreg import phrases
from promptreg.compare.comparison import SIDES, Comparison
from promptreg.compare.slices import DIMENSIONS, MEASURES, Slice, Spread, slices, spread
from promptreg.model.run import Run
from promptreg.model.verdict import Verdict
from promptreg.review.check_calibration import CheckJudges

COLOURS = {"baseline": "#2f8fd0", "candidate": "#e08a1e"}
_NEUTRAL, _WORSE, _BETTER = "#808894", "#d6455f", "#1f9e77"
_MOST_SLICES = 25
_MOST_SCORES = 8
_MOST_MARKED_RUNS = 60


def _figure(height: int, **layout: Any) -> go.Figure:
    clear = "rgba(0,0,0,0)"
    figure = go.Figure(
        layout={"template": "none", "paper_bgcolor": clear, "plot_bgcolor": clear, "font_color": _NEUTRAL}
    )
    figure.update_layout(
        height=height,
        margin={"l": 10, "r": 10, "t": 30, "b": 10},
        legend={"orientation": "h", "y": 1.15},
        **layout,
    )
    grid = {"automargin": True, "gridcolor": "rgba(128,136,148,0.2)", "zerolinecolor": _NEUTRAL}
    return figure.update_xaxes(**grid).update_yaxes(**grid)


def _error_bars(spans: Sequence[tuple[float, float, float]]) -> dict[str, Any]:
    return {
        "array": [high - mid for _, mid, high in spans],
        "arrayminus": [mid - low for low, mid, _ in spans],
        "color": _NEUTRAL,
        "thickness": 1.2,
    }


def difference_chart(parts: Sequence[Slice]) -> go.Figure:
    parts = parts[:_MOST_SLICES]
    spans = [
        (100 * (d.low or 0), 100 * d.estimate, 100 * (d.high or 0))
        for d in (part.difference for part in parts)
    ]
    labels = [f"{escape(part.name[:40])} ({phrases.plural(part.difference.n, 'pair')})" for part in parts]
    figure = _figure(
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
        error_x=_error_bars([(min(low, mid), mid, max(high, mid)) for low, mid, high in spans]),
        marker={
            "size": 10,
            "color": [_WORSE if mid < 0 else _BETTER if mid > 0 else _NEUTRAL for _, mid, _ in spans],
            "symbol": ["diamond" if part.stands_out else "circle-open" for part in parts],
            "line_width": 2,
        },
        hovertext=[f"{escape(part.name)}: {phrases.difference(part.difference)}" for part in parts],
        hoverinfo="text",
    )


def spread_chart(found: Spread, measure: str, unit: str) -> go.Figure:
    figure = _figure(260, xaxis_title=escape(measure), yaxis_title=unit, barmode="overlay")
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


class Point(NamedTuple):
    value: float
    counts: str  # its denominator, in words
    low: float | None = None
    high: float | None = None


def _pass_rate(run: Run) -> Point | None:
    summary = run.manifest.summary
    if not (rate := summary.pass_rate):
        return None
    return Point(
        100 * rate.estimate, phrases.pass_counts(summary), 100 * (rate.low or 0), 100 * (rate.high or 0)
    )


def _cost(run: Run) -> Point | None:
    spent, trials = run.manifest.summary.cost, run.manifest.summary.trials.total
    return Point(spent.total / spent.trials, phrases.cost(spent, trials)) if spent else None


def _latency(run: Run) -> Point | None:
    timed, trials = run.manifest.summary.latency, run.manifest.summary.trials.total
    return Point(timed.p95_ms, phrases.latency(timed, trials)) if timed else None


def _score(name: str, run: Run) -> Point | None:
    if not (found := run.manifest.summary.scores.get(name)):
        return None
    return Point(found.mean, f"mean {phrases.number(found.mean)} on {phrases.plural(found.n, 'case')}")


def measures_over_time(runs: Sequence[Run]) -> dict[str, Callable[[Run], Point | None]]:
    """What can be plotted for these runs, by title."""
    names = sorted({name for run in runs for name in run.manifest.summary.scores})
    measures: dict[str, Callable[[Run], Point | None]] = {
        "Pass rate (%)": _pass_rate,
        **{f"Score: {name}": partial(_score, name) for name in names},
        "Cost of a trial": _cost,
        "p95 latency (ms)": _latency,
    }
    return {title: measure for title, measure in measures.items() if any(map(measure, runs))}


def history_chart(
    runs: Sequence[Run], title: str, measure: Callable[[Run], Point | None], verdicts: Mapping[str, Verdict]
) -> go.Figure:
    """The line breaks where the dataset or a judge changed, because the figures on its two sides are not comparable."""
    figure = _figure(300, yaxis_title=escape(title), showlegend=False)
    alike = groupby(runs, key=lambda run: (run.manifest.dataset_revision, run.manifest.judges))
    stretches = [[(run, point) for run in stretch if (point := measure(run))] for _, stretch in alike]
    line = [entry for stretch in stretches for entry in (*stretch, None)]
    figure.add_scatter(
        x=[entry[0].listing.recorded_at if entry else None for entry in line],
        y=[entry[1].value if entry else None for entry in line],
        mode="lines",
        line_color=COLOURS["baseline"],
        hovertext=[
            f"{escape(entry[0].name)}<br>{escape(entry[1].counts)}" if entry else None for entry in line
        ],
        hoverinfo="text",
    )
    for stretch in stretches:
        if len(stretch) > _MOST_MARKED_RUNS:
            _add_band(figure, stretch)
    _add_marks(
        figure, [entry for stretch in stretches if len(stretch) <= _MOST_MARKED_RUNS for entry in stretch]
    )
    decided = [(run, point) for run, point in filter(None, line) if run.revision in verdicts]
    figure.add_scatter(
        x=[run.listing.recorded_at for run, _ in decided],
        y=[point.value for _, point in decided],
        mode="markers+text",
        marker={"size": 13, "symbol": "star", "color": COLOURS["baseline"]},
        text=[f"  {verdicts[run.revision].word}" for run, _ in decided],
        textposition="bottom right",
        cliponaxis=False,
        hoverinfo="skip",
    )
    changed = list(_changes(runs))
    labelled = len(changed) <= 12
    return figure.update_layout(
        shapes=[
            {
                "type": "line",
                "x0": at,
                "x1": at,
                "y0": 0,
                "y1": 1,
                "yref": "paper",
                "line": {"dash": "dot", "color": _NEUTRAL, "width": 1},
            }
            for at, _ in changed[-100:]
        ],
        annotations=[
            {
                "x": at,
                "y": 1,
                "yref": "paper",
                "yanchor": "bottom",
                "text": what,
                "showarrow": False,
                "yshift": 13 * (index % 2),
            }
            for index, (at, what) in enumerate(changed)
            if labelled
        ],
    )


def _add_marks(figure: go.Figure, entries: Sequence[tuple[Run, Point]]) -> None:
    spans = [(point.low or 0, point.value, point.high) for _, point in entries if point.high is not None]
    figure.add_scatter(
        x=[run.listing.recorded_at for run, _ in entries],
        y=[point.value for _, point in entries],
        mode="markers",
        marker_color=COLOURS["baseline"],
        error_y=_error_bars(spans) if spans else None,
        hoverinfo="skip",
    )


def _add_band(figure: go.Figure, entries: Sequence[tuple[Run, Point]]) -> None:
    """Hundreds of bars are slow to draw and hard to read."""
    if entries[0][1].high is not None:
        figure.add_scatter(
            x=[run.listing.recorded_at for run, _ in (*entries, *entries[::-1])],
            y=[point.high for _, point in entries] + [point.low for _, point in entries[::-1]],
            mode="none",
            fill="toself",
            fillcolor="rgba(47,143,208,0.15)",
            hoverinfo="skip",
        )


def _changes(runs: Sequence[Run]) -> Iterator[tuple[Any, str]]:
    for before, after in pairwise(runs):
        served = before.manifest.served_models, after.manifest.served_models
        changed = {
            "dataset": before.manifest.dataset_revision != after.manifest.dataset_revision,
            "judge": before.manifest.judges != after.manifest.judges,
            "served model": all(served) and served[0] != served[1],
        }
        if what := " and ".join(name for name, differs in changed.items() if differs):
            start = before.listing.recorded_at
            yield start + (after.listing.recorded_at - start) / 2, f"{what} changed"


def ranking_chart(entries: Sequence[tuple[str, float, tuple[float, float, float]]]) -> go.Figure:
    """Each entry is a candidate's name, its growth in cost, and its difference with that one's interval."""
    spans = [(100 * low, 100 * mid, 100 * high) for _, _, (low, mid, high) in entries]
    figure = _figure(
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
    return figure.add_scatter(
        x=[100 * growth for _, growth, _ in entries],
        y=[mid for _, mid, _ in spans],
        mode="markers+text",
        text=[escape(name) for name, _, _ in entries],
        textposition="top right",
        cliponaxis=False,
        marker={"color": COLOURS["candidate"], "size": 11},
        error_y=_error_bars(spans),
    )
