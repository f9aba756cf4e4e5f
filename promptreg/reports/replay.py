"""Chosen failures as cases for a suite's failure-replay set."""

import json
from collections.abc import Sequence

from promptreg.compare.browsing import find_pair, trials_of
from promptreg.errors import PromptregError
from promptreg.gate.evidence import Evidence
from promptreg.importers.json_text import json_or_text
from promptreg.importers.transcripts import as_conversation
from promptreg.model.digests import short


def chosen_for_replay(evidence: Evidence) -> list[str]:
    """The cases that were confirmed in triage, or marked to be added to the release gate."""
    entries = (entry.triage for entry in evidence.triage.values())
    return sorted(
        {entry.case for entry in entries if entry.finding == "confirmed" or "add-to-gate" in entry.follow_ups}
    )


def replay_cases(evidence: Evidence, case_ids: Sequence[str]) -> str:
    """JSON Lines that a suite's `cases` can name. Their ids differ, so that they can join the original set."""
    comparison, lines = evidence.comparison, []
    for case_id in case_ids:
        pair = find_pair(comparison, case_id)
        if pair is None or not (trials := trials_of(comparison, pair)["candidate"]):
            raise PromptregError(f'The candidate has no case "{case_id}".')
        trial = trials[0]
        declared = dict(trial.declared or {})
        failed = pair.of("candidate", "failed") or []
        # Another tool's assertions are not checks that a suite can run.
        if comparison.candidate.listing.source_format != "suite":
            declared.pop("checks", None)
        opening = next((m.get("content") for m in trial.messages or () if m["role"] == "user"), None)
        case = {
            "case_id": f"replay-{case_id.removeprefix('replay-')}",
            "description": trial.description,
            "input": as_conversation(json_or_text(trial.input or "")) or trial.input or opening,
            "expected": trial.expected,
            "context": trial.context,
            **declared,
            "set": "failure-replay",
            "type": "regression",
            "priority": trial.priority,
            "tags": trial.tags,
            "source": f"{case_id} in {comparison.candidate.name} ({short(comparison.candidate.revision)})"
            + (f", which failed {', '.join(failed)}" if failed else ""),
        }
        lines.append(
            json.dumps({name: value for name, value in case.items() if value is not None}, ensure_ascii=False)
        )
    return "".join(f"{line}\n" for line in lines)
