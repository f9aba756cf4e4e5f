"""Missing evidence is never a pass."""

from collections.abc import Iterator

from promptreg.compare.comparison import SIDES
from promptreg.gate.evidence import Evidence
from promptreg.gate.findings import Finding
from promptreg.phrases import listed, plural, verb


def same_cases(evidence: Evidence) -> Iterator[Finding]:
    comparison = evidence.comparison
    if not comparison.total:
        sets = listed(evidence.rules.sets or ["none"])
        message = f"The stage {evidence.stage} selects no cases: its sets are {sets}."
        yield Finding(
            "no_cases",
            "incomplete",
            message,
            "at least 1 case",
            "0 cases",
            remedy="Give cases a set, or choose another stage.",
        )
        return
    if comparison.baseline.revision == comparison.candidate.revision:
        yield Finding("same_run", "note", "Both sides are the same run, so nothing can differ.")
    before, after = (summary.repeats for summary in comparison.summaries.values())
    if before and after and before != after:
        yield Finding(
            "repeats",
            "note",
            f"The baseline has {plural(before, 'trial')} of most cases, and the candidate {after}.",
        )
    for group, wording, remedy in (
        ("missing", "on one side only", "Run both sides on the same cases."),
        ("edited", "defined differently on the two sides", "Run the baseline again on today's cases."),
    ):
        cases = (
            comparison.case_ids('"group"::VARCHAR = $group', group=group) if comparison.groups[group] else []
        )
        observed = f"{len(cases):,} of {plural(comparison.total, 'case')}"
        message = f"{observed} {verb(len(cases), 'is', 'are')} {wording}" + (
            f": {listed(cases)}." if cases else "."
        )
        yield Finding(
            f"{group}_cases", "incomplete" if cases else "met", message, "none", observed, cases, remedy
        )


def complete_results(evidence: Evidence) -> Iterator[Finding]:
    comparison, tolerated = evidence.comparison, evidence.rules.max_incomplete
    if not comparison.total:
        return
    cases = comparison.case_ids("has_gap")
    observed = f"{len(cases):,} of {plural(comparison.total, 'case')}"
    message = f"{observed} {verb(len(cases), 'has', 'have')} a trial or a check with no result"
    message += f": {listed(cases)}." if cases else "."
    remedy = "Run again what errored, was cut off or was not graded."
    # A tolerance that covers every case would let a run with no results pass.
    if not cases or len(cases) > tolerated or len(cases) == comparison.total:
        yield Finding(
            "incomplete_cases",
            "incomplete" if cases else "met",
            message,
            f"at most {tolerated:,}",
            observed,
            cases,
            remedy,
        )
        return
    yield Finding(
        "incomplete_cases",
        "note",
        f"{message} The policy tolerates {tolerated:,}.",
        f"at most {tolerated:,}",
        observed,
        cases,
    )
    # A case that errored on both sides may record no checks, so any hard check could be one of its own.
    checks = [comparison.workspace.tables(comparison.run(side).revision).checks for side in SIDES]
    is_any_hard = bool(evidence.rules.hard_checks) or any(
        comparison.db.rows(f"FROM {table} WHERE hard LIMIT 1") for table in checks
    )
    if hard := comparison.case_ids("has_hard_gap OR (lacks_all_checks AND $any)", any=is_any_hard):
        observed = f"{len(hard):,} of {plural(comparison.total, 'case')}"
        message = f"A hard check has no result in {observed}, which is never tolerated: {listed(hard)}."
        yield Finding("incomplete_hard_check", "incomplete", message, "none", observed, hard, remedy)


def declared_names(evidence: Evidence) -> Iterator[Finding]:
    """A hard check or set that nothing matches guards nothing, and is most likely misspelt."""
    comparison, rules = evidence.comparison, evidence.rules
    tables = comparison.workspace.tables(comparison.candidate.revision)
    absent = []
    if rules.hard_checks:
        names = comparison.db.column(f"SELECT DISTINCT name FROM {tables.checks} WHERE result IS NOT NULL")
        absent += [f'check "{name}"' for name in rules.hard_checks if name not in names]
    if rules.hard_sets:
        names = comparison.db.column(
            f'SELECT DISTINCT lower("set") FROM {comparison.all_pairs} WHERE c_ungraded < c_trials'
        )
        in_stage = [name.lower() for name in rules.sets or rules.hard_sets]
        absent += [
            f'set "{name}"'
            for name in rules.hard_sets
            if name.lower() in in_stage and name.lower() not in names
        ]
    for name in absent:
        message = f"The policy makes the {name} hard, but the candidate has no result for it."
        remedy = "Check its spelling. If it belongs to some stages only, declare it under those stages."
        yield Finding(
            "hard_check_untested", "incomplete", message, "at least 1 result", "0 results", remedy=remedy
        )
