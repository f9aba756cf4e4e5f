"""What comes before labelling: which review, and who is labelling. It names no run."""

import streamlit as st

from promptreg import phrases
from promptreg.model.review import Review, ReviewChoices
from promptreg.review.items import Subject
from promptreg.review.reviews import list_reviews, start_review
from promptreg.review.rubric_library import find_rubric
from promptreg.ui import access, address, shared, show
from promptreg.ui.navigation import page_file
from promptreg.ui.picking import chosen_pair


def _subject_in_view(visitor: access.Visitor) -> Subject | None:
    pair = chosen_pair() if visitor.may("decide") else None
    if pair is None:
        return None
    baseline, candidate = pair
    return Subject(
        shared.project().workspace, None if baseline.revision == candidate.revision else baseline, candidate
    )


def choose_review(visitor: access.Visitor) -> Review | None:
    """The one in the address; else that of the comparison last looked at; else the newest that is open."""
    every = {review.id: review for review in list_reviews(shared.project().workspace)}
    is_asked_for = "pair" in st.session_state or "candidate" in st.query_params
    subject = _subject_in_view(visitor) if is_asked_for else None
    for side in ("baseline", "candidate"):
        address.put(side, None)
    of_subject = [
        r.id
        for r in every.values()
        if subject and subject.key == ":".join(filter(None, (r.plan.baseline, r.plan.candidate)))
    ]
    open_ids = [review.id for review in every.values() if not review.ended_at]
    wanted = st.query_params.get("review") or next(iter(of_subject if subject else open_ids), None)
    address.put("review", wanted)
    titles = {
        review.id: f"{review.plan.suite} · {review.plan.rubric.title} · started {phrases.date(review.started_at)} · {review.id[:4]}"
        for review in every.values()
        if review.id in open_ids or review.id == wanted
    }
    if visitor.person.name:
        show.lead(f"Blind review, as {visitor.person.name}")
    if not titles:
        if wanted:
            show.notice("The link names a review that is not in this workspace.", "warn")
        return None
    chosen = st.selectbox(
        "Review",
        titles,
        index=None,
        format_func=titles.__getitem__,
        placeholder="Or join an open review",
        label_visibility="collapsed",
        width=470,
        **address.linked("review", titles),
    )
    return every.get(chosen or "")


def ask_name(review: Review | None) -> None:
    """Also starts a review with the defaults, where a lead has come to a comparison that has none."""
    visitor = access.visitor()
    subject = None if review else _subject_in_view(visitor)
    if not review and not subject:
        if not visitor.may("decide"):
            show.lead("No review is open.", "Your lead starts one from a comparison. It will then be here.")
            return
        show.lead("There is nothing to review yet.", "Import a baseline and a candidate on the Runs page.")
        st.page_link(page_file("runs"), label="Go to Runs", icon=":material/list:")
        return
    if not (review and visitor.person.name):
        show.lead(
            "Pick the better of two outputs, without knowing which run wrote which.",
            "Your labels are kept under your name.",
        )
    if subject:
        show.quiet(
            f"This starts a review of the current comparison in the suite {subject.candidate.suite}, by the default rubric. "
            "For other choices, start it from Compare."
        )
    with st.form("reviewer", border=False, width=420):
        name = access.name_field("reviewer_name")
        if st.form_submit_button("Start labelling", type="primary"):
            with show.errors_as_notices():
                name = access.remember_name(name)
                if subject:
                    access.require("decide")
                    existing = list_reviews(subject.workspace, subject.key)
                    address.put(
                        "review",
                        (
                            existing
                            or [start_review(subject, find_rubric(subject, None), ReviewChoices(), name)]
                        )[0].id,
                    )
                st.rerun()
