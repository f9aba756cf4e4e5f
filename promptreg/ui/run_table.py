"""The table of runs, from which two are picked."""

from typing import Any

import pandas as pd
import streamlit as st

from promptreg.gate.verdicts import latest_by_candidate
from promptreg.reports.listings import rows_matching, run_rows
from promptreg.ui import access, address, shared, show
from promptreg.ui.navigation import page_file
from promptreg.ui.picking import references, usual_baseline
from promptreg.ui.run_care import run_care


@show.fragment("browse")
def run_table() -> None:
    catalog = shared.catalog()
    verdicts = latest_by_candidate(shared.project().workspace)
    archived = [id_ for id_, listing in catalog.listings.items() if listing.archived]
    with st.container():
        in_archive = bool(archived) and st.toggle(f"Show the archive ({len(archived):,})", key="in_archive")
    wanted = set(archived if in_archive else catalog.current())
    runs = {run.id: run for run in catalog.runs() if run.id in wanted}
    for damage in catalog.damaged.values():
        show.notice(damage, "bad")
    models = sorted({model for run in runs.values() for model in run.manifest.models})
    for_text, for_suite, for_model = st.columns([2, 1, 1])
    hidden: dict[str, Any] = {"label_visibility": "collapsed"}
    text = for_text.text_input(
        "Search",
        placeholder="Search names, models, dates and revisions",
        **hidden,
        **address.linked("text", default=""),
    )
    suite = for_suite.selectbox(
        "Suite",
        catalog.suites(),
        index=None,
        placeholder="Every suite",
        **hidden,
        **address.linked("suite", catalog.suites()),
    )
    model = for_model.selectbox(
        "Model", models, index=None, placeholder="Every model", **hidden, **address.linked("model", models)
    )
    kept = [
        run for run in runs.values() if suite in (None, run.suite) and model in (None, *run.manifest.models)
    ]
    described = run_rows(shared.project().workspace, kept, verdicts)
    rows = rows_matching({run.id: row for run, row in zip(kept, described, strict=True)}, text)
    if not rows:
        show.quiet("No run passes these filters.")
        return
    table = st.dataframe(
        pd.DataFrame(rows.values()),
        hide_index=True,
        on_select="rerun",
        selection_mode="multi-row",
        key=f"runs:{hash(tuple(rows))}",
    )
    ticked = [list(rows)[index] for index in sorted(table.selection.rows)]
    titles = {
        id_: f"{row['Name']} · {row['Suite']} · {row['Date (UTC)']} · {row['Revision'][:4]}"
        for id_, row in rows.items()
    }
    _pair_picker(titles, ticked)
    if access.visitor().may("decide"):
        run_care(titles, ticked)


def _pair_picker(titles: dict[str, str], ticked: list[str]) -> None:
    """Ticking fills the two boxes, the older run as the baseline. The boxes also serve the keyboard."""
    catalog, ids = shared.catalog(), list(titles)
    candidate = (ticked or ids)[0]
    usual = usual_baseline(catalog.run(candidate))
    baseline = ticked[-1] if ticked[1:] else usual.id if usual and usual.id in titles else ids[-1]
    left, right, last = st.columns([3, 3, 1], vertical_alignment="bottom")
    baseline = left.selectbox("Baseline", ids, ids.index(baseline), titles.__getitem__)
    candidate = right.selectbox("Candidate", ids, ids.index(candidate), titles.__getitem__)
    if last.button("Browse" if baseline == candidate else "Compare", type="primary", width="stretch"):
        st.switch_page(
            page_file("compare"), query_params=references(catalog.run(baseline), catalog.run(candidate))
        )
