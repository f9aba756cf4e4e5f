"""Single cases that went from pass to fail."""

from collections.abc import Iterator

from promptreg.gate.evidence import Evidence
from promptreg.gate.findings import Finding, Standing
from promptreg.phrases import listed, plural, verb


def regressed_cases(evidence: Evidence) -> Iterator[Finding]:
    total, states = evidence.comparison.total, evidence.regressions

    def finding(rule: str, status: Standing, cases: list[str], wording: str, remedy: str = "") -> Finding:
        observed = f"{len(cases):,} of {plural(total, 'case')}"
        message = f"{observed} {wording}" + (f": {listed(cases)}." if cases else ".")
        return Finding(rule, status, message, "" if status == "note" else "none", observed, cases, remedy)

    if confirmed := states["confirmed"]:
        yield finding(
            "confirmed_regression", "blocked", confirmed, "regressed, confirmed by re-runs or a person"
        )
    if still_open := states["open"]:
        wording = f"regressed and {verb(len(still_open), 'is', 'are')} still open"
        remedy = "Triage each on Compare, or run it again on both sides to tell a regression from noise."
        if evidence.rules.no_regressions:
            yield finding(
                "no_regressions", "blocked", still_open, "regressed, and the policy allows none", remedy
            )
        elif evidence.margin_is_shown:
            yield finding(
                "regressed_cases", "note", still_open, "regressed, within the margin that was shown"
            )
        else:
            yield finding("regressed_cases", "needs-review", still_open, wording, remedy)
    elif total:
        yield finding("regressed_cases", "met", [], "regressed and are still open")
    if states["noise"]:
        yield finding(
            "noise", "note", states["noise"], "regressed by chance, according to re-runs or a person"
        )
    if evidence.triage_in_file and not evidence.triage:
        message = (
            "Nothing in the triage file applies: it was made for other variants, or its cases were edited."
        )
        yield Finding("triage_file", "note", message)
    if evidence.set_aside:
        yield finding(
            "accepted",
            "note",
            evidence.set_aside,
            "left the drop tests as an accepted change or a wrong test",
        )
