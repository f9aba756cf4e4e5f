"""The list of cases, its filters, and the chosen case."""

import threading
from typing import cast

import streamlit as st

from promptreg.compare.browsing import Browser, CaseFilter, CaseList, Pair, find_pair, trials_of
from promptreg.compare.comparison import SIDES
from promptreg.compare.pairing import WORST_FIRST
from promptreg.errors import PromptregError
from promptreg.gate.gate import Gate
from promptreg.phrases import plural
from promptreg.reports import html
from promptreg.reports.case_view import SHOWN_CHARACTERS, CaseView, Mode, most_telling
from promptreg.review.exposure import note_opened
from promptreg.ui import access, address, shared, show
from promptreg.ui.triage_panel import triage_panel

PAGE_SIZE = 50
_LIST_KEY = "case_list"
_MODES = {"rendered": "Rendered", "raw": "Raw", "diff": "Diff"}
_lists: shared.Recent[CaseList] = shared.Recent(24)


@show.fragment("browse")
def case_browser(gate: Gate) -> None:
    browser = shared.browser(gate.comparison)
    wanted = _filters(gate, browser)
    list_id = f"{gate.comparison.all_pairs}:{hash(wanted)}"
    cases = _lists.get(list_id, lambda: browser.cases(wanted))
    index, pair = _selection(gate, cases, list_id)
    left, right = st.columns([1, 3.3])
    with left:
        _list(gate, cases, list_id, index, pair)
    with right:
        if pair is None:
            show.lead("No case passes these filters.", "Clear one to see more.")
        else:
            _case(gate, pair, cases)
    if st.session_state.get("text_prepared") != gate.comparison.all_pairs:
        st.session_state["text_prepared"] = gate.comparison.all_pairs
        # In the background, once the first case is on screen.
        preparing = threading.Timer(0.5, browser.text.prepare)
        preparing.daemon = True
        preparing.start()


def _filters(gate: Gate, browser: Browser) -> CaseFilter:
    comparison = gate.comparison
    marks = {name: count for name, count in browser.marks.items() if count}
    counts = {group: comparison.groups[group] for group in WORST_FIRST} | marks
    labels = {name: f"{html.look(name)[0]} {count:,} {html.words(name)}" for name, count in counts.items()}
    if "broken" in labels:
        labels["broken"] += " hard check"
    group = st.pills(
        "Group",
        labels,
        format_func=labels.__getitem__,
        label_visibility="collapsed",
        **address.linked("group", labels),
    )
    *columns, for_text, for_sort = st.columns([2, 2, 2, 3, 2])
    picked: dict[str, str | None] = {}
    for column, (name, values) in zip(columns, browser.choices.items(), strict=True):
        with column:
            picked[name] = st.selectbox(
                name.capitalize(),
                values,
                index=None,
                format_func={value: f"{value} ({count:,})" for value, count in values.items()}.__getitem__,
                placeholder="Check not passing" if name == "check" else name.capitalize(),
                label_visibility="collapsed",
                disabled=not values,
                **address.linked(name, values),
            )
    with for_text:
        text = st.text_input(
            "Search",
            placeholder="Search ids, inputs and outputs",
            label_visibility="collapsed",
            **address.linked("text", default=""),
        )
    with for_sort:
        score = st.selectbox(
            "Sort",
            comparison.scores,
            index=None,
            format_func="Drop in {}".format,
            placeholder="Worst first",
            label_visibility="collapsed",
            disabled=not comparison.scores,
            **address.linked("sort", comparison.scores),
        )
    return CaseFilter(
        group, picked["check"], picked["set"], picked["tag"], text.strip() or None, _rule_cases(gate), score
    )


def _rule_cases(gate: Gate) -> tuple[str, ...] | None:
    if not (rule := st.query_params.get("rule")):
        return None
    cases = tuple(
        dict.fromkeys(
            case_id for finding in gate.findings if finding.key == rule for case_id in finding.cases
        )
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        show.notice(f'Showing only the {plural(len(cases), "case")} behind the rule "{html.words(rule)}".')
        st.button("Show all cases", on_click=address.put, args=("rule", None))
    return cases


def _selection(gate: Gate, cases: CaseList, list_id: str) -> tuple[int | None, Pair | None]:
    """The case that was just picked; else the one in the address; else the first."""
    pick = (st.session_state.get(_LIST_KEY) or {}).get("pick")
    filters_changed = st.session_state.get("list_id", list_id) != list_id
    st.session_state["list_id"] = list_id
    index = 0
    if pick and pick["list"] == list_id and pick["nonce"] != st.session_state.get("pick_nonce"):
        index = min(max(int(pick["index"]), 0), cases.total - 1)
    elif (case_id := st.query_params.get("case")) and not filters_changed:
        if (listed_at := cases.index_of(case_id)) is not None:
            index = listed_at
        elif pair := find_pair(gate.comparison, case_id):
            return None, pair
        else:
            show.notice(f'Neither run has a case "{case_id}". Here is the first in the list.', "warn")
    st.session_state["pick_nonce"] = pick and pick["nonce"]
    pair = cases.page(index - index % PAGE_SIZE, PAGE_SIZE)[index % PAGE_SIZE] if cases.total else None
    address.put("case", pair.case_id if pair else None)
    return index, pair


def _list(gate: Gate, cases: CaseList, list_id: str, index: int | None, pair: Pair | None) -> None:
    settled: dict[str, str] = {
        case: state for state, ids in gate.evidence.regressions.items() if state != "open" for case in ids
    }
    wrong = {
        case for (case, _), entry in gate.evidence.triage.items() if entry.triage.finding == "wrong-test"
    }
    settled |= {case: "wrong-test" for case in wrong if settled.get(case) == "accepted"}
    start = (index or 0) // PAGE_SIZE * PAGE_SIZE
    data = {
        "list": list_id,
        "case": pair and pair.case_id,
        "rows": html.part("comparison", "list_rows", cases.page(start, PAGE_SIZE), start, settled),
        "start": start,
        "size": PAGE_SIZE,
        "total": cases.total,
        "index": -1 if index is None else index,
        "nonce": st.session_state.get("pick_nonce"),
    }
    show.component("case_list")(key=_LIST_KEY, data=data, on_pick_change=lambda: None)


def _case(gate: Gate, pair: Pair, cases: CaseList) -> None:
    evidence = gate.evidence
    try:
        note_opened(evidence.subject, pair.case_id, access.visitor().person)
    except PromptregError as error:
        show.notice(
            f"That you opened this case could not be recorded, so do not label it as blind. {error}", "warn"
        )
    trials = trials_of(gate.comparison, pair)
    chosen = most_telling(trials, pair)
    title = st.container(horizontal=True, vertical_alignment="center", key="case_head")
    heading = title.container()
    with title:
        mode = address.switch("view", _MODES)
    with st.container(key="trial_pickers"):
        if any(len(of_side) > 1 for of_side in trials.values()):
            for side, column in zip(SIDES, st.columns(2), strict=True):
                labels = [f"{html.look(trial.result)[0]} trial {trial.trial}" for trial in trials[side]]
                picker = column.pills if len(labels) <= 12 else column.selectbox
                first = (
                    {"default": chosen[side], "required": True}
                    if len(labels) <= 12
                    else {"index": chosen[side]}
                )
                if labels:
                    key = f"trial:{side}:{gate.comparison.all_pairs}:{pair.case_id}"
                    chosen[side] = picker(
                        f"{side} trial",
                        range(len(labels)),
                        format_func=labels.__getitem__,
                        key=key,
                        label_visibility="collapsed",
                        **first,
                    )  # type: ignore[operator]
    whole = st.session_state.get("whole_case") == pair.case_id
    view = CaseView(
        pair,
        trials,
        chosen,
        cast(Mode, mode),
        None if whole else SHOWN_CHARACTERS,
        evidence.calibration_words,
    )
    with heading:
        show.part("case", "title", view, evidence.triage_on(pair.case_id), evidence.reruns.get(pair.case_id))
    show.part("case", "body", view)
    if view.is_clipped and not whole:
        st.button(
            "Show all of the text", on_click=st.session_state.update, kwargs={"whole_case": pair.case_id}
        )
    triage_panel(gate, pair, cases)
