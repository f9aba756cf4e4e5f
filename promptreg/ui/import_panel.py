"""Import by drag and drop."""

from collections.abc import Sequence
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from promptreg.gate.policies import read_policy
from promptreg.importers.layout import UnclearColumns
from promptreg.importers.source import Source
from promptreg.phrases import plural
from promptreg.ui import shared, show
from promptreg.ui.mapping_form import mapping_form


def _source(file: UploadedFile, **reading: str | None) -> Source:
    return Source(file.name, content=file.getvalue(), **reading)


@show.fragment("decide")
def import_panel() -> None:
    # New keys empty the fields, so that one import's policy or rater is never given to the next.
    round_ = st.session_state.get("uploads", 0)
    for_suite, for_files = st.columns([1, 3])
    suite = for_suite.text_input("Suite", placeholder="default", help="The series that these runs belong to.")
    with st.expander("Before you drop a file: its policy, scores, and what it lacks"):
        policy = st.file_uploader(
            "Policy (optional)",
            key=f"policy:{round_}",
            help="Give it before the results, and the gate holds the runs to it.",
        )
        details, reading, by_hand = _details(round_)
    files = for_files.file_uploader(
        "Eval results",
        accept_multiple_files=True,
        key=f"runs:{round_}",
        help="promptfoo, Inspect, DeepEval, pydantic-evals, LLM Comparator, OpenAI Batch, LangSmith, Langfuse, or any table.",
    )
    if not files:
        return
    options = details | {"suite": suite, "policy": read_policy(_source(policy)) if policy else None}
    sources = [_source(file, **reading) for file in files]
    # While the form is being filled in, the files are not tried again.
    dropped = f"{round_}:{':'.join(file.file_id for file in files)}"
    if not by_hand and st.session_state.get("unclear", ("",))[0] != dropped:
        try:
            _import(sources, options)
        except UnclearColumns as unclear:
            st.session_state["unclear"] = (dropped, unclear.file, unclear.cause)
    asked_for, name, cause = st.session_state.get("unclear", ("", "", ""))
    if asked_for == dropped:
        show.notice(f"{name}: {cause} Say which column is which.", "warn")
    source = next((source for source in sources if source.name == name), sources[0])
    if (mapping := mapping_form(source, key=dropped)) is not None:
        _import(sources, options | {"mapping": mapping})


def _details(round_: int) -> tuple[dict[str, Any], dict[str, str | None], bool]:
    top, middle, bottom = st.columns(3), st.columns(3), st.columns(3)
    details: dict[str, Any] = {
        "scale": top[0].text_input("Scale of the scores", placeholder="1..5", key=f"scale:{round_}"),
        "pass_at": top[1].number_input("Lowest passing score", value=None, key=f"pass_at:{round_}"),
        "rater": top[2].text_input("Scored by", key=f"rater:{round_}"),
        "date": middle[0].text_input("Date of the run", placeholder="2026-12-31", key=f"date:{round_}"),
        "commit": middle[1].text_input("Commit", key=f"commit:{round_}"),
        "model": middle[2].text_input("Model asked for", key=f"model:{round_}"),
    }
    prompt = bottom[0].text_area("Prompt", key=f"prompt:{round_}")
    settings = bottom[1].text_area("Settings", placeholder='{"temperature": 0}', key=f"settings:{round_}")
    reading = {
        name: place.text_input(name.capitalize(), placeholder="detected", key=f"{name}:{round_}").strip()
        or None
        for name, place in zip(("encoding", "sheet"), bottom[2].columns(2), strict=True)
    }
    by_hand = bottom[2].toggle("Choose the columns myself", key=f"by_hand:{round_}")
    # As content, so that nothing typed here is taken for a path on the server.
    for option, label, text in (("prompt_file", "Prompt", prompt), ("settings", "Settings", settings)):
        details[option] = Source(label, content=text.encode(), encoding="utf-8") if text.strip() else None
    return details, reading, by_hand


def _import(sources: Sequence[Source], options: dict[str, Any]) -> None:
    status = st.empty()

    def report(file: str, trials: int, total: int | None) -> None:
        with status:
            show.quiet(f"Reading {file}" + (f": {plural(trials, 'trial')} so far" if trials else ""))

    try:
        with st.spinner("Importing"):
            imported = shared.project().import_runs(
                *sources, prefix_with_file=True, progress=report, **options
            )
    finally:
        status.empty()
    st.session_state["uploads"] = st.session_state.get("uploads", 0) + 1
    show.after_rerun("\n".join([*imported.in_words(), *imported.notes]))
