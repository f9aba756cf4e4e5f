"""A suite's figures over time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta
from functools import partial
from html import escape
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import plotly.graph_objects as go

from promptreg import phrases
from promptreg.model.run import Run
from promptreg.model.verdict import Verdict
from promptreg.reports.charts import COLOURS, NEUTRAL, blank_figure, error_bars

Places = dict[str, Any]  # on the horizontal axis, by run id
_COST, _LATENCY = "Cost of a trial", "p95 latency (ms)"
_MOST_MARKED_RUNS = 60
_ONE_SITTING = timedelta(hours=1)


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
        _COST: _cost,
        _LATENCY: _latency,
    }
    return {title: measure for title, measure in measures.items() if any(map(measure, runs))}


def _places(runs: Sequence[Run]) -> Places:
    """By date; or in order, where runs that were imported in one sitting would stand on each other."""
    times = [run.listing.recorded_at for run in runs]
    return {
        run.id: place if times[-1] - times[0] < _ONE_SITTING else times[place - 1]
        for place, run in enumerate(runs, 1)
    }


def history_chart(
    runs: Sequence[Run], title: str, measure: Callable[[Run], Point | None], verdicts: Mapping[str, Verdict]
) -> go.Figure:
    """The line breaks where the dataset or a judge changed, because the figures on its two sides are not comparable."""
    figure, at = blank_figure(300, yaxis_title=escape(title), showlegend=False), _places(runs)
    if isinstance(at[runs[0].id], int):
        names = [escape(run.name[:20]) for run in runs]
        figure.update_xaxes(
            zeroline=False,
            **({"tickvals": list(at.values()), "ticktext": names} if len(runs) <= 12 else {"title": "run"}),
        )
    if title in (_COST, _LATENCY):
        figure.update_yaxes(
            range=[0, 1.15 * max(point.value for run in runs if (point := measure(run))) or 1]
        )
    alike = groupby(runs, key=lambda run: (run.manifest.dataset_revision, run.manifest.judges))
    stretches = [[(run, point) for run in stretch if (point := measure(run))] for _, stretch in alike]
    line = [entry for stretch in stretches for entry in (*stretch, None)]
    figure.add_scatter(
        x=[at[entry[0].id] if entry else None for entry in line],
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
            _add_band(figure, at, stretch)
    _add_marks(
        figure, at, [entry for stretch in stretches if len(stretch) <= _MOST_MARKED_RUNS for entry in stretch]
    )
    decided = [(run, point) for run, point in filter(None, line) if run.revision in verdicts]
    figure.add_scatter(
        x=[at[run.id] for run, _ in decided],
        y=[point.value for _, point in decided],
        mode="markers+text",
        marker={"size": 13, "symbol": "star", "color": COLOURS["baseline"]},
        text=[f"  {verdicts[run.revision].word}" for run, _ in decided],
        textposition="bottom right",
        cliponaxis=False,
        hoverinfo="skip",
    )
    changed = list(_changes(runs, at))
    labelled = len(changed) <= 12
    return figure.update_layout(
        shapes=[
            {
                "type": "line",
                "x0": x,
                "x1": x,
                "y0": 0,
                "y1": 1,
                "yref": "paper",
                "line": {"dash": "dot", "color": NEUTRAL, "width": 1},
            }
            for x, _ in changed[-100:]
        ],
        annotations=[
            {
                "x": x,
                "y": 1,
                "yref": "paper",
                "yanchor": "bottom",
                "text": what,
                "showarrow": False,
                "yshift": 13 * (index % 2),
            }
            for index, (x, what) in enumerate(changed)
            if labelled
        ],
    )


def _add_marks(figure: go.Figure, at: Places, entries: Sequence[tuple[Run, Point]]) -> None:
    spans = [(point.low or 0, point.value, point.high) for _, point in entries if point.high is not None]
    figure.add_scatter(
        x=[at[run.id] for run, _ in entries],
        y=[point.value for _, point in entries],
        mode="markers",
        marker_color=COLOURS["baseline"],
        error_y=error_bars(spans) if spans else None,
        hoverinfo="skip",
    )


def _add_band(figure: go.Figure, at: Places, entries: Sequence[tuple[Run, Point]]) -> None:
    """Hundreds of bars are slow to draw and hard to read."""
    if entries[0][1].high is not None:
        figure.add_scatter(
            x=[at[run.id] for run, _ in (*entries, *entries[::-1])],
            y=[point.high for _, point in entries] + [point.low for _, point in entries[::-1]],
            mode="none",
            fill="toself",
            fillcolor="rgba(47,143,208,0.15)",
            hoverinfo="skip",
        )


def _changes(runs: Sequence[Run], at: Places) -> Iterator[tuple[Any, str]]:
    for before, after in pairwise(runs):
        served = before.manifest.served_models, after.manifest.served_models
        changed = {
            "dataset": before.manifest.dataset_revision != after.manifest.dataset_revision,
            "judge": before.manifest.judges != after.manifest.judges,
            "served model": all(served) and served[0] != served[1],
        }
        if what := " and ".join(name for name, differs in changed.items() if differs):
            yield at[before.id] + (at[after.id] - at[before.id]) / 2, f"{what} changed"
