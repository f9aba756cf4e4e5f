"""Two runs can record the same exchange in different shapes, and the shape would give the side away."""

from collections.abc import Sequence

from promptreg.importers.json_text import json_or_text
from promptreg.importers.transcripts import as_conversation
from promptreg.model.trial import SYSTEM_ROLES, Message
from promptreg.store.trials import StoredTrial


def recorded_alike(trials: Sequence[StoredTrial]) -> tuple[str | None, list[list[Message]]]:
    """The input, and each trial's turns after it. Either every trial has turns, or none has."""
    transcripts = [_spoken(trial.messages or []) for trial in trials]
    given = next((trial.input for trial in trials if trial.input), None) or _shared_opening(transcripts)
    turns = [_after_input(transcript, given) for transcript in transcripts]
    is_one_reply = all([turn["role"] for turn in own] in ([], ["assistant"]) for own in turns)
    # A run that lists its calls and not their answers must not stand beside one that has both.
    lacks_answers = any(trial.tool_calls and not trial.messages for trial in trials)
    if is_one_reply or (lacks_answers and given):
        return given, [[] for _ in trials]
    return given, [own or [_as_turn(trial)] for trial, own in zip(trials, turns, strict=True)]


def _spoken(turns: list[Message]) -> list[Message]:
    return [turn for turn in turns if turn["role"] not in SYSTEM_ROLES]


def _shared_opening(transcripts: list[list[Message]]) -> str | None:
    """A prompt's template may wrap it on one side."""
    openings = [turns[0].get("content", "") for turns in transcripts if turns and turns[0]["role"] == "user"]
    shortest = min(openings, key=len, default="")
    return shortest if shortest and all(shortest in opening for opening in openings) else None


def _after_input(turns: list[Message], given: str | None) -> list[Message]:
    """Without the turns that hold the input, as it is or inside a variant's template."""
    parsed = json_or_text(given or "")
    if conversation := _spoken(as_conversation(parsed) or []):
        opening = turns[: len(conversation)]
        is_repeated = len(opening) == len(conversation) and all(
            part.get("content", "") in turn.get("content", "")
            for part, turn in zip(conversation, opening, strict=True)
        )
        return turns[len(conversation) :] if is_repeated else turns
    parts = [part for part in parsed.values() if isinstance(part, str)] if isinstance(parsed, dict) else []
    for place, turn in enumerate(turns if given else ()):
        text = turn.get("content", "")
        if turn["role"] == "user" and (
            str(given).strip() in text or (parts and all(part in text for part in parts))
        ):
            return turns[place + 1 :]
        if turn["role"] == "assistant":
            break
    return turns


def _as_turn(trial: StoredTrial) -> Message:
    turn: Message = {"role": "assistant", "content": trial.output or ""}
    return turn | {"tool_calls": trial.tool_calls} if trial.tool_calls else turn
