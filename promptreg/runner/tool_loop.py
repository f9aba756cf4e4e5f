"""One trial's exchange with its target, whose tool calls are answered from the case's fixtures."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any

from promptreg.checks.values import matches
from promptreg.model.trial import Message
from promptreg.providers.exchange import REFUSAL, Call, Reply, Request, Turn

# The store's grading reads the same finish reasons as incomplete. A test holds the two together.
NOT_WHOLE = frozenset(
    {
        *("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"),
        *("content_filter", "pause_turn", "error", "timeout", "schema_enforcement_failed"),
    }
)


@dataclass(slots=True)
class Exchange:
    replies: list[Reply] = field(default_factory=list)
    turns: list[Message] = field(default_factory=list)  # all that followed the case's input
    error: str | None = None

    @property
    def is_whole(self) -> bool:
        return not self.error and (self.replies[-1].finish_reason or "").lower() not in NOT_WHOLE

    def total(self, figure: str) -> Any:
        """Over the replies that came. It is unknown if any of them lacks it."""
        amounts = [
            getattr(reply, figure) for reply in self.replies if reply.text is not None or not reply.error
        ]
        return None if None in amounts or not amounts else round(sum(amounts), 12)


async def converse(
    request: Request, ask: Callable[[int, Request], Awaitable[Reply]], most_rounds: int
) -> Exchange:
    """A case with no fixtures tests the first reply alone, whether that is words or a tool call."""
    exchange, fixtures = Exchange(), request.case and request.case.fixtures
    for step in range(most_rounds + 1):
        reply = await ask(step, request)
        exchange.replies.append(reply)
        exchange.error = reply.error
        if reply.cached and request.trial > 1:
            exchange.error = "The reply came from the provider's cache, so it is no fresh trial."
        exchange.turns += _turns_of(reply)
        paused = reply.finish_reason == "pause_turn" and not exchange.error
        if not paused and not (
            fixtures and reply.tool_calls and exchange.is_whole and reply.finish_reason != REFUSAL
        ):
            return exchange
        if step == most_rounds:
            break
        said: Turn = {"role": "assistant", "content": reply.text or "", "tool_calls": reply.tool_calls or []}
        if reply.native:
            said["native"] = reply.native
        answers = [_answer(call, fixtures or {}) for call in reply.tool_calls or ()]
        exchange.turns += [
            {"role": "tool", "name": turn["name"], "content": turn["content"]} for turn in answers
        ]
        request = replace(request, messages=[*request.messages, said, *answers])
    exchange.error = f"It was still calling tools after {most_rounds} rounds, which is max_tool_rounds."
    return exchange


def _turns_of(reply: Reply) -> list[Message]:
    """Without the calls' ids, which differ on every run and give the provider away."""
    turn: Message = {"role": "assistant", "content": reply.text or ""}
    if reply.tool_calls:
        turn["tool_calls"] = [
            {"name": call["name"], "arguments": call["arguments"]} for call in reply.tool_calls
        ]
    return [*(reply.steps or ()), *([turn] if reply.text or reply.tool_calls else [])]


def _answer(call: Call, fixtures: dict[str, Any]) -> Turn:
    result = _result(call, fixtures)
    content = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
    return {"role": "tool", "name": call["name"], "tool_call_id": call["id"], "content": content}


def _result(call: Call, fixtures: dict[str, Any]) -> Any:
    """A fixture is the answer itself, or a list of {when, result} of which the first that fits answers."""
    if not isinstance(call["arguments"], dict):
        return {"error": "The arguments are not a JSON object."}
    if call["name"] not in fixtures:
        return {"error": f"The tool {call['name']} is not available."}
    fixture = fixtures[call["name"]]
    if not (fixture and isinstance(fixture, list) and all(map(_is_choice, fixture))):
        return fixture
    fitting = (
        one["result"] for one in fixture if matches(one.get("when", {}), call["arguments"], subset=True)
    )
    return next(fitting, {"error": "Nothing was found for these arguments."})


def _is_choice(entry: Any) -> bool:
    return isinstance(entry, dict) and entry.keys() - {"when"} == {"result"}
