"""Whether to ship, and the record of what was decided."""

import streamlit as st

from promptreg.gate.advice import what_it_can_show
from promptreg.gate.verdicts import verdicts_with_news
from promptreg.review.board import boards_of
from promptreg.review.status import ReviewStatus
from promptreg.ui import shared, show
from promptreg.ui.downloads import report_downloads
from promptreg.ui.picking import compare_link, pick_gate
from promptreg.ui.review_results import review_results
from promptreg.ui.review_setup import review_starter
from promptreg.ui.verdict_form import verdict_form


@show.page("browse")
def decision() -> None:
    if (gate := pick_gate()) is None:
        return
    comparison, evidence, link = gate.comparison, gate.evidence, compare_link(gate)
    show.part("comparison", "status", gate, evidence.first_violations, link, unfolded=True)
    show.part("decision", "suggestion", gate)
    show.part("comparison", "figures", comparison, evidence.calibration_words)
    show.part("comparison", "spending_change", comparison)
    show.part("comparison", "groups", comparison)

    st.subheader("Blind review", anchor=False)
    reviews = (
        evidence.reviews
        if evidence.review_subject.baseline
        else list(map(ReviewStatus, boards_of(evidence.review_subject)))
    )
    for status in reviews:
        review_results(status, link)
    if not reviews:
        show.quiet(
            "No output of these runs has been labelled. People judge open text best when they cannot see the sides."
        )
    with st.container(horizontal=True, vertical_alignment="center"):
        review_starter(
            evidence.review_subject, list(shared.browser(comparison).choices["set"]), evidence.judge_names
        )

    st.subheader("Verdict", anchor=False)
    for verdict, since in verdicts_with_news(gate):
        show.part("decision", "verdict", verdict, since)
    verdict_form(gate)

    st.subheader("Rules", anchor=False)
    show.part("decision", "rules", gate, link)
    show.part("decision", "limits", gate, what_it_can_show(evidence))
    show.part("decision", "failures", shared.failures(comparison), link)

    st.subheader("Reports", anchor=False)
    report_downloads(gate)
