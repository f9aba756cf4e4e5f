"""A review's results, and what a lead can do about them. It names the sides, so reviewers never see it."""

from collections.abc import Callable

import streamlit as st

from promptreg.importers.source import Source
from promptreg.model.review import Review
from promptreg.phrases import plural
from promptreg.reports.tables import batch_of, table_bytes
from promptreg.review.label_files import LabelOptions, import_labels, label_rows
from promptreg.review.queue import Queue
from promptreg.review.reviews import close_review
from promptreg.review.status import ReviewStatus
from promptreg.review.workbook import is_blinded_workbook, read_workbook, write_workbook
from promptreg.store.people import tidy_name
from promptreg.ui import access, shared, show
from promptreg.ui.downloads import download


def review_results(status: ReviewStatus, link: Callable[..., str] | None) -> None:
    board = status.board
    show.part("decision", "review", status, link)
    key = board.rubric.revision
    with st.container(horizontal=True):
        if board.votes:
            download(
                "Labels as CSV",
                f"labels-{board.rubric.name}.csv",
                lambda: table_bytes(".csv", batch_of(label_rows(board))),
                key,
            )
        if not access.visitor().may("decide"):
            return
        with st.popover("Bring labels in", key=f"in:{key}"):
            _take_file(status)
        if board.review and not board.review.ended_at:
            with st.popover("Workbook for a colleague", key=f"book:{key}"):
                _give_workbook(board.review)
            if holding := status.holding:
                with st.popover("Reassign", key=f"move:{key}"):
                    _reassign(board.review, holding)
            with st.popover("Close the review", key=f"close:{key}"):
                show.quiet("It ends as it stands, and cannot be reopened. Its labels are kept.")
                if st.button("Close it", key=f"really:{key}"):
                    close_review(board.subject.workspace, board.review, access.require("decide").person.name)
                    show.after_rerun("The review is closed.")


@show.fragment("decide")
def _take_file(status: ReviewStatus) -> None:
    board, uploads = status.board, st.session_state.get("label_uploads", 0)
    file = st.file_uploader(
        "A filled workbook, or a table of labels", key=f"labels:{board.rubric.revision}:{uploads}", width=420
    )
    if file:
        source = Source(file.name, content=file.getvalue())
        if is_blinded_workbook(source):
            imported = read_workbook(board.subject.workspace, source)
        else:
            imported = import_labels(board.subject, board.rubric, source, LabelOptions())
        st.session_state["label_uploads"] = uploads + 1
        show.after_rerun(imported.in_words())


@show.fragment("decide")
def _give_workbook(review: Review) -> None:
    with st.form(f"workbook:{review.id}", border=False):
        rater = st.text_input("Whose workbook")
        most = st.number_input("Items", 1, 5000, 50)
        asked = st.form_submit_button("Make the workbook")
    if asked:
        content = write_workbook(shared.board(review), review, tidy_name(rater), most)
        show.quiet("Its items are held for them for a week.")
        download("Download the workbook", f"review-{tidy_name(rater)}.xlsx", lambda: content, review.id)


@show.fragment("decide")
def _reassign(review: Review, holding: dict[str, list[int]]) -> None:
    with st.form(f"reassign:{review.id}", border=False):
        holder = st.selectbox(
            "Take back the items of", holding, format_func=lambda name: f"{name} ({len(holding[name])})"
        )
        to = st.text_input("Give them to", placeholder="The queue").strip()
        if st.form_submit_button("Move the items"):
            count = Queue(shared.board(review), review).reassign(holder, tidy_name(to) if to else None)
            show.after_rerun(f"Moved {plural(count, 'item')} from {holder} to {to or 'the queue'}.")
