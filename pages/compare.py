"""Baseline and candidate side by side."""

import streamlit as st

from promptreg.compare.changes import what_differs
from promptreg.ui import address, shared, show
from promptreg.ui.case_browser import case_browser
from promptreg.ui.comparison_charts import comparison_charts
from promptreg.ui.picking import compare_link, pick_gate
from promptreg.ui.review_setup import review_starter

TABS = {"cases": "Cases", "differs": "What differs", "charts": "Charts"}


@show.page("browse")
def compare() -> None:
    if (gate := pick_gate()) is None:
        return
    comparison, evidence = gate.comparison, gate.evidence
    show.part("comparison", "status", gate, evidence.first_violations, compare_link(gate))
    show.part("comparison", "figures", comparison, evidence.calibration_words, unfolded=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        tab = address.switch("tab", TABS)
        st.space("stretch")
        review_starter(
            evidence.review_subject, list(shared.browser(comparison).choices["set"]), evidence.judge_names
        )
    if tab == "cases":
        case_browser(gate)
    elif tab == "differs":
        show.part("comparison", "aspects", what_differs(comparison.baseline, comparison.candidate))
        show.part("comparison", "spending_change", comparison)
    else:
        comparison_charts(comparison)
