"""Triage beside the case, by key or click, of that case or of every regressed case in the list."""

from typing import get_args

import streamlit as st

from promptreg.compare.browsing import CaseList, Pair
from promptreg.gate.gate import Gate
from promptreg.gate.triage import record_triage
from promptreg.model.triage import FINDING_WORDS, Cause, FollowUp
from promptreg.phrases import plural
from promptreg.reports.html import words
from promptreg.ui import access, show


def triage_panel(gate: Gate, pair: Pair, cases: CaseList) -> None:
    visitor = access.visitor()
    is_triaged = bool(gate.evidence.triage_on(pair.case_id))
    if not visitor.may("decide") or not (is_triaged or pair.case_id in gate.open_to_triage):
        return
    with st.container(border=True, key="triage"):
        buttons = st.container(horizontal=True, vertical_alignment="center")
        buttons.markdown("**Triage**", width="content")
        for_name, for_cause, for_note, for_follow_ups = st.columns([2, 2, 4, 3])
        with for_name:
            name = access.name_field("triage_name")
        # Keys name the case, so that a note or a key press can never land on the next one.
        cause = for_cause.selectbox(
            "Cause", get_args(Cause), index=None, format_func=words, key=f"cause:{pair.case_id}"
        )
        note = for_note.text_input("Note", key=f"note:{pair.case_id}")
        follow_ups = for_follow_ups.multiselect(
            "Follow-ups", get_args(FollowUp), format_func=words, key=f"follow:{pair.case_id}"
        )
        pressed: list[str | None] = [
            finding
            for number, (finding, label) in enumerate(FINDING_WORDS.items(), 1)
            if buttons.button(
                label.capitalize(), shortcut=str(number), key=f"triage:{finding}:{pair.case_id}"
            )
        ]
        if is_triaged and buttons.button("Reopen", shortcut="0", key=f"triage:open:{pair.case_id}"):
            pressed.append(None)
        listed = _alike(gate, pair, cases)
        kind = ("triaged " if is_triaged else "") + (
            "regressed" if pair.group == "regressed" else "lower-scoring"
        )
        in_bulk = len(listed) > 1 and buttons.checkbox(
            f"All {len(listed):,} {kind} cases in the list", key=f"bulk:{pair.case_id}"
        )
        if pair.of("candidate", "broken"):
            show.quiet("Triage is recorded, but nothing lifts a broken hard check.")
        if pressed:
            with show.errors_as_notices():
                access.require("decide")
                by = access.remember_name(name) if name.strip() else ""
                chosen = listed if in_bulk else [pair.case_id]
                count = record_triage(
                    gate.comparison,
                    chosen,
                    finding=pressed[0],
                    cause=cause,
                    note=note.strip() or None,
                    follow_ups=follow_ups,
                    by=by,
                )
                st.session_state.pop(f"bulk:{pair.case_id}", None)
                if in_bulk:
                    show.after_rerun(f"Triaged {plural(count, 'case')}.")
                st.rerun()


def _alike(gate: Gate, pair: Pair, cases: CaseList) -> list[str]:
    """Triage in bulk never mixes regressions with mere drops of a score, or overwrites triage unasked."""
    regressed = set().union(*gate.evidence.regressions.values())
    triaged = {case_id for case_id, _ in gate.evidence.triage}
    kind = pair.case_id in regressed, pair.case_id in triaged
    return [c for c in cases.case_ids if c in gate.open_to_triage and (c in regressed, c in triaged) == kind]
