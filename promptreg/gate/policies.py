"""Rules come before results: which policy a candidate is held to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from promptreg.compare.pairing import Scope
from promptreg.importers.source import Source
from promptreg.model.digests import short
from promptreg.model.policy import Policy, Stage
from promptreg.model.run import Manifest, Run
from promptreg.runner.conditions import conditions_of
from promptreg.store.catalog import Catalog
from promptreg.store.ledger import Event
from promptreg.store.workspace import Workspace

_DECLARED, _OF_THE_SUITE = "policy_declared", "suite_policy"


@dataclass(frozen=True)
class PolicyInUse:
    policy: Policy
    is_default: bool = False
    after_results: bool = False
    declared: "PolicyInUse | None" = None  # set when this policy is not the declared one

    def in_words(self) -> str:
        if self.is_default:
            return "the default policy"
        late = ", chosen after the results" if self.after_results else ", declared before the results"
        other = f", in place of the declared {short(self.declared.policy.digest)}" if self.declared else ""
        return f"policy {short(self.policy.digest)}{late}{other}"

    def to_json(self) -> dict[str, Any]:
        return {
            "digest": self.policy.digest,
            "description": self.in_words(),
            "default": self.is_default,
            "chosen_after_results": self.after_results,
            "declared": not self.declared,
            "rules": self.policy.to_json(),
        }


def read_policy(source: Source) -> Policy:
    """From a policy file, or from the policy block of a suite."""
    from promptreg.importers.documents import Document

    document = Document(source)
    in_a_suite = isinstance(document.data, dict) and "policy" in document.data
    if in_a_suite and len(document.data) > 1 and "variants" not in document.data:
        in_a_suite = False
    return document.as_model(Policy, ("policy",) if in_a_suite else ())


def declare(
    workspace: Workspace, manifests: Sequence[Manifest], policy: Policy, *, after_results: bool = False
) -> None:
    """Only the first policy given for a run's outputs counts, however often they are imported or graded."""
    ledger = workspace.ledger
    with ledger.transaction():
        undeclared = {m.outputs_digest for m in manifests if not ledger.events(_DECLARED, m.outputs_digest)}
        stored = {run.manifest.outputs_digest for run in Catalog(workspace).runs()} if undeclared else set()
        ledger.append(
            Event.of(
                _DECLARED,
                outputs,
                {"policy": policy.to_json(), "after_results": after_results or outputs in stored},
                key=[outputs, policy.digest],
            )
            for outputs in undeclared
        )


def declared_policy(workspace: Workspace, candidate: Run) -> PolicyInUse | None:
    events = workspace.ledger.events(_DECLARED, candidate.manifest.outputs_digest)
    if not events:
        return None
    return PolicyInUse(
        Policy.model_validate(events[0].body["policy"]), after_results=events[0].body["after_results"]
    )


def note_suites_policy(workspace: Workspace, revision: str, policy: Policy) -> None:
    """The same outputs can come again, or be graded again, under another policy than their declared one."""
    workspace.ledger.append([Event.of(_OF_THE_SUITE, revision, policy.to_json())])


def suites_policy(workspace: Workspace, run: Run) -> Policy | None:
    events = workspace.ledger.events(_OF_THE_SUITE, run.revision)
    return Policy.model_validate(events[-1].body) if events else None


def policy_for(workspace: Workspace, candidate: Run, given: Policy | None = None) -> PolicyInUse:
    declared, given = declared_policy(workspace, candidate), given or suites_policy(workspace, candidate)
    if given is None:
        return declared or PolicyInUse(Policy(), is_default=True)
    if declared is None:
        declare(workspace, [candidate.manifest], given)
        return policy_for(workspace, candidate, given)
    if declared.policy.digest == given.digest:
        return declared
    return PolicyInUse(given, after_results=True, declared=declared)


def stage_run_at(workspace: Workspace, candidate: Run, policy: Policy) -> str | None:
    """It holds where no other is asked for, or leaving --stage out would drop that stage's rules."""
    conditions = conditions_of(workspace, candidate.revision)
    stage = conditions.selection.stage if conditions else None
    return stage if stage in policy.stage_names else None


def scope_of(rules: Stage) -> Scope:
    return Scope(
        sets=None if rules.sets is None else tuple(rules.sets),
        hard_checks=tuple(rules.hard_checks),
        hard_sets=tuple(rules.hard_sets),
        lower_is_better=tuple(name for name, rule in rules.scores.items() if rule.lower_is_better),
        score_spans=tuple(
            (name, rule.scale[1] - rule.scale[0]) for name, rule in rules.scores.items() if rule.scale
        ),
    )
