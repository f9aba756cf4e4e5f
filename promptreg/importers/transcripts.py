"""Tool calls and conversations, from the shapes that providers write into one."""

import json
from itertools import groupby
from typing import Any

from promptreg.importers.json_text import json_or_text
from promptreg.model.trial import Message, ToolCall, Trial

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "gpt": "assistant", "function": "tool"}


def as_text(value: Any) -> str:
    return value if type(value) is str else json.dumps(value, ensure_ascii=False, default=str)


def tool_call(call: Any) -> ToolCall:
    """Leaves out the call's id, which differs on every run and gives the provider away."""
    if isinstance(call, str):
        return {"name": call, "arguments": {}}
    if not isinstance(call, dict):
        raise ValueError(
            f'a tool call must be an object with "name" and "arguments", not {as_text(call)[:60]}.'
        )
    function = call.get("function")
    inner = function if isinstance(function, dict) else call
    name = function if isinstance(function, str) else inner.get("name")
    if not isinstance(name, str):
        raise ValueError(f'a tool call has no "name": {as_text(call)[:60]}.')
    arguments: Any = next(
        (inner[key] for key in ("arguments", "input", "args", "parameters") if key in inner), {}
    )
    return {"name": name, "arguments": json_or_text(arguments) if isinstance(arguments, str) else arguments}


def is_tool_call(value: Any) -> bool:
    return isinstance(value, dict) and (
        value.get("type") == "tool_use"
        or (isinstance(value.get("function"), dict) and "name" in value["function"])
    )


def is_conversation(value: Any) -> bool:
    return bool(value) and isinstance(value, list) and all(isinstance(m, dict) and "role" in m for m in value)


def messages(turns: Any) -> list[Message]:
    if not isinstance(turns, list) or (turns and not is_conversation(turns)):
        raise ValueError('a transcript must be a list of messages, each with a "role" and its "content".')
    return [message for turn in _answers_in_call_order(turns) for message in _messages(turn)]


def _answers_in_call_order(turns: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Ids are not kept, so only its place can say which of several calls an answer is to."""
    ordered: list[dict[str, Any]] = []
    ids: list[Any] = []

    def place(answer: Any) -> int:
        id_ = isinstance(answer, dict) and (answer.get("tool_call_id") or answer.get("tool_use_id"))
        return ids.index(id_) if id_ and id_ in ids else len(ids)

    for is_answer, alike in groupby(
        turns, key=lambda turn: "tool_call_id" in turn and turn["role"] == "tool"
    ):
        for turn in sorted(alike, key=place) if is_answer else alike:
            blocks = turn["content"] if isinstance(turn.get("content"), list) else []
            ordered.append(turn | {"content": sorted(blocks, key=place)} if blocks and ids else turn)
            if not is_answer:
                calls = (
                    turn["tool_calls"]
                    if isinstance(turn.get("tool_calls"), list)
                    else filter(is_tool_call, blocks)
                )
                ids = [call.get("id") for call in calls if isinstance(call, dict)]
    return ordered


def as_conversation(value: Any) -> list[Message] | None:
    """None for anything that does not read as one."""
    try:
        return messages(value) if is_conversation(value) else None
    except ValueError:
        return None


def _messages(turn: dict[str, Any]) -> list[Message]:
    """One turn, with any tool results inside it as turns of their own."""
    role = str(turn["role"]).lower()
    listed_calls = turn.get("tool_calls") or []
    calls = [tool_call(call) for call in (listed_calls if isinstance(listed_calls, list) else [listed_calls])]
    if turn.get("function_call"):
        calls.append(tool_call(turn["function_call"]))
    content = turn.get("content") if turn.get("content") is not None else turn.get("refusal")
    texts: list[str] = []
    results: list[Message] = []
    for block in content if isinstance(content, list) else [] if content is None else [content]:
        kind = block.get("type") if isinstance(block, dict) else None
        if kind == "tool_use":
            calls.append(tool_call(block))
        elif kind == "tool_result":
            results += _messages({"role": "tool", "content": block.get("content")})
        elif kind and isinstance(block.get("text"), str):
            texts.append(block["text"])
        elif kind not in ("thinking", "redacted_thinking", "reasoning"):
            texts.append(as_text(block))
    message: Message = {"role": _ROLES.get(role, role), "content": "\n".join(texts)}
    if calls:
        message["tool_calls"] = calls
    if message["role"] == "tool" and isinstance(name := turn.get("name") or turn.get("function"), str):
        message["name"] = name
    return results + ([message] if texts or calls or not results else [])


def set_reply(trial: Trial, reply: Any) -> None:
    """Records a reply, which may be text, an assistant's message, its blocks, or any other JSON."""
    if isinstance(reply, list) and any(map(is_tool_call, reply)):
        calls = [item for item in reply if is_tool_call(item)]
        reply = {
            "role": "assistant",
            "tool_calls": calls,
            "content": [i for i in reply if not is_tool_call(i)],
        }
    if (
        isinstance(reply, dict)
        and reply.get("role") == "assistant"
        and reply.keys() & {"content", "tool_calls", "refusal"}
    ):
        message = _messages(reply)[-1]
        trial["output"] = message["content"]
        if "tool_calls" in message:
            trial.setdefault("tool_calls", message["tool_calls"])
    else:
        trial["output"] = None if reply is None else as_text(reply)


def fill_from_transcript(trial: Trial) -> None:
    """The output is the assistant's last words, though a transcript can end on a user's or a tool's turn."""
    replies = [message for message in trial["messages"] if message["role"] == "assistant"]
    if trial.get("output") is None:
        # An earlier turn's words stand in for a last one that calls a tool, and never for an empty one.
        last_words = (m["content"] for m in replies[::-1] if m["content"] or "tool_calls" not in m)
        trial["output"] = next(last_words, "" if replies else None)
    if calls := [call for message in replies for call in message.get("tool_calls", ())]:
        trial.setdefault("tool_calls", calls)


def set_any_output(trial: Trial, output: Any) -> None:
    """Records what a traced function returned, which for an agent is its whole conversation."""
    turns = as_conversation(output.get("messages") if isinstance(output, dict) else output)
    if turns and turns[-1]["role"] != "user":
        trial["messages"] = turns
        fill_from_transcript(trial)
    else:
        set_reply(trial, output)
