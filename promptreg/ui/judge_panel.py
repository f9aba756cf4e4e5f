"""One judge on one rubric, beside the people who labelled the same items."""

from dataclasses import dataclass

import streamlit as st

from promptreg.compare.browsing import find_pair, trials_of
from promptreg.compare.comparison import SIDES
from promptreg.gate.gate import Gate
from promptreg.model.review import ReviewChoices
from promptreg.model.rubric import Rubric
from promptreg.reports.case_view import CaseView
from promptreg.review.calibration import Calibration
from promptreg.review.exposure import note_opened
from promptreg.review.items import Subject, population
from promptreg.review.reviews import live_reviews
from promptreg.ui import access, address, show
from promptreg.ui.navigation import page_file
from promptreg.ui.review_setup import start_and_label

CALIBRATION_SAMPLE = 100


@dataclass(frozen=True)
class Judged:
    judge: Calibration
    what: str
    subject: Subject
    rubric: Rubric | None  # None for a similarity, and for another tool's judge
    among_people: list[str]


def judges_of(gate: Gate) -> list[Judged]:
    evidence = gate.evidence
    alone = Subject(evidence.subject.workspace, None, gate.comparison.candidate)
    of_pairs = [
        Judged(
            judge,
            f"on {status.board.rubric.title}",
            evidence.subject,
            status.board.rubric,
            status.agreement.in_words(),
        )
        for status in evidence.reviews
        for judge in status.judges
    ]
    of_checks = [
        Judged(
            judged.calibration,
            f'on the check "{judged.check}"',
            alone,
            judged.rubric,
            judged.among_people.in_words(),
        )
        for judged in evidence.check_judges
    ]
    return of_pairs + of_checks


@show.fragment("browse")
def judge_panel(gate: Gate, entry: Judged, index: int) -> None:
    with st.container(border=True):
        show.part("judges", "calibration", entry.judge, entry.what, entry.among_people)
        _calibrate(entry, index)
        if disagreements := entry.judge.disagreements[:1000]:
            by_key = {f"{place}-{found.case_id}": found for place, found in enumerate(disagreements, 1)}
            key = st.selectbox(
                f"Disagreements ({len(entry.judge.disagreements):,} of {len(entry.judge.compared):,})",
                by_key,
                format_func=lambda key: (
                    f"{by_key[key].case_id}: people {by_key[key].people}, the judge {by_key[key].judge}"
                ),
                **address.linked(f"disagreement{index + 1}", by_key, next(iter(by_key))),
            )
            show.part("judges", "reason", by_key[key])
            _case(gate, by_key[key].case_id)


def _calibrate(entry: Judged, index: int) -> None:
    if entry.rubric is None:
        show.quiet(
            "This check has no rubric here, so people cannot answer the same question. Its figures stay uncalibrated."
        )
    elif access.visitor().may("decide"):
        same = (
            review
            for review in live_reviews(entry.subject)
            if review.plan.rubric.revision == entry.rubric.revision
        )
        if review := next((review for review in same if not review.ended_at), None):
            st.page_link(
                page_file("review"),
                label="Label more in the open review",
                icon=":material/visibility_off:",
                query_params={"review": review.id},
            )
        elif st.button(
            f"Calibrate it: start a blind review of up to {CALIBRATION_SAMPLE} random cases",
            key=f"calibrate:{index}",
        ):
            start_and_label(entry.subject, entry.rubric, ReviewChoices(sample=CALIBRATION_SAMPLE))
        elif any(review.plan.rubric.name == entry.rubric.name for review in live_reviews(entry.subject)):
            show.quiet("It supersedes the earlier review by this rubric, and the gate says so.")


def _case(gate: Gate, case_id: str) -> None:
    if (pair := find_pair(gate.comparison, case_id)) is None:
        return
    subject = gate.evidence.subject
    note_opened(subject, case_id, access.visitor().person)
    trials = trials_of(gate.comparison, pair)
    labelled = [row for item in population(subject, [case_id]).items for row in item.rows] or [-1, -1]
    chosen = {
        side: next((index for index, trial in enumerate(trials[side]) if trial.row == row), 0)
        for side, row in zip(SIDES, labelled, strict=True)
    }
    show.part("case", "body", CaseView(pair, trials, chosen, calibrations=gate.evidence.calibration_words))
