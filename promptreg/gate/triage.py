"""Triage in the ledger and in a file. It holds whenever the same change is run again on the same case."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from promptreg.compare.comparison import Comparison
from promptreg.errors import PromptregError
from promptreg.importers.source import Source
from promptreg.model.digests import digest
from promptreg.model.run import Run
from promptreg.model.triage import Triage, TriageFile
from promptreg.model.validation import validated
from promptreg.phrases import listed
from promptreg.store.database import as_texts
from promptreg.store.ledger import Event

_TRIAGED = "triaged"


@dataclass(frozen=True)
class Triaged:
    id: str
    triage: Triage


def change_between(*runs: Run) -> str:
    variants = [run.manifest.variant_digest for run in runs]
    # Runs that record no difference cannot be recognised as the same change, so their triage stays with them.
    return digest(variants if variants[0] != variants[1] else [run.revision for run in runs])


def _change(comparison: Comparison) -> str:
    return change_between(comparison.baseline, comparison.candidate)


def _scopes(comparison: Comparison, case_ids: Collection[str]) -> dict[str, str]:
    if not case_ids:
        return {}
    cases = comparison.workspace.tables(comparison.candidate.revision).cases
    rows = comparison.db.rows(
        f"SELECT case_id, definition FROM {cases} WHERE case_id IN (SELECT unnest(texts($ids)))",
        ids=as_texts(case_ids),
    )
    change = _change(comparison)
    return {case_id: digest([case_id, definition, change]) for case_id, definition in rows}


def triage_of(
    comparison: Comparison, from_file: Sequence[Triage] = ()
) -> dict[tuple[str, str | None], Triaged]:
    """The latest word on each case and check. The workspace's own comes after a file's."""
    events = comparison.workspace.ledger.events(_TRIAGED, _change(comparison))
    entries = [Triaged(digest(triage.model_dump()), triage) for triage in from_file]
    entries += [Triaged(event.id, Triage.model_validate(event.body)) for event in events]
    scopes = _scopes(comparison, {entry.triage.case for entry in entries})
    latest = {
        (e.triage.case, e.triage.check): e
        for e in entries
        if scopes.get(e.triage.case) == e.triage.applies_to
    }
    return {key: entry for key, entry in latest.items() if entry.triage.finding}


def record_triage(
    comparison: Comparison, case_ids: Sequence[str], *, check: str | None = None, **details: Any
) -> int:
    """On each of the cases' regressed checks, or on one. `details` are the fields of a Triage."""
    if not str(details.get("by") or "").strip():
        raise PromptregError("Triage needs the name of the person who did it.")
    said = validated(Triage, details | {"case": "", "applies_to": ""}, "Triage")
    regressed = dict(
        comparison.db.rows(
            f"""SELECT case_id, regressed_checks FROM {comparison.all_pairs}
                WHERE case_id IN (SELECT unnest(texts($ids))) AND "group" NOT IN ('missing', 'edited')""",
            ids=as_texts(case_ids),
        )
    )
    if unknown := [case_id for case_id in case_ids if case_id not in regressed]:
        raise PromptregError(
            f"Only a case that is on both sides, unedited, can be triaged. These are not: {listed(unknown)}."
        )
    if check and (
        others := [case_id for case_id, checks in regressed.items() if check not in (checks or ())]
    ):
        raise PromptregError(f'The check "{check}" did not regress in: {listed(others)}.')
    scopes, subject = _scopes(comparison, case_ids), _change(comparison)
    comparison.workspace.ledger.append(
        Event.of(
            _TRIAGED,
            subject,
            said.model_copy(update={"case": case_id, "check": name, "applies_to": scopes[case_id]}),
        )
        for case_id, checks in regressed.items()
        for name in ([check] if check else checks or [None])
    )
    return len(regressed)


def triage_file(comparison: Comparison) -> str:
    from promptreg.importers.documents import to_yaml

    entries = sorted(
        triage_of(comparison).values(), key=lambda entry: (entry.triage.case, entry.triage.check or "")
    )
    return to_yaml({"triage": [entry.triage.model_dump(exclude_defaults=True) for entry in entries]})


def read_triage_file(source: Source) -> list[Triage]:
    from promptreg.importers.documents import Document

    return Document(source).as_model(TriageFile).triage
