"""A suite over time."""

import streamlit as st

from promptreg.gate.verdicts import list_verdicts, matching
from promptreg.ui import address, shared, show, timeline
from promptreg.ui.navigation import page_file

TABS = {"trend": "Over time", "cases": "Cases by run", "ranking": "Rank candidates", "verdicts": "Verdicts"}


@show.page("browse")
def history() -> None:
    if not (suites := shared.catalog().suites()):
        show.lead(
            "There is no history yet.",
            "Import runs on the Runs page. Those of one suite line up here over time.",
        )
        st.page_link(page_file("runs"), label="Go to Runs", icon=":material/list:")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        suite = st.selectbox(
            "Suite",
            suites,
            label_visibility="collapsed",
            width=320,
            **address.linked("suite", suites, suites[0]),
        )
        everything = address.flag("all", st.checkbox, "Include pilots and rejected candidates")
    runs = shared.project().history(suite, everything=everything)
    show.lead(*timeline.in_words(suite, runs))
    tab = address.switch("tab", TABS)
    if tab == "trend":
        timeline.trends(runs)
    elif tab == "cases":
        timeline.cases_by_run(suite, runs, everything)
    elif tab == "ranking":
        timeline.ranking(suite)
    if tab in ("trend", "verdicts"):
        verdicts = list_verdicts(shared.project().workspace)
        if tab == "verdicts":
            verdicts = matching(
                verdicts,
                st.text_input("Search the verdicts of every suite", **address.linked("text", default="")),
            )
        timeline.verdict_cards(
            [verdict for verdict in verdicts if tab == "verdicts" or verdict.record.suite == suite]
        )
