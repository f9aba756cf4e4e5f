"""The least that the candidate must pass, whatever the baseline does."""

from collections.abc import Iterator

from promptreg.gate.evidence import Evidence
from promptreg.gate.findings import Finding
from promptreg.phrases import percent, plural
from promptreg.store.database import as_texts

_IN_SET = '($name IS NULL OR lower("set") = lower($name))'


def pass_rate_floors(evidence: Evidence) -> Iterator[Finding]:
    rules = evidence.rules
    if rules.min_pass_rate is not None:
        yield _floor(evidence, None, rules.min_pass_rate)
    for name, floor in rules.min_pass_rate_by_set.items():
        if rules.sets is None or name.lower() in map(str.lower, rules.sets):
            yield _floor(evidence, name, floor)


def _floor(evidence: Evidence, name: str | None, floor: float) -> Finding:
    comparison = evidence.comparison
    passes, fails, trials, cases, rate, excused_rate, best_rate = comparison.db.row(
        f"""SELECT sum(c_passes), sum(c_fails), sum(c_trials), count(c_trials), favg(c_passes / c_trials),
                favg(coalesce((c_passes + excused) / c_trials, 0)), favg(coalesce(1 - (c_fails - excused) / c_trials, 1))
            FROM (SELECT *, CASE WHEN has(texts($excused), case_id) THEN c_fails ELSE 0 END AS excused
                  FROM {comparison.pairs} WHERE {_IN_SET})""",
        name=name,
        excused=as_texts(evidence.excused),
    )
    rule = "min_pass_rate" if name is None else "min_pass_rate_by_set"
    what = "The pass rate" if name is None else f'The pass rate of the set "{name}"'
    limit = f"at least {percent(floor)}" + (f" in {name}" if name else "")
    if not passes and not fails:
        return Finding(
            rule,
            "incomplete",
            f"{what} has a floor, but no graded case to test it on.",
            limit,
            f"0 graded of {plural(cases, 'case')}",
        )
    counted = (
        f"{passes:,} of {plural(cases, 'case')}"
        if trials == cases
        else f"{passes:,} of {trials:,} trials, {plural(cases, 'case')}"
    )
    observed = f"{percent(rate)} ({counted})"
    message = f"{what} is {observed}, and its floor {percent(floor)}."
    if round(excused_rate, 12) >= floor:
        excuse = " It is met only with the known failures exempt." if round(rate, 12) < floor else ""
        return Finding(rule, "note" if excuse else "met", message + excuse, limit, observed)
    short = comparison.case_ids(f"{_IN_SET} AND coalesce(c_passes < c_trials, true)", name=name)
    if round(best_rate, 12) < floor:
        return Finding(rule, "blocked", message, limit, observed, short)
    return Finding(
        rule,
        "incomplete",
        f"{message} The incomplete cases decide it.",
        limit,
        observed,
        short,
        "Complete those cases.",
    )


def something_passes(evidence: Evidence) -> Iterator[Finding]:
    cases = evidence.comparison.summaries["candidate"].cases
    if cases.failed and not cases.passed:
        observed = f"0 of {plural(cases.total, 'case')}"
        message = f"Cases were graded and none passes ({observed})."
        yield Finding(
            "none_passes",
            "needs-review",
            message,
            "at least 1",
            observed,
            remedy="Look at the checks and the harness first.",
        )
