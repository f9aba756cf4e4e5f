"""One self-contained HTML file."""

from collections.abc import Sequence
from dataclasses import replace

from promptreg.compare.browsing import Browser, CaseFilter, trials_of
from promptreg.compare.changes import what_differs
from promptreg.compare.failures import FailureGroup, failure_groups
from promptreg.gate.advice import what_it_can_show
from promptreg.gate.gate import Gate, worst
from promptreg.gate.ranking import rank
from promptreg.gate.verdicts import verdicts_with_news
from promptreg.redaction import Masker
from promptreg.reports import html
from promptreg.reports.case_view import CaseView, masked, most_telling
from promptreg.reports.charts import comparison_charts

MOST_CASES = 150
_CHARACTERS_OF_A_TEXT = 8000


def masked_failures(gate: Gate, mask: Masker) -> list[FailureGroup]:
    return [replace(group, reason=mask(group.reason)) for group in failure_groups(gate.comparison)]


def html_report(gates: Sequence[Gate], mask: Masker) -> str:
    """With several candidates it ranks them all, and describes the worst."""
    gate = worst(gates)
    comparison, evidence = gate.comparison, gate.evidence
    cases = []
    for pair in Browser(comparison).cases(CaseFilter()).page(0, MOST_CASES):
        trials = trials_of(comparison, pair)
        chosen = most_telling(trials, pair)
        for side, index in chosen.items():
            trials[side][index : index + 1] = [
                masked(trial, mask) for trial in trials[side][index : index + 1]
            ]
        view = CaseView(
            pair, trials, chosen, limit=_CHARACTERS_OF_A_TEXT, calibrations=evidence.calibration_words
        )
        triage = [
            entry.model_copy(update={"note": mask(entry.note)}) for entry in evidence.triage_on(pair.case_id)
        ]
        cases.append((view, triage, evidence.reruns.get(pair.case_id)))
    charts = [
        (
            title,
            figure.to_html(full_html=False, include_plotlyjs=index == 0, config={"displayModeBar": False}),
        )
        for index, (title, figure) in enumerate(comparison_charts(comparison))
    ]
    return html.page(
        "report",
        gate=gate,
        mask=mask,
        ranking=[entry.in_words() for entry in rank(gates)] if gates[1:] else [],
        seen={check: mask(reason) for check, reason in evidence.first_violations.items()},
        verdicts=verdicts_with_news(gate),
        can_show=what_it_can_show(evidence),
        failures=masked_failures(gate, mask),
        aspects=what_differs(comparison.baseline, comparison.candidate),
        charts=charts,
        cases=cases,
        stylesheet=html.stylesheet(),
    )
