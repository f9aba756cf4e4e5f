"""Comparing two runs, gating, and recording what was decided."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from promptreg.cli import options as o
from promptreg.cli.output import say, say_json, say_table

if TYPE_CHECKING:
    from promptreg.compare.comparison import Comparison
    from promptreg.gate.gate import Gate
    from promptreg.redaction import Masker


class Choice(StrEnum):
    keep = "keep"
    revise = "revise"
    reject = "reject"


def _say_figures(comparison: "Comparison", calibrations: dict[str, str]) -> None:
    from promptreg import phrases
    from promptreg.compare.changes import causes, in_words, what_differs
    from promptreg.model.digests import short

    for side, summary in comparison.summaries.items():
        run = comparison.run(side)
        say(
            f"{side.capitalize():<11}{run.name} ({short(run.revision)}): {phrases.pass_rate(summary)}; {phrases.pass_counts(summary)}"
        )
        if summary.pass_hat_k[1:]:
            say(f"{'':<11}pass^k: {', '.join(f'{chance:.3f}' for chance in summary.pass_hat_k[:10])}")
    say(f"Difference {phrases.difference(comparison.difference)}")
    say(f"Pairs      {phrases.groups(comparison.groups)}")
    for name, change in comparison.scores.items():
        before, after = (summary.scores[name] for summary in comparison.summaries.values())
        say(
            f"Score      {name}: {phrases.score_change(before, after, change.difference)}; {comparison.directions(name)}"
        )
    for check, words in calibrations.items():
        apart = "; its scores are not compared" * (check in comparison.differently_judged)
        say(f"Judge      {check}: {words}{apart}")
    for title, measure, phrase in (("Cost", "cost", phrases.cost), ("Latency", "latency", phrases.latency)):
        if any(getattr(summary, measure) for summary in comparison.summaries.values()):
            say(
                f"{title:<11}"
                + " -> ".join(
                    phrase(getattr(s, measure), s.trials.total) for s in comparison.summaries.values()
                )
            )
    aspects = what_differs(comparison.baseline, comparison.candidate)
    warning = (
        " More than one thing changed, so the cause of a difference is unclear."
        if causes(aspects)[1:]
        else ""
    )
    say(f"Runs       {in_words(aspects)}{warning}")


def compare(
    baseline: o.Baseline,
    candidate: o.Candidate,
    stage: o.Stage = None,
    cases: Annotated[int, Option(min=0, help="How many of the worst cases to list.")] = 15,
    as_json: o.Json = False,
    workspace: o.Workspace = None,
) -> None:
    """Pair two runs by case id, and show what changed."""
    from promptreg.compare.browsing import Browser, CaseFilter
    from promptreg.phrases import listed
    from promptreg.review.check_calibration import CheckJudges

    comparison = o.project_at(workspace).compare(baseline, candidate, stage=stage)
    calibrations = CheckJudges(comparison.workspace).of_both(comparison.baseline, comparison.candidate)
    if as_json:
        say_json(comparison.to_json() | {"calibration": calibrations})
        return
    _say_figures(comparison, calibrations)
    total = comparison.candidate.manifest.summary.cases.total
    for check, broken in comparison.broken.items():
        say(f'Broken     the hard check "{check}", in {len(broken):,} of {total:,} cases: {listed(broken)}')
    worst = [
        pair for pair in Browser(comparison).cases(CaseFilter()).page(0, cases) if pair.group != "both_pass"
    ]
    if worst:
        say()
        say_table(
            [
                {
                    "Case": pair.case_id,
                    "Group": pair.group,
                    "Baseline": pair.result("baseline"),
                    "Candidate": pair.result("candidate"),
                    "The candidate fails": listed(
                        [
                            f"{name} (hard)" if name in (pair.of("candidate", "broken") or ()) else name
                            for name in pair.of("candidate", "failed") or ()
                        ]
                    ),
                }
                for pair in worst
            ]
        )


def gate(
    baseline: o.Baseline,
    candidates: Annotated[
        list[str], Argument(metavar="CANDIDATE...", help="One candidate, or several to rank.")
    ],
    policy: o.Policy = None,
    stage: o.Stage = None,
    triage: o.TriageFile = None,
    as_json: o.Json = False,
    markdown: o.Markdown = None,
    junit: o.Junit = None,
    html: o.Html = None,
    redact: o.Redact = True,
    patterns: o.Patterns = None,
    no_text: o.NoText = False,
    workspace: o.Workspace = None,
) -> None:
    """May the candidate ship? Exits with 0 for no-regression, 1 blocked, 3 incomplete and 4 needs-review."""
    project, mask = o.project_at(workspace), o.masker(redact, patterns, no_text)
    gates = [
        project.gate(baseline, candidate, policy=policy, stage=stage, triage=triage)
        for candidate in candidates
    ]
    conclude(gates, mask, as_json=as_json, markdown=markdown, junit=junit, html=html)


def conclude(
    gates: Sequence["Gate"],
    mask: "Masker",
    *,
    as_json: bool,
    markdown: Path | None,
    junit: Path | None,
    html: Path | None,
) -> None:
    """Writes the reports, prints the gates and exits as the worst of them says."""
    from promptreg.gate.gate import worst
    from promptreg.reports.formats import REPORTS
    from promptreg.reports.json_report import gate_json
    from promptreg.reports.tables import write_text

    for kind, path in (("markdown", markdown), ("junit", junit), ("html", html)):
        if path:
            write_text(path, REPORTS[kind].write(gates, mask.anew()))
    if as_json:
        say_json(gate_json([gate.masked(mask) for gate in gates], mask))
    else:
        _say_gates(gates)
    raise typer.Exit(worst(gates).exit_code)


def _say_gates(gates: Sequence["Gate"]) -> None:
    from promptreg.gate.ranking import rank
    from promptreg.gate.verdicts import verdicts_with_news

    for one in gates:
        say(one.sentence, status=one.status)
        for finding in (*one.reasons[1:], *one.notes):
            say(finding.message, status=finding.status)
        for finding in one.findings:
            if finding.rule in ("blind_review", "judge_calibration") and finding.status == "met":
                say(finding.message, status="note")
        say()
        _say_figures(one.comparison, one.evidence.calibration_words)
        say(f"Suggestion {one.suggestion.word}. {one.suggestion.why} {one.basis}")
        for decided, since in verdicts_with_news(one)[:1]:
            say(f"Verdict    {decided.word}, by {decided.record.by}. {since or ''}")
        if gates[1:]:
            say()
    if gates[1:]:
        say_table([entry.in_words() for entry in rank(gates)])


def verdict(
    baseline: o.Baseline,
    candidate: o.Candidate,
    choice: Choice,
    by: Annotated[str, Option(help="Who decided.")],
    reason: Annotated[str, Option(help="Why. With --override, why the gate is overruled.")],
    override: Annotated[bool, Option("--override", help="Keep although the gate did not pass.")] = False,
    policy: o.Policy = None,
    stage: o.Stage = None,
    triage: o.TriageFile = None,
    as_json: o.Json = False,
    workspace: o.Workspace = None,
) -> None:
    """Record keep, revise or reject, with the evidence as it stands."""
    recorded = o.project_at(workspace).verdict(
        baseline,
        candidate,
        choice.value,
        by=by,
        reason=reason,
        override=override,
        policy=policy,
        stage=stage,
        triage=triage,
    )
    if as_json:
        say_json(recorded.to_json())
        return
    say(f"Recorded {recorded.word}, by {recorded.record.by}. {recorded.as_it_stood()}")
    if recorded.record.supersedes:
        say("It supersedes the earlier verdict on this comparison.")
    if choice == "keep":
        say(f"{recorded.side('candidate')['name']} is now {recorded.record.suite}/@baseline.")


def verdicts(
    search: Annotated[str, Argument(help="Words that a verdict must hold.")] = "",
    as_json: o.Json = False,
    workspace: o.Workspace = None,
) -> None:
    """List or search all verdicts, newest first."""
    from promptreg import phrases
    from promptreg.gate.verdicts import list_verdicts, matching

    found = matching(list_verdicts(o.project_at(workspace).workspace), search)
    if as_json:
        say_json({"verdicts": [one.to_json() for one in found]})
    elif not found:
        say("No verdict matches." if search else "No verdict has been recorded.")
    else:
        say_table(
            [
                {
                    "Date": phrases.date(one.at),
                    "Suite": one.record.suite,
                    "Baseline": one.side("baseline")["name"],
                    "Candidate": one.side("candidate")["name"],
                    "Gate": one.record.gate["status"],
                    "Verdict": one.word + ", superseded" * one.is_superseded,
                    "By": one.record.by,
                    "Why": one.record.reason,
                }
                for one in found
            ]
        )
