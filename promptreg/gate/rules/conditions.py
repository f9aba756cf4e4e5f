"""How a suite's runs were made, where that bears on what the comparison shows."""

from collections.abc import Iterator

from promptreg.compare.changes import causes, what_differs
from promptreg.gate.evidence import Evidence
from promptreg.gate.findings import Finding
from promptreg.model.conditions import Conditions
from promptreg.model.run import Run
from promptreg.phrases import date, listed, money, plural, verb
from promptreg.runner.conditions import conditions_of


def run_conditions(evidence: Evidence) -> Iterator[Finding]:
    baseline, candidate = evidence.comparison.baseline, evidence.comparison.candidate
    conditions = conditions_of(evidence.comparison.workspace, candidate.revision)
    if conditions is None:
        return
    yield from _against_the_ref(conditions)
    yield from _what_changed(baseline, candidate)
    ran = f"{conditions.cases_run:,} of the suite's {plural(conditions.cases_in_suite, 'case')}"
    if candidate.listing.role == "pilot":
        message = f"The candidate is a pilot, on {ran}."
        yield Finding(
            "pilot", "incomplete", message, "a whole run", ran, remedy="Run the suite without --pilot."
        )
    elif lacking := _lacking_at_stage(evidence, conditions):
        observed = f"{lacking:,} of the suite's {plural(conditions.cases_in_suite, 'case')}"
        message = (
            f"The stage {evidence.stage} takes in cases that did not run: {observed}. "
            f"The selection was: {conditions.selection.in_words()}."
        )
        remedy = f"Run the suite with --stage {evidence.stage} and no other selection."
        yield Finding("stage_not_run", "incomplete", message, "none", observed, remedy=remedy)
    elif conditions.cases_run < conditions.cases_in_suite:
        yield Finding("selection", "note", f"It ran {ran}: {conditions.selection.in_words()}.", observed=ran)
    if conditions.edited_since_ref:
        yield Finding("edited_since_ref", "note", not_its_own_past(candidate.name, conditions.baseline_ref))
    if conditions.reused_baseline == baseline.revision:
        message = f"The baseline is reused from {date(baseline.listing.recorded_at)}, so the sides were not run together."
        yield Finding("reused_baseline", "note", message)
    if conditions.reviewed_by:
        message = f"The cases and the policy match their lock: {conditions.data} data, reviewed by {conditions.reviewed_by}."
        yield Finding("lock", "met", message, "no change", "no change")
    if conditions.judge_cost is not None:
        message = (
            f"Judging the candidate cost {money(conditions.judge_cost, 'USD')}, apart from its own cost."
        )
        yield Finding("judge_cost", "note", message)


def not_its_own_past(variant: str, ref: str | None) -> str:
    return (
        f'"{variant}" was edited since {ref}, but the baseline is the suite\'s first variant. '
        f"To compare it with its own past, add --variant {variant}."
    )


def _lacking_at_stage(evidence: Evidence, conditions: Conditions) -> int:
    if evidence.stage is None:
        return 0
    sets = (
        conditions.left_out if evidence.rules.sets is None else {name.lower() for name in evidence.rules.sets}
    )
    return sum(conditions.left_out.get(name, 0) for name in sets)


def _against_the_ref(conditions: Conditions) -> Iterator[Finding]:
    """A change cannot pass by dropping the test that it fails, or by loosening the rules."""
    changes, ref = conditions.changes_since_ref, conditions.baseline_ref
    if changes is None:
        return
    remedy = "Have a person approve the change to the suite, or make it in a pull request of its own."
    for what, cases in (("removed", changes.removed), ("edited", changes.edited)):
        if cases:
            count = plural(len(cases), "case")
            message = f"{count} {verb(len(cases), 'was', 'were')} {what} since {ref}: {listed(cases)}."
            yield Finding(f"cases_{what}_since_ref", "needs-review", message, "none", count, cases, remedy)
    if changes.policy:
        message = f"The policy changed since {ref}: {listed(changes.policy)}."
        yield Finding(
            "policy_changed_since_ref",
            "needs-review",
            message,
            "no change",
            listed(changes.policy),
            remedy=remedy,
        )
    if added := changes.added:
        message = (
            f"{plural(len(added), 'case')} {verb(len(added), 'is', 'are')} new since {ref}: {listed(added)}."
        )
        yield Finding("cases_added_since_ref", "note", message, cases=added)


def _what_changed(baseline: Run, candidate: Run) -> Iterator[Finding]:
    before, after = baseline.manifest.variant, candidate.manifest.variant
    if before == after:
        message = "The two variants are identical: they record the same prompt, model, settings and tools."
        yield Finding("identical_variants", "note", message)
        return
    changed = causes(what_differs(baseline, candidate))
    if "settings" in changed and isinstance(before.settings, dict) and isinstance(after.settings, dict):
        names = before.settings.keys() | after.settings.keys()
        changed.remove("settings")
        changed += sorted(name for name in names if before.settings.get(name) != after.settings.get(name))
    if changed[1:]:
        message = f"More than one thing changed ({listed(changed)}), so the cause of a difference is unclear."
        yield Finding("several_changes", "note", message, "1 change", plural(len(changed), "change"))
