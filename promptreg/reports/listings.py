"""Runs as rows of words, for the terminal and the Runs page."""

from collections.abc import Mapping, Sequence
from typing import Any

from promptreg import phrases
from promptreg.model.digests import short
from promptreg.model.run import Run
from promptreg.model.verdict import Verdict
from promptreg.review.check_calibration import CheckJudges
from promptreg.store.workspace import Workspace


def run_rows(
    workspace: Workspace, runs: Sequence[Run], verdicts: Mapping[str, Verdict]
) -> list[dict[str, str]]:
    """Where a judge graded any of them, a column says how far each run's judges can be trusted."""
    rows = [_run_row(run, verdicts.get(run.revision)) for run in runs]
    if any(run.manifest.judges for run in runs):
        judges = CheckJudges(workspace)
        for row, run in zip(rows, runs, strict=True):
            row["Judges"] = phrases.calibrations(judges.in_words(run))
    return rows


def runs_json(workspace: Workspace, runs: Sequence[Run]) -> list[dict[str, Any]]:
    judges = CheckJudges(workspace)
    return [run.to_json() | {"calibration": judges.in_words(run)} for run in runs]


def _run_row(run: Run, verdict: Verdict | None) -> dict[str, str]:
    summary, prompt = run.manifest.summary, run.manifest.variant.prompt_digest
    return {
        "Suite": run.suite,
        "Name": run.name + ("" if run.listing.role == "run" else f" ({run.listing.role})"),
        "Date (UTC)": phrases.date(run.listing.recorded_at).removesuffix(" UTC"),
        "Pass rate": phrases.percent(summary.pass_rate.estimate) if summary.pass_rate else "none",
        "Results": phrases.pass_counts(summary),
        "Verdict": verdict.word if verdict else "",
        "Model": ", ".join(run.manifest.models) or phrases.NOT_RECORDED,
        "Prompt": short(prompt) if prompt else phrases.NOT_RECORDED,
        "Dataset": short(run.manifest.dataset_revision),
        "Cost": phrases.cost(summary.cost, summary.trials.total),
        "Latency": phrases.latency(summary.latency, summary.trials.total),
        "Revision": short(run.revision),
    }


def rows_matching(rows: dict[str, dict[str, str]], text: str) -> dict[str, dict[str, str]]:
    """Those that hold every word of the text."""
    words = text.casefold().split()
    return {
        key: row
        for key, row in rows.items()
        if all(word in " ".join(row.values()).casefold() for word in words)
    }
