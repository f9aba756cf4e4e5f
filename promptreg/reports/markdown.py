"""A report for a pull request or a job summary."""

import re
from collections.abc import Iterator, Sequence

from promptreg import phrases
from promptreg.compare.changes import in_words, what_differs
from promptreg.compare.failures import failure_groups
from promptreg.compare.spending import cost_growth, latency_growth
from promptreg.gate.advice import what_it_can_show
from promptreg.gate.gate import Gate
from promptreg.gate.verdicts import verdicts_with_news
from promptreg.model.digests import short
from promptreg.redaction import Masker

# GitHub refuses a comment of over 65,536 characters. Counting bytes stays under it in any language.
MOST_BYTES = 65_000
_ICONS = {
    "blocked": "⛔",
    "incomplete": "❓",
    "needs-review": "⚠️",
    "no-regression": "✅",
    "note": "ℹ️",
    "met": "✅",
}


def _text(value: str, most: int = 600) -> str:
    """One line that GitHub shows as written: no markup, link, mention or reference."""
    line = " ".join(value.split())
    line = line[:most] + "…" * (len(line) > most)
    line = re.sub(r"([\\`*_\[\]<>|~$&!])", r"\\\1", line)
    return re.sub(r"(@|#|:(?=\S)|www(?=\.))", "\\1\u200b", line)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    yield ""
    for cells in (header, ["---"] * len(header), *([_text(cell) for cell in row] for row in rows)):
        yield f"| {' | '.join(cells)} |"


def _lines(gate: Gate, mask: Masker) -> Iterator[str]:
    comparison = gate.comparison
    baseline, candidate = comparison.baseline, comparison.candidate
    yield f"## {_ICONS[gate.status]} {gate.status}: {_text(candidate.name)} against {_text(baseline.name)}"
    yield f"\n{_text(gate.sentence)}"
    yield f"\n**Suggestion: {gate.suggestion.word}.** {_text(gate.suggestion.why)}"
    yield from _table(
        ["", "Run", "Pass rate", "Counts", "Cost", "Latency"],
        [
            [
                side,
                f"{comparison.run(side).name} ({short(comparison.run(side).revision)})",
                phrases.pass_rate(summary),
                phrases.pass_counts(summary),
                phrases.cost(summary.cost, summary.trials.total),
                phrases.latency(summary.latency, summary.trials.total),
            ]
            for side, summary in comparison.summaries.items()
        ],
    )
    yield f"\n- Difference: {phrases.difference(comparison.difference)}."
    yield f"- Pairs: {phrases.groups(comparison.groups)}."
    for what, change in (
        ("Cost of a trial", cost_growth(comparison)),
        ("p95 latency", latency_growth(comparison)),
    ):
        if change:
            yield f"- {what}: {phrases.growth(change.fraction)} on {phrases.plural(change.cases, 'case')}."
    for check, words in gate.evidence.calibration_words.items():
        yield f"- The judge of {_text(check)}: {words}."
    yield f"- {in_words(what_differs(baseline, candidate))}"
    yield f"- {_text(gate.basis)}"
    for verdict, since in verdicts_with_news(gate)[:1]:
        yield f"- Verdict: **{verdict.word}**, by {_text(verdict.record.by)}: {_text(mask(verdict.record.reason))} {since or ''}"
    if findings := gate.reasons + gate.notes:
        yield "\n### Reasons and notes\n"
        yield from (f"- {_ICONS[f.status]} **{f.status}**: {_text(f.message)}" for f in findings)
    if comparison.scores:
        yield "\n### Scores"
        rows = [
            [name, phrases.score_difference(change.difference), comparison.directions(name)]
            for name, change in comparison.scores.items()
        ]
        yield from _table(["Score", "Difference", "Cases"], rows)
    groups = failure_groups(comparison)
    for title, is_hard in (("Broken invariants", True), ("Ordinary failures of the candidate", False)):
        if rows := [
            [
                g.check,
                mask(g.reason) or "",
                f"{g.cases:,}",
                f"{g.regressed:,} of {g.cases:,}",
                ", ".join(g.examples),
            ]
            for g in groups
            if g.is_hard == is_hard
        ]:
            yield f"\n### {title}"
            yield from _table(["Check", "Reason, in one of them", "Cases", "Regressed", "For example"], rows)
    for check, seen in gate.evidence.first_violations.items():
        if not any(group.is_hard and group.check == check for group in groups):
            yield f"\nThe hard check {_text(check)}: {_text(mask(seen))}"
    yield f"\n{what_it_can_show(gate.evidence)}"


def markdown_report(gates: Sequence[Gate], mask: Masker) -> str:
    lines = []
    for gate in gates:
        room = (MOST_BYTES - 500) // len(gates) - 100
        for line in _lines(gate, mask):
            room -= len(line.encode()) + 1
            if room < 0:
                lines.append("\nCut short to fit in a comment. The HTML report has the rest.")
                break
            lines.append(line)
        lines.append("")
    return "\n".join([*lines, mask.in_words(), ""])
