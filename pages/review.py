"""Blind labelling. This page never names a run, a model or a side."""

import streamlit as st

from promptreg.ui import access, address, shared, show
from promptreg.ui.labeller import labeller
from promptreg.ui.review_lobby import ask_name, choose_review
from promptreg.ui.review_setup import rubric_editor


@show.page("label")
def review() -> None:
    visitor = access.visitor()
    with st.container(horizontal=True, vertical_alignment="center"):
        chosen = choose_review(visitor)
        adjudication = False
        if chosen and visitor.person.name:
            board = shared.board(chosen)
            board.refresh()
            if board.raters_per_item > 1:
                adjudication = address.flag("adjudicate", st.toggle, "Adjudicate disagreements")
            if not visitor.is_signed_in:
                with st.popover("Change name"):
                    ask_name(chosen)
    if not chosen or not visitor.person.name:
        ask_name(chosen)
    with st.container(key="labelling"):
        labeller(chosen.id if chosen else None, adjudication)
    if visitor.may("decide"):
        with st.expander("Write a rubric", on_change="rerun", key="rubric_editor") as editor:
            if editor.open:
                rubric_editor()
