"""The gate: every rule's findings, and the one status that they come to."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from promptreg.compare.comparison import Comparison
from promptreg.compare.pairing import Scope
from promptreg.gate import advice
from promptreg.gate.evidence import Evidence
from promptreg.gate.findings import EXIT_CODES, REASONS, Finding, Status
from promptreg.gate.policies import PolicyInUse, policy_for, scope_of, stage_run_at
from promptreg.gate.rules import RULES
from promptreg.gate.rules.invariants import HARD_CHECK, HARD_ELSEWHERE, KNOWN_FAILURE, known_failures
from promptreg.model.policy import Policy
from promptreg.model.run import Run
from promptreg.model.triage import Triage
from promptreg.phrases import listed, plural
from promptreg.store.catalog import Catalog
from promptreg.store.workspace import Workspace

Compare = Callable[[Workspace, Run, Run, Scope], Comparison]
_MOST_EARLIER_ATTEMPTS = 20


def status_of(findings: Sequence[Finding]) -> Status:
    return next((status for status in REASONS if any(f.status == status for f in findings)), "no-regression")


@dataclass(frozen=True)
class Gate:
    evidence: Evidence
    policy: PolicyInUse
    findings: list[Finding]  # gravest first

    @property
    def comparison(self) -> Comparison:
        return self.evidence.comparison

    @property
    def status(self) -> Status:
        return status_of(self.findings)

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.status]

    @property
    def reasons(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_reason]

    @property
    def notes(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.status == "note"]

    @property
    def broken_invariants(self) -> list[Finding]:
        """At any stage."""
        return [
            finding
            for finding in self.findings
            if finding.rule in (HARD_CHECK, HARD_ELSEWHERE) and finding.status != "met"
        ]

    def masked(self, mask: Callable[[str], str]) -> "Gate":
        """A known failure's reason is the only free text in a finding."""
        reworded = known_failures(self.evidence, mask)
        return replace(
            self, findings=[next(reworded) if f.rule == KNOWN_FAILURE else f for f in self.findings]
        )

    @cached_property
    def open_to_triage(self) -> set[str]:
        """Cases that regressed, or that a rule names for a drop."""
        dropped = (f.cases for f in self.findings if "drop" in f.rule or f.rule == "review_regressed_cases")
        return set().union(*self.evidence.regressions.values(), *dropped)

    @property
    def sentence(self) -> str:
        if self.reasons:
            return self.reasons[0].message
        return f"No regression found {advice.reach(self.evidence)}. This is no certificate for other inputs."

    @property
    def suggestion(self) -> advice.Suggestion:
        return advice.suggest(self.evidence, self.status, self.findings)

    @property
    def basis(self) -> str:
        stage, sets = self.evidence.stage, self.evidence.rules.sets
        at = f" at stage {stage} ({', '.join(sets) if sets is not None else 'every set'})" if stage else ""
        return f"Judged by {self.policy.in_words()}{at}."

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "summary": self.sentence,
            "suggestion": self.suggestion.word,
            "reach": advice.reach(self.evidence),
            "reasons": [finding.to_json() for finding in self.reasons],
            "notes": [finding.to_json() for finding in self.notes],
            "met": [finding.to_json() for finding in self.findings if finding.status == "met"],
            "policy": self.policy.to_json(),
            "stage": self.evidence.stage,
            "comparison": self.comparison.to_json() | {"calibration": self.evidence.calibration_words},
            "reviews": [
                {
                    "rubric": status.board.rubric.title,
                    "state": status.outcome.state,
                    "tally": status.deciding.in_words(),
                }
                | status.deciding.to_json()
                for status in self.evidence.reviews
            ],
            "judges": [
                *(judged.to_json() for judged in self.evidence.check_judges),
                *(
                    {"rubric": status.board.rubric.title} | judge.to_json()
                    for status in self.evidence.reviews
                    for judge in status.judges
                ),
            ],
            "triage": [entry.triage.model_dump() for entry in self.evidence.triage.values()],
            "reruns": [rerun.model_dump() for rerun in self.evidence.reruns.values()],
        }


def worst(gates: Sequence[Gate]) -> Gate:
    return min(gates, key=lambda gate: [*REASONS, "no-regression"].index(gate.status))


def findings_on(evidence: Evidence) -> list[Finding]:
    return [finding for rule in RULES for finding in rule(evidence)]


def evaluate(
    workspace: Workspace,
    baseline: Run,
    candidate: Run,
    *,
    policy: Policy | None = None,
    stage: str | None = None,
    triage: Sequence[Triage] = (),
    compare: Compare = Comparison,
) -> Gate:
    """`compare` lets a caller reuse the comparisons that it has already made."""
    if policy:
        policy.at(stage)  # refuses a misspelt stage before the policy is declared for good
    in_use = policy_for(workspace, candidate, policy)
    stage = stage or stage_run_at(workspace, candidate, in_use.policy)

    def gather(run: Run, by: Policy) -> Evidence:
        at = stage if stage in by.stage_names or by is in_use.policy else None
        rules = by.at(at)
        return Evidence(compare(workspace, baseline, run, scope_of(rules)), rules, at, triage)

    evidence = gather(candidate, in_use.policy)
    findings = findings_on(evidence)
    anywhere = in_use.policy.hard_at_any_stage()
    if {*anywhere.hard_checks, *anywhere.hard_sets} - {
        *evidence.rules.hard_checks,
        *evidence.rules.hard_sets,
    }:
        everywhere = Evidence(compare(workspace, baseline, candidate, scope_of(anywhere)), anywhere)
        findings += _broken_at_other_stages(evidence, everywhere)
    if in_use.after_results:
        findings.append(Finding("policy", "note", f"This is {in_use.in_words()}."))
    if in_use.declared:
        findings += _held_to_declared(findings, findings_on(gather(candidate, in_use.declared.policy)))
    if earlier := _earlier_attempts(workspace, baseline, candidate):
        failed = sum(status_of(findings_on(gather(run, in_use.policy))) != "no-regression" for run in earlier)
        observed = f"{failed} of {plural(len(earlier), 'earlier run')}"
        message = f"{observed} of this candidate on this dataset did not pass."
        warning = " Running again until it passes voids the gate's error rates." if failed else ""
        findings.append(Finding("earlier_attempts", "note", message + warning, observed=observed))
    order = [*REASONS, "note", "met"]
    return Gate(evidence, in_use, sorted(findings, key=lambda finding: order.index(finding.status)))


def _broken_at_other_stages(evidence: Evidence, everywhere: Evidence) -> Iterator[Finding]:
    for check, cases in everywhere.broken.items():
        if cases := sorted(set(cases).difference(evidence.broken.get(check, ()))):
            observed = f"{len(cases):,} of {plural(everywhere.comparison.total, 'case')}"
            message = f'The candidate breaks "{check}", which is hard at another stage, in {observed}: {listed(cases)}.'
            yield Finding(HARD_ELSEWHERE, "note", message, "no violation", observed, cases)


def _held_to_declared(findings: list[Finding], declared: list[Finding]) -> Iterator[Finding]:
    """A later policy lifts no broken hard check, and cannot pass what the declared one did not."""
    for finding in declared:
        if finding.rule == HARD_CHECK and finding.is_reason and finding not in findings:
            yield replace(finding, message=f"Under the declared policy: {finding.message}")
    if reasons := [finding for finding in declared if finding.is_reason]:
        status = status_of(reasons)
        first = next(finding for finding in reasons if finding.status == status)
        message = (
            f"The declared policy gives {status}, which a later one cannot turn into a pass. {first.message}"
        )
        yield Finding("declared_policy", "needs-review", message, "no-regression", status, first.cases)


def _earlier_attempts(workspace: Workspace, baseline: Run, candidate: Run) -> list[Run]:
    wanted, described = candidate.manifest, candidate.manifest.variant.prompt is not None
    earlier = {
        run.revision: run
        for run in Catalog(workspace).runs(candidate.suite)
        if run.listing.role == "run"
        and run.listing.recorded_at <= candidate.listing.recorded_at
        and run.revision not in (baseline.revision, candidate.revision)
        and (described or run.name == candidate.name)
        and (run.manifest.variant_digest, run.manifest.dataset_revision)
        == (wanted.variant_digest, wanted.dataset_revision)
    }
    return list(earlier.values())[:_MOST_EARLIER_ATTEMPTS]
