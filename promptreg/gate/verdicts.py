"""Verdicts are recorded and superseded, never edited."""

from typing import Any, get_args

from promptreg.errors import PromptregError
from promptreg.gate.gate import Gate
from promptreg.model.run import Run
from promptreg.model.verdict import Choice, Verdict, VerdictRecord
from promptreg.store.catalog import Catalog
from promptreg.store.ledger import Event
from promptreg.store.workspace import Workspace

_RECORDED = "verdict"
_MOST_CASES_KEPT = 1000


def list_verdicts(workspace: Workspace, runs_key: str | None = None) -> list[Verdict]:
    """Newest first. Only the newest on a comparison stands."""
    decided: set[str] = set()
    verdicts = []
    for event in reversed(workspace.ledger.events(_RECORDED, runs_key)):
        verdicts.append(
            Verdict(event.id, event.at, VerdictRecord.model_validate(event.body), event.subject in decided)
        )
        decided.add(event.subject)
    return verdicts


def verdicts_on(gate: Gate) -> list[Verdict]:
    return list_verdicts(gate.comparison.workspace, gate.evidence.subject.key)


def record_verdict(gate: Gate, choice: Choice, *, by: str, reason: str, override: bool = False) -> Verdict:
    if choice not in get_args(Choice):
        raise PromptregError(f'A verdict is keep, revise or reject, not "{choice}".')
    if not by.strip() or not reason.strip():
        raise PromptregError("A verdict needs the name of who decided, and why.")
    against_gate = choice == "keep" and gate.status != "no-regression"
    if choice == "keep" and gate.broken_invariants:
        raise PromptregError(
            f"This candidate cannot be kept, and no override lifts that. {gate.broken_invariants[0].message}"
        )
    if against_gate and not override:
        raise PromptregError(
            f"The gate says {gate.status}, so keeping the candidate takes an override. {gate.sentence}"
        )
    ledger = gate.comparison.workspace.ledger
    snapshot, evidence = _snapshot(gate), gate.evidence.event_ids()
    with ledger.transaction():
        earlier = verdicts_on(gate)
        record = VerdictRecord(
            choice=choice,
            by=by.strip(),
            reason=reason.strip(),
            override=against_gate,
            suite=gate.comparison.candidate.suite,
            gate=snapshot,
            evidence=evidence,
            supersedes=earlier[0].id if earlier else None,
        )
        event = Event.of(_RECORDED, gate.evidence.subject.key, record)
        ledger.append([event])
    return Verdict(event.id, event.at, record, is_superseded=False)


def _snapshot(gate: Gate) -> dict[str, Any]:
    """Long lists of cases are cut short. The runs are immutable, so they can be had again."""
    snapshot = gate.to_json()
    for finding in (*snapshot["reasons"], *snapshot["notes"]):
        finding["case_count"], finding["cases"] = len(finding["cases"]), finding["cases"][:_MOST_CASES_KEPT]
    return snapshot


def arrived_since(verdict: Verdict, gate: Gate) -> str | None:
    """What has changed since the verdict, in words."""
    changed = len(set(gate.evidence.event_ids()) - set(verdict.record.evidence))
    same_question = verdict.record.gate["stage"] == gate.evidence.stage
    parts = (
        [f"{changed:,} new label, review or triage {'record' if changed == 1 else 'records'}"]
        if changed
        else []
    )
    if same_question and verdict.record.gate["status"] != gate.status:
        parts.append(f"the gate now says {gate.status}")
    return f"Since this verdict: {'; '.join(parts)}." if parts else None


def verdicts_with_news(gate: Gate) -> list[tuple[Verdict, str | None]]:
    return [
        (verdict, None if verdict.is_superseded else arrived_since(verdict, gate))
        for verdict in verdicts_on(gate)
    ]


def suite_baseline(workspace: Workspace, suite: str) -> Run | None:
    """The candidate that was last kept."""
    for verdict in list_verdicts(workspace):
        if verdict.record.suite == suite and verdict.record.choice == "keep" and not verdict.is_superseded:
            return Catalog(workspace).by_revision(verdict.side("candidate")["run_revision"], suite)
    return None


def latest_by_candidate(workspace: Workspace) -> dict[str, Verdict]:
    """The newest standing verdict on each run revision."""
    return {
        v.side("candidate")["run_revision"]: v
        for v in reversed(list_verdicts(workspace))
        if not v.is_superseded
    }


def matching(verdicts: list[Verdict], text: str) -> list[Verdict]:
    """Those that hold every word of the text."""

    def searched(verdict: Verdict) -> str:
        record = verdict.record
        runs = [
            verdict.side(side)[key] for side in ("baseline", "candidate") for key in ("name", "run_revision")
        ]
        reasons = [reason["message"] for reason in record.gate["reasons"]]
        parts = [
            verdict.word,
            record.by,
            record.reason,
            record.suite,
            record.gate["status"],
            verdict.at.isoformat(),
        ]
        return " ".join([*parts, *runs, *reasons]).casefold()

    return [
        verdict for verdict in verdicts if all(word in searched(verdict) for word in text.casefold().split())
    ]
