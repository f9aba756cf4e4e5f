"""What must hold in every case, whatever the rates say."""

from collections.abc import Callable, Iterator

from promptreg.gate.evidence import Evidence
from promptreg.gate.findings import Finding
from promptreg.phrases import listed, plural, verb

HARD_CHECK, HARD_ELSEWHERE, KNOWN_FAILURE = "hard_check", "hard_at_another_stage", "known_failure"


def hard_checks(evidence: Evidence) -> Iterator[Finding]:
    (total,) = evidence.comparison.db.row(f"SELECT count(c_trials) FROM {evidence.comparison.all_pairs}")
    for check, cases in evidence.broken.items():
        in_reruns = sorted(set(cases).difference(evidence.comparison.broken.get(check, ())))
        where = f" In {listed(in_reruns)}, a re-run broke it." if in_reruns else ""
        yield Finding(
            HARD_CHECK,
            "blocked",
            f'The candidate breaks the hard check "{check}" in {len(cases):,} of {plural(total, "case")}: {listed(cases)}.{where}',
            limit="no violation",
            observed=f"{check}: {len(cases):,} of {plural(total, 'case')}",
            cases=cases,
            remedy="Fix the candidate. If the check itself is wrong, fix it and grade both runs again.",
        )
    if not evidence.broken:
        exempt = ", apart from known failures" if evidence.exemptions else ""
        yield Finding(
            HARD_CHECK,
            "met",
            f"No hard check was seen to break{exempt}.",
            "no violation",
            f"0 of {plural(total, 'case')}",
        )


def first_priority(evidence: Evidence) -> Iterator[Finding]:
    comparison = evidence.comparison
    (total,) = comparison.db.row(f"SELECT count(*) FROM {comparison.pairs} WHERE priority <= 1")
    if not total:
        return
    cases = [
        case
        for case in comparison.case_ids("priority <= 1 AND c_result = 'fail'")
        if case not in evidence.excused
    ]
    observed = f"{len(cases):,} of {plural(total, 'priority-1 case')}"
    message = f"{observed} {verb(len(cases), 'fails', 'fail')}" + (f": {listed(cases)}." if cases else ".")
    yield Finding("priority_1", "blocked" if cases else "met", message, "none fails", observed, cases)


def known_failures(evidence: Evidence, mask: Callable[[str], str] = str) -> Iterator[Finding]:
    for known in evidence.rules.known_failures:
        state = f"exempt until {known.expires}"
        if known.expires < evidence.today:
            state = f"expired on {known.expires}, so not exempt"
        elif (known.case, known.check) not in evidence.exemptions:
            state = "not exempt, because it does not fail on both sides"
        message = f'Known failure of "{known.check}" in {known.case} ({mask(known.reason)}): {state}.'
        yield Finding(KNOWN_FAILURE, "note", message, f"until {known.expires}", state, [known.case])
