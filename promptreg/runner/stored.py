"""A stored run's trials, for grading them again, retrying some, or reusing them."""

from collections.abc import Iterator

from promptreg.checks.check import Attempt
from promptreg.errors import PromptregError
from promptreg.importers.json_text import json_or_text
from promptreg.importers.transcripts import as_conversation
from promptreg.model.run import Run, Variant
from promptreg.model.suite import Case
from promptreg.model.trial import Trial
from promptreg.runner.conditions import conditions_of
from promptreg.runner.trials import Finished
from promptreg.store.secrets import clean_trial, cleaned_variant
from promptreg.store.trials import StoredTrial, trials_at
from promptreg.store.workspace import Workspace

_AT_ONCE = 4096
_AWAITS_TOOLS = ("tool_calls", "tool_use")
_DEFINITION = ("input", "expected", "context", "declared")


def stored_trials(workspace: Workspace, run: Run) -> Iterator[Finished]:
    if run.manifest.purged:
        raise PromptregError(f'The text of run "{run.name}" was purged, so its trials cannot be used again.')
    conditions, total = conditions_of(workspace, run.revision), run.manifest.summary.trials.total
    retries = conditions.retries if conditions else None
    for start in range(0, total, _AT_ONCE):
        batch = trials_at(workspace, run.revision, range(start, min(total, start + _AT_ONCE)))
        for _, one in sorted(batch.items()):
            is_whole = one.problem in (None, "ungraded", "check undecided")
            yield Finished(
                _as_trial(one),
                is_whole,
                None if retries is None else retries.get(one.case_id, {}).get(one.trial, 0),
            )


def _as_trial(stored: StoredTrial) -> Trial:
    trial: Trial = {"case_id": stored.case_id}
    recorded = {name: value for name, value in vars(stored).items() if name in Trial.__annotations__}
    trial.update({name: value for name, value in recorded.items() if value is not None})  # type: ignore[typeddict-item]
    if stored.output_state != "unrecorded":
        trial["output"] = stored.output
    return trial


def attempt_of(finished: Finished, case: Case, variant: Variant) -> Attempt:
    trial = finished.trial
    turns = trial.get("messages", [])
    given = as_conversation(json_or_text(trial.get("input", ""))) or []
    calls = trial.get("tool_calls", [])
    last_calls = turns[-1].get("tool_calls", []) if turns else calls
    return Attempt(
        case,
        trial.get("output") or "",
        calls,
        turns[len(given) :] if turns[: len(given)] == given else turns,
        unanswered=min(len(calls), len(last_calls)) if trial.get("finish_reason") in _AWAITS_TOOLS else 0,
        finish_reason=trial.get("finish_reason"),
        model=trial.get("model"),
        latency_ms=trial.get("latency_ms"),
        cost=trial.get("cost"),
        input_tokens=trial.get("input_tokens"),
        output_tokens=trial.get("output_tokens"),
        retries=finished.retries,
        is_whole=finished.is_whole,
        asked_model=variant.model,
    )


def is_run_of(run: Run, variant: Variant) -> bool:
    return run.manifest.variant == cleaned_variant(variant)


def differing_parts(trial: Trial, case: Case) -> list[str]:
    """The parts of the case's definition that a stored trial has otherwise, or lacks."""
    today = case.blank_trial(1)
    clean_trial(today)
    return [part for part in _DEFINITION if trial.get(part) != today.get(part)]
