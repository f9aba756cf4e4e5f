"""Runs as rows of words, for the terminal and the Runs page."""

from promptreg import phrases
from promptreg.model.digests import short
from promptreg.model.run import Run
from promptreg.model.verdict import Verdict


def run_row(run: Run, verdict: Verdict | None = None) -> dict[str, str]:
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
