"""Checks every run against its digest, and every verdict against its evidence."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from promptreg.compare.comparison import SIDES, Comparison
from promptreg.custody.purging import PURGED
from promptreg.errors import PromptregError
from promptreg.gate.policies import scope_of
from promptreg.gate.verdicts import list_verdicts
from promptreg.model.digests import digest, short
from promptreg.model.policy import Policy
from promptreg.model.verdict import Verdict
from promptreg.phrases import plural
from promptreg.store.catalog import Catalog
from promptreg.store.integrity import fault_in
from promptreg.store.workspace import Workspace


@dataclass
class Verified:
    runs: int = 0
    verdicts: int = 0
    faults: list[str] = field(default_factory=list)


def verify(workspace: Workspace, progress: Callable[[str, int, int], None] = lambda *_: None) -> Verified:
    if not workspace.path.is_dir():
        raise PromptregError(f"There is no workspace at {workspace.path}.")
    try:
        if faults := workspace.ledger.damage():
            return Verified(faults=faults)
    except PromptregError as error:
        return Verified(faults=[str(error)])
    catalog, verdicts = Catalog(workspace), list_verdicts(workspace)
    names = names_by_revision(catalog)
    verified, damaged = Verified(len(names), len(verdicts)), set()
    to_purge = set(workspace.ledger.subjects(PURGED))
    for done, (revision, name) in enumerate(names.items()):
        progress(name, done, len(names))
        with workspace.staging() as scratch:
            fault = fault_in(workspace, workspace.tables(revision).folder, revision, scratch)
        if not fault and revision in to_purge and not workspace.manifest(revision).purged:
            fault = "its purge did not finish, so purge it again"
        if fault:
            damaged.add(revision)
            verified.faults.append(damage_in_words(name, revision, fault))
    known = {row[0] for row in workspace.ledger.query("SELECT id FROM events")}
    for verdict in verdicts:
        title = f"The verdict {short(verdict.id)} ({verdict.word}, on {verdict.side('candidate')['name']})"
        verified.faults += [
            f"{title} {fault}." for fault in _faults(workspace, verdict, names.keys() - damaged, known)
        ]
    return verified


def names_by_revision(catalog: Catalog) -> dict[str, str]:
    return {listing.revision: f"{listing.suite}/{listing.name}" for listing in catalog.listings.values()}


def damage_in_words(name: str, revision: str, fault: str) -> str:
    return f"Run {name} ({short(revision)}) is damaged: {fault}."


def _faults(workspace: Workspace, verdict: Verdict, sound_runs: set[str], events: set[str]) -> Iterator[str]:
    gate = verdict.record.gate
    # Triage from a file is kept inside the verdict, and is no event.
    if lost := set(verdict.record.evidence) - events - set(map(digest, gate["triage"])):
        yield f"rests on {plural(len(lost), 'label, review or triage record')} that the ledger does not have"
    policy = Policy.model_validate(gate["policy"]["rules"])
    if policy.digest != gate["policy"]["digest"]:
        yield "holds a policy that does not match its digest"
    revisions = [verdict.side(side)["run_revision"] for side in SIDES]
    if gone := [short(revision) for revision in revisions if revision not in sound_runs]:
        yield f"rests on a run that is damaged or deleted: {', '.join(gone)}"
        return
    baseline, candidate = map(Catalog(workspace).by_revision, revisions)
    now = Comparison(workspace, baseline, candidate, scope_of(policy.at(gate["stage"]))).to_json()
    bound = ("dataset_revision", "cases", "trials")
    if now["pairs"] != gate["comparison"]["pairs"] or any(
        now[side][key] != verdict.side(side)[key] for side in SIDES for key in bound
    ):
        yield "holds counts that its runs do not give"
