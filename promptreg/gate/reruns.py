"""Confirmation re-runs in the ledger. What they showed of a candidate follows it to other baselines."""

from promptreg.compare.comparison import Comparison
from promptreg.model.run import Run
from promptreg.model.triage import Confirmation
from promptreg.store.ledger import Event
from promptreg.store.workspace import Workspace

RERUN = "rerun"


def confirmation_event(baseline: str, candidate: str, confirmation: Confirmation) -> Event:
    """Of the runs with these revisions."""
    return Event.of(RERUN, f"{baseline}:{candidate}", confirmation)


def confirmations_on(workspace: Workspace, candidate: Run) -> list[tuple[str, str, Confirmation]]:
    """Each with its event's id and its baseline's revision, oldest first."""
    subjects = [name for name in workspace.ledger.subjects(RERUN) if name.endswith(f":{candidate.revision}")]
    return [
        (event.id, event.subject.partition(":")[0], Confirmation.model_validate(event.body))
        for event in workspace.ledger.events_about(RERUN, subjects)
    ]


def confirmations_of(comparison: Comparison) -> dict[str, Confirmation]:
    """By event id, oldest first."""
    found = {}
    for id_, baseline, confirmation in confirmations_on(comparison.workspace, comparison.candidate):
        if baseline != comparison.baseline.revision:
            is_alike = confirmation.baseline_variant == comparison.baseline.manifest.variant_digest
            confirmation = held_over(confirmation, stays_confirmed=is_alike)
        if confirmation.reruns:
            found[id_] = confirmation
    return found


def held_over(confirmation: Confirmation, *, stays_confirmed: bool) -> Confirmation:
    """Under another baseline or other checks, only what tells against the candidate still counts."""
    reruns = []
    for rerun in confirmation.reruns:
        if rerun.outcome == "confirmed" and stays_confirmed:
            reruns.append(rerun)
        elif rerun.broken:
            reruns.append(rerun.model_copy(update={"outcome": "open"}))
    return confirmation.model_copy(update={"reruns": reruns, "runs": confirmation.runs[-1:]})
