"""Which comparison a page is about. It follows the visitor from page to page."""

from collections.abc import Callable

import streamlit as st

from promptreg import phrases
from promptreg.errors import PromptregError
from promptreg.gate.gate import Gate
from promptreg.gate.policies import policy_for, stage_run_at
from promptreg.gate.verdicts import latest_by_candidate
from promptreg.model.run import Run
from promptreg.store.catalog import Catalog
from promptreg.ui import address, shared, show
from promptreg.ui.navigation import page_file

_SIDES = ("baseline", "candidate")


def references(baseline: Run, candidate: Run) -> dict[str, str]:
    return {"baseline": Catalog.reference(baseline), "candidate": Catalog.reference(candidate)}


def compare_link(gate: Gate) -> Callable[..., str]:
    comparison = gate.comparison
    return address.link_to(
        "compare", **references(comparison.baseline, comparison.candidate), stage=gate.evidence.stage
    )


def usual_baseline(candidate: Run) -> Run | None:
    """An earlier run of its suite on the same cases: the one that was last kept, or else the latest."""
    catalog = shared.catalog()
    verdicts = latest_by_candidate(shared.project().workspace)
    current = catalog.current()

    def fit(run: Run) -> tuple[bool, ...]:
        verdict = verdicts.get(run.revision)
        choice = verdict.record.choice if verdict else None
        return (
            run.suite == candidate.suite,
            run.listing.role == "run" and choice != "reject",
            run.listing.recorded_at <= candidate.listing.recorded_at,
            run.manifest.dataset_revision == candidate.manifest.dataset_revision,
            choice == "keep",
        )

    return max(
        (run for run in catalog.runs() if run.id in current and run.id != candidate.id), key=fit, default=None
    )


def _stored(reference: str, suite: str | None = None) -> Run:
    """A link names stored runs only, never a file on the server."""
    if reference.endswith("@baseline"):
        return shared.project().run(reference, suite=suite)
    return shared.catalog().get(reference)


def chosen_pair() -> tuple[Run, Run] | None:
    """From the address, else as on the last page, else the newest run and its baseline."""
    catalog = shared.catalog()
    given = {side: st.query_params.get(side) for side in _SIDES}
    remembered = st.session_state.get("pair", ())
    if not any(given.values()) and remembered and all(id_ in catalog.listings for id_ in remembered):
        return catalog.run(remembered[0]), catalog.run(remembered[1])
    current = catalog.current()
    newest = next((run for run in catalog.runs() if run.id in current), None)
    candidate = _stored(given["candidate"]) if given["candidate"] else newest
    if not candidate:
        return None
    baseline = _stored(given["baseline"], candidate.suite) if given["baseline"] else usual_baseline(candidate)
    if baseline is None:
        return None
    st.session_state["pair"] = (baseline.id, candidate.id)
    return baseline, candidate


def pick_gate() -> Gate | None:
    """Draws the pickers, and gates what they hold. Says what to do where there is nothing to compare."""
    try:
        pair = chosen_pair()
    except PromptregError as error:
        show.notice(str(error), "bad")
        st.page_link(page_file("runs"), label="Pick two runs", icon=":material/list:")
        return None
    if pair is None:
        show.lead(
            "There is nothing to compare yet.",
            "Import a baseline and a candidate on the Runs page. Even one run can be browsed there.",
        )
        st.page_link(page_file("runs"), label="Go to Runs", icon=":material/list:")
        return None
    *columns, last = st.columns([5, 5, 2])
    for column, side, run in zip(columns, _SIDES, pair, strict=True):
        if side not in st.query_params:
            address.put(side, Catalog.reference(run))
        with column:
            _picker(side, run)
    policy = policy_for(shared.project().workspace, pair[1]).policy
    stages, run_at = policy.stage_names, stage_run_at(shared.project().workspace, pair[1], policy)
    with last:
        stage = st.selectbox(
            "Stage",
            stages,
            index=None,
            placeholder=f"{run_at}, as run" if run_at else "No stage",
            label_visibility="collapsed",
            **address.linked("stage", stages),
        )
    with st.spinner("Pairing the cases"):
        return shared.gate(*pair, stage)


def _picker(side: str, run: Run) -> None:
    catalog, key = shared.catalog(), f"picker:{side}"

    def picked() -> None:
        address.put(side, Catalog.reference(shared.catalog().run(st.session_state[key])))
        for name in ("case", "rule", "check", "set", "tag", "sort"):
            address.put(name, None)

    titles = {
        id_: f"{side.capitalize()}: {listing.name} · {listing.suite} · {phrases.date(listing.recorded_at)} · {listing.revision[:4]}"
        for id_, listing in (catalog.current() | {run.id: run.listing}).items()
    }
    st.session_state[key] = run.id
    st.selectbox(
        side.capitalize(),
        titles,
        format_func=titles.__getitem__,
        key=key,
        on_change=picked,
        label_visibility="collapsed",
    )
