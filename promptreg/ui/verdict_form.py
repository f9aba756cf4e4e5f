import streamlit as st

from promptreg.errors import PromptregError
from promptreg.gate.gate import Gate
from promptreg.gate.verdicts import record_verdict
from promptreg.ui import access, show

_CHOICES = {"keep": "Keep: it becomes the baseline", "revise": "Revise: try again", "reject": "Reject"}


def verdict_form(gate: Gate) -> None:
    if not access.visitor().may("decide"):
        return
    counts = {"status": gate.status, "comparison": gate.evidence.subject.key}
    seen, st.session_state["gate_seen"] = st.session_state.get("gate_seen", counts), counts
    with st.form(
        f"verdict:{gate.evidence.subject.key}:{st.session_state.get('verdicts_recorded', 0)}",
        enter_to_submit=False,
    ):
        choice = st.radio(
            "Verdict",
            _CHOICES,
            index=None,
            format_func=_CHOICES.__getitem__,
            horizontal=True,
            label_visibility="collapsed",
        )
        for_name, for_reason = st.columns([1, 3])
        with for_name:
            name = access.name_field("verdict_name")
        reason = for_reason.text_input("Why")
        override = False
        if gate.broken_invariants:
            show.quiet("A hard check is broken, so this candidate cannot be kept.")
        elif gate.reasons:
            override = st.checkbox("Override the gate. To keep this candidate, tick this and say why above.")
        if st.form_submit_button("Record the verdict", type="primary"):
            with show.errors_as_notices():
                access.require("decide")
                if choice is None:
                    raise PromptregError("Choose keep, revise or reject.")
                if seen != counts:
                    raise PromptregError(
                        f"The gate changed to {gate.status} while this page was open. Look again, then record."
                    )
                by = access.remember_name(name) if name.strip() else ""
                verdict = record_verdict(gate, choice, by=by, reason=reason, override=override)  # type: ignore[arg-type]
                st.session_state["verdicts_recorded"] = st.session_state.get("verdicts_recorded", 0) + 1
                show.after_rerun(f"Recorded {verdict.word}, with the counts as they stand.")
