"""A judge model's verdicts are evidence only as far as they have been checked against people."""

from collections.abc import Iterator

from promptreg.gate.evidence import Evidence
from promptreg.gate.findings import Finding, Standing
from promptreg.phrases import percent, plural
from promptreg.review.calibration import Calibration


def calibrated_judges(evidence: Evidence) -> Iterator[Finding]:
    required = evidence.rules.judges
    used: dict[str, Calibration] = {}
    for status in evidence.reviews:
        for judge in status.judges:
            used[f"{judge.name} on {status.board.rubric.title}"] = judge
    used |= {
        f'{judged.calibration.name} on "{check}"': judged.calibration
        for check, judged in evidence.check_judges.items()
    }
    limit = f"{percent(required.min_agreement)} on {plural(required.min_labels, 'label')}" if required else ""
    for title, judge in used.items():
        standing: Standing = "note"
        if required and (judge.agreement is None or judge.agreement.n < required.min_labels):
            standing = "incomplete"
        elif required and judge.agreement:
            standing = "met" if round(judge.agreement.estimate, 12) >= required.min_agreement else "blocked"
        demand = f" The policy requires {limit}." if required else ""
        remedy = "Calibrate the judge with a blind review of a random sample."
        yield Finding(
            "judge_calibration",
            standing,
            f"The judge {title}: {judge.in_words()}.{demand}",
            limit,
            judge.in_words(),
            remedy=remedy,
        )
    if required and not used:
        yield Finding(
            "judge_calibration",
            "incomplete",
            "The policy limits judges, but no judge graded these runs.",
            limit,
            "0 judges",
        )
