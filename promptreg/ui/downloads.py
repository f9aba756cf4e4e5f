"""Files that a page offers. Each is made only when it is asked for."""

import re
from collections.abc import Callable
from functools import partial

import streamlit as st

from promptreg.gate.gate import Gate
from promptreg.gate.triage import triage_file
from promptreg.redaction import Masker
from promptreg.reports.formats import REPORTS
from promptreg.reports.register import register_batches
from promptreg.reports.replay import chosen_for_replay, replay_cases
from promptreg.reports.tables import table_bytes
from promptreg.ui import show

_TEXT = {"masked": "Mask private details", "none": "Leave out all text", "whole": "Keep everything"}


def download(label: str, name: str, make: Callable[[], bytes | str], key: str = "") -> None:
    file_name = re.sub(r"[^\w.-]+", "-", name)
    st.download_button(
        label,
        make,
        file_name,
        "application/octet-stream",
        key=f"download:{label}:{key}",
        on_click="ignore",
        icon=":material/download:",
    )


@show.fragment("browse")
def report_downloads(gate: Gate) -> None:
    comparison = gate.comparison
    left, right = st.columns(2)
    text = left.selectbox("Text in reports", _TEXT, format_func=_TEXT.__getitem__)
    pattern = right.text_input("Also mask", placeholder="A regular expression, such as ORD-[0-9]+")
    mask = Masker([pattern] if pattern else [], enabled=text != "whole", no_text=text == "none")
    stem = f"{comparison.candidate.name}-against-{comparison.baseline.name}"
    with st.container(horizontal=True):
        for report in REPORTS.values():
            download(
                report.title,
                stem + report.suffix,
                partial(lambda report: report.write([gate], mask.anew()), report),
            )
        download(
            "The candidate's register",
            f"{comparison.candidate.name}-register.csv",
            lambda: table_bytes(
                ".csv", register_batches(comparison.workspace, comparison.candidate, mask.anew())
            ),
        )
        if gate.evidence.triage:
            download("Triage for CI", "triage.yaml", lambda: triage_file(comparison))
        if chosen := chosen_for_replay(gate.evidence):
            download(
                "Failures to replay", "failure-replay.jsonl", lambda: replay_cases(gate.evidence, chosen)
            )
