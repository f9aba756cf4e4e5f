"""Starting a review, and writing a rubric."""

import streamlit as st

from promptreg.importers.documents import to_yaml
from promptreg.importers.source import Source
from promptreg.model.review import ReviewChoices
from promptreg.model.rubric import Rubric
from promptreg.review.items import Subject
from promptreg.review.reviews import live_reviews, start_review
from promptreg.review.rubric_library import find_rubric, latest_rubrics, read_rubric, save_rubric
from promptreg.ui import access, shared, show
from promptreg.ui.navigation import page_file

_QUESTIONS = {"no-worse": "Is the candidate no worse?", "better": "Is the candidate better?"}


def start_and_label(subject: Subject, rubric: Rubric, choices: ReviewChoices) -> None:
    with show.errors_as_notices():
        review = start_review(subject, rubric, choices, access.require("decide").person.name)
        st.switch_page(page_file("review"), query_params={"review": review.id})


def review_starter(subject: Subject, sets: list[str], judges: list[str]) -> None:
    """One click with good defaults, or a form of choices."""
    if not access.visitor().may("decide"):
        return
    live = [review for review in live_reviews(subject) if not review.ended_at]
    if live:
        st.page_link(
            page_file("review"),
            label="Label blind",
            icon=":material/visibility_off:",
            query_params={"review": live[0].id},
        )
    elif not live_reviews(subject) and st.button("Start a blind review", icon=":material/visibility_off:"):
        start_and_label(subject, find_rubric(subject, None), ReviewChoices())
    with st.popover("Review with choices", on_change="rerun", key="review_choices") as popover:
        if popover.open:
            _choices(subject, sets, judges)


def _choices(subject: Subject, sets: list[str], judges: list[str]) -> None:
    rubrics = {
        name: rubric
        for name, rubric in latest_rubrics(subject.workspace).items()
        if subject.baseline or any(criterion.per_output for criterion in rubric.criteria)
    }
    with st.form("review_form", border=False, width=520):
        # On top, because a low window cuts the popover short.
        starting = st.container(horizontal=True, vertical_alignment="center")
        left, right = st.columns(2)
        name = left.selectbox("Rubric", rubrics, format_func=lambda name: rubrics[name].title)
        raters = right.number_input("Raters for each item", 1, 15, 1)
        cases = left.selectbox(
            "Cases", ["all", "ungraded", "regressed"] if subject.baseline else ["all", "ungraded"]
        )
        in_set = right.selectbox("Only the set", sets, index=None, placeholder="Every set")
        question = left.selectbox("Question", _QUESTIONS, format_func=_QUESTIONS.__getitem__)
        margin = right.number_input(
            "Margin, in points of win rate", 1, 49, 5, help="No worse means a win rate above 50% less this."
        )
        sample = left.number_input(
            "Only a random sample of", min_value=1, value=None, placeholder="Every case"
        )
        judge = right.selectbox("Stop sooner with the judge", judges, index=None, placeholder="No judge")
        is_started = starting.form_submit_button("Start the review", type="primary")
        with starting:
            show.quiet(
                "Its choices are then fixed. It supersedes a review of these runs by the same rubric, and the gate says so."
            )
        if is_started:
            given = {
                "cases": cases,
                "set": in_set,
                "sample": sample,
                "raters": raters,
                "question": question,
                "judge": judge,
            }
            start_and_label(
                subject, rubrics[name], ReviewChoices.model_validate(given | {"margin": margin / 100})
            )


@show.fragment("decide")
def rubric_editor() -> None:
    workspace = shared.project().workspace
    rubrics = latest_rubrics(workspace)
    name = st.selectbox("Start from", rubrics, format_func=lambda name: rubrics[name].title)
    draft = rubrics[name].model_dump(exclude_defaults=True) | {"version": rubrics[name].version + 1}
    with st.form("rubric_form", border=False):
        text = st.text_area(
            "The rubric, as YAML. A criterion's type is preference, pass_fail or scale.",
            to_yaml(draft),
            height=340,
            key=f"rubric:{rubrics[name].revision}",
        )
        if st.form_submit_button("Save the rubric"):
            rubric = read_rubric(Source("The rubric", content=text.encode(), encoding="utf-8"))
            save_rubric(workspace, rubric)
            show.after_rerun(f"Saved {rubric.title}. Choose it when you start a review.")
