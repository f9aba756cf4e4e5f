"""Two runs can record the same exchange in different shapes, and the shape would give the side away."""

from collections.abc import Sequence
from itertools import dropwhile, groupby

from promptreg.compare.diffs import word_diff
from promptreg.importers.json_text import json_or_text
from promptreg.importers.transcripts import as_conversation
from promptreg.model.trial import SYSTEM_ROLES, Message
from promptreg.store.trials import StoredTrial


def recorded_alike(trials: Sequence[StoredTrial]) -> tuple[str | None, list[list[Message]]]:
    """The input, and each trial's turns after it, of which there is at least one."""
    transcripts = [_spoken(trial.messages or []) for trial in trials]
    given = next((trial.input for trial in trials if trial.input), None) or _shared_opening(transcripts)
    turns = [_after_input(transcript, given) for transcript in transcripts]
    if not given and (given := _inside_both_templates(transcripts)):
        turns = [transcript[-1:] for transcript in transcripts]
    turns = [_with_output(own, trial) for own, trial in zip(turns, trials, strict=True)]
    # A run that lists its calls and not their answers must not stand beside one that has both.
    if any(trial.tool_calls and not trial.messages for trial in trials):
        turns = [_without_answers(own) for own in turns]
    return given, turns


def _spoken(turns: list[Message]) -> list[Message]:
    return [turn for turn in turns if turn["role"] not in SYSTEM_ROLES]


def _shared_opening(transcripts: list[list[Message]]) -> str | None:
    """A prompt's template may wrap it on one side."""
    openings = [turns[0].get("content", "") for turns in transcripts if turns and turns[0]["role"] == "user"]
    shortest = min(openings, key=len, default="")
    return shortest if shortest and all(shortest in opening for opening in openings) else None


def _inside_both_templates(transcripts: list[list[Message]]) -> str | None:
    """Where each side is one question and its reply, the words that the two questions share."""
    if [[turn["role"] for turn in turns] for turns in transcripts] != [["user", "assistant"]] * 2:
        return None
    spans, _ = word_diff(*(turns[0].get("content", "") for turns in transcripts))
    return " … ".join(span.text.strip() for span in spans if not span.changed and span.text.strip()) or None


def _after_input(turns: list[Message], given: str | None) -> list[Message]:
    """Without the input, or what a variant put around it: a greeting, examples, a template, instructions."""
    parsed = json_or_text(given or "")
    if conversation := _spoken(as_conversation(parsed) or []):
        opening = turns[: len(conversation)]
        is_repeated = len(opening) == len(conversation) and all(
            part.get("content", "") in turn.get("content", "")
            for part, turn in zip(conversation, opening, strict=True)
        )
        return turns[len(conversation) :] if is_repeated else turns
    parts = [part for part in parsed.values() if isinstance(part, str)] if isinstance(parsed, dict) else []
    asked = {
        place: turn.get("content", "") for place, turn in enumerate(turns) if turn["role"] == "user" and given
    }
    holding = [place for place, text in asked.items() if text.strip() == str(given).strip()][:1] + [
        place
        for place, text in asked.items()
        if str(given).strip() in text or (parts and all(part in text for part in parts))
    ]
    if not holding:
        return turns
    # A question that was wrapped in the first turn can be repeated word for word much later.
    start = 0 if 0 in holding else holding[0]
    return list(dropwhile(lambda turn: turn["role"] == "user", turns[start + 1 :]))


def _with_output(turns: list[Message], trial: StoredTrial) -> list[Message]:
    """A transcript can stop before the output, which is the very thing to judge."""
    last: Message = {"role": "assistant", "content": trial.output or ""}
    if not turns:
        return [last | {"tool_calls": trial.tool_calls} if trial.tool_calls else last]
    is_shown = any(
        turn["role"] == "assistant" and last["content"] in turn.get("content", "") for turn in turns
    )
    return turns if is_shown else [*turns, last]


def _without_answers(turns: list[Message]) -> list[Message]:
    """What the assistant said and called between two of the user's turns becomes one turn."""
    merged: list[Message] = []
    for role, alike in groupby(
        (turn for turn in turns if turn["role"] != "tool"), key=lambda turn: turn["role"]
    ):
        run = list(alike)
        turn: Message = {
            "role": role,
            "content": "\n\n".join(filter(None, (one.get("content") for one in run))),
        }
        calls = [call for one in run for call in one.get("tool_calls", ())]
        merged.append(turn | {"tool_calls": calls} if calls else turn)
    return merged
