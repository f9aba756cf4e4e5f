"""The parts of the History page."""

from collections.abc import Sequence
from itertools import cycle

import streamlit as st

from promptreg import phrases
from promptreg.compare.history import trail_of, unsteady_trails
from promptreg.gate.ranking import rank
from promptreg.gate.verdicts import latest_by_candidate, suite_baseline
from promptreg.model.run import Run
from promptreg.model.verdict import Verdict
from promptreg.reports import charts, html
from promptreg.reports.history_charts import history_chart, measures_over_time
from promptreg.review.check_calibration import CheckJudges
from promptreg.ui import address, shared, show
from promptreg.ui.navigation import page_file
from promptreg.ui.picking import references

_GRID_RUNS, _GRID_CASES, _MOST_VERDICTS = 20, 60, 50


def in_words(suite: str, runs: Sequence[Run]) -> tuple[str, str]:
    baseline = suite_baseline(shared.project().workspace, suite)
    kept = (
        f"Its baseline is {baseline.name}." if baseline else "No candidate has been kept as its baseline yet."
    )
    if not runs:
        return "This suite has only pilots and rejected candidates.", kept
    newest = runs[-1]
    return (
        f"The newest of {phrases.plural(len(runs), 'run')}, {newest.name}: {phrases.pass_counts(newest.manifest.summary)}.",
        kept,
    )


def trends(runs: Sequence[Run]) -> None:
    if not (measures := measures_over_time(runs)):
        show.quiet(
            "These runs have no results, scores, costs or latencies to plot. A blind review's tally is on Decision."
        )
        return
    verdicts = latest_by_candidate(shared.project().workspace)
    judges = CheckJudges(shared.project().workspace).at_latest(runs)
    for column, (title, measure) in zip(cycle(st.columns(2, gap="medium")), measures.items()):
        with column:
            judge = judges.get(title.removeprefix("Score: "))
            show.chart(charts.with_judge(title, judge), history_chart(runs, title, measure, verdicts))
    if judges:
        show.quiet(
            f"Graded by a model, with its calibration on the newest run it graded. {phrases.calibrations(judges)}."
        )
    show.quiet(
        "Stars are verdicts. Intervals are 95%. No line crosses a change of dataset or judge. Point at a run for its counts."
    )


def cases_by_run(suite: str, runs: Sequence[Run], everything: bool) -> None:
    workspace = shared.project().workspace
    if case_id := st.text_input(
        "Follow one case, by its id", width=320, **address.linked("case", default="")
    ).strip():
        _one_case(runs, case_id)
    recent = runs[-_GRID_RUNS:]
    trails, total = unsteady_trails(workspace, recent, _GRID_CASES)
    show.quiet(
        f"{phrases.plural(total, 'case')} failed a trial in the last {phrases.plural(len(recent), 'run')}."
        + (f" These {len(trails)} come first, by how lately they broke." if trails else "")
    )
    if trails:
        show.part(
            "history",
            "grid",
            recent,
            trails,
            address.link_to("history", suite=suite, tab="cases", all="yes" if everything else None),
        )


def _one_case(runs: Sequence[Run], case_id: str) -> None:
    if (trail := trail_of(shared.project().workspace, runs, case_id)) is None:
        show.notice(f'None of these runs has a case "{case_id}".', "warn")
        return
    show.lead(f"{case_id}: {trail.in_words()}")
    if trail.last_break:
        asked = references(*(cell.run for cell in trail.last_break)) | {"case": case_id}
        st.page_link(
            page_file("compare"),
            label="See the two side by side",
            icon=":material/compare:",
            query_params=asked,
        )
        show.part("comparison", "aspects", trail.changes)
    show.part("basics", "data_table", [cell.in_words() for cell in trail.cells[-_GRID_RUNS:]])


def ranking(suite: str) -> None:
    catalog = shared.catalog()
    titles = {
        id_: f"{run.name} · {phrases.date(run.recorded_at)} · {run.revision[:4]}"
        for id_, run in catalog.current().items()
        if run.suite == suite
    }
    if len(titles) < 2:
        show.quiet("Ranking needs a baseline and at least one candidate.")
        return
    kept, ids = suite_baseline(shared.project().workspace, suite), list(titles)
    left, right = st.columns([1, 2])
    first = kept.id if kept and kept.id in ids else ids[-1]
    baseline = catalog.run(left.selectbox("Baseline", ids, ids.index(first), titles.__getitem__))
    others = [id_ for id_ in ids if id_ != baseline.id]
    alike = [
        id_
        for id_ in others
        if catalog.run(id_).manifest.dataset_revision == baseline.manifest.dataset_revision
    ]
    chosen = right.multiselect(
        "Candidates", others, (alike or others)[:4], titles.__getitem__, max_selections=12
    )
    with st.spinner("Gating each candidate"):
        ranked = rank([shared.gate(baseline, catalog.run(id_)) for id_ in chosen])
    if ranked:
        show.part("basics", "data_table", [entry.in_words() for entry in ranked])
    points = [
        (
            f"{entry.gate.comparison.candidate.name} ({entry.gate.status})",
            entry.cost.fraction,
            (change.low or 0, change.estimate, change.high or 0),
        )
        for entry in ranked
        if entry.cost and entry.cost.fraction is not None and (change := entry.gate.comparison.difference)
    ]
    if points:
        show.chart("What does each gain in quality cost?", charts.ranking_chart(points))


def verdict_cards(verdicts: Sequence[Verdict]) -> None:
    shown = f" The newest {_MOST_VERDICTS} are shown." if len(verdicts) > _MOST_VERDICTS else ""
    show.quiet(f"{phrases.plural(len(verdicts), 'verdict')}.{shown}")
    cards = []
    for verdict in verdicts[:_MOST_VERDICTS]:
        runs = {side: verdict.side(side)["run_revision"][:12] for side in ("baseline", "candidate")}
        link = address.link_to("decision", **runs, stage=verdict.record.gate["stage"])()
        cards.append(html.part("decision", "verdict", verdict, link=link))
    show.markup(*cards)
