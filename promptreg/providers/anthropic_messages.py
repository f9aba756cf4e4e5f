"""Anthropic's messages."""

from typing import Any, ClassVar

from promptreg.providers.exchange import REFUSAL, Request, Turn
from promptreg.providers.faults import Fault
from promptreg.providers.prices import estimated_cost
from promptreg.providers.provider import Fields
from promptreg.providers.sdk import SdkProvider


class AnthropicMessages(SdkProvider):
    package = "anthropic"
    default_url = "https://api.anthropic.com"
    default_key_env = "ANTHROPIC_API_KEY"
    required_settings: ClassVar[dict[str, Any]] = {"max_tokens": 4096}

    def client_class(self, sdk: Any) -> Any:
        return sdk.AsyncAnthropic

    def body(self, request: Request) -> dict[str, Any]:
        body = {"model": request.model, "messages": _messages(request.messages)}
        extras: dict[str, Any] = {"system": request.system} if request.system else {}
        if request.tools:
            extras["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in request.tools
            ]
        return body | extras | self.required_settings | request.settings

    async def send(self, request: Request) -> Fields:
        path = "/messages" if self.url.rstrip("/").endswith("/v1") else "/v1/messages"
        data, _ = await self.post(path, self.body(request))
        blocks, stop = data["content"], data.get("stop_reason")
        if stop == "schema_enforcement_failed":
            raise Fault("The provider could not hold the reply to its schema, and withdrew it.", passing=True)
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        if stop == REFUSAL and not text:
            text = (data.get("stop_details") or {}).get("explanation") or "[The provider refused.]"
        calls = [
            {"id": block["id"], "name": block["name"], "arguments": block["input"]}
            for block in blocks
            if block["type"] == "tool_use"
        ]
        served = data.get("model") or None
        return {
            "text": text,
            "tool_calls": calls or None,
            "native": blocks if calls or stop == "pause_turn" else None,
            "finish_reason": stop,
            "model": served,
        } | self._usage(data.get("usage") or {}, served or request.model)

    def _usage(self, usage: dict[str, Any], model: str | None) -> Fields:
        read, written = (usage.get(f"cache_{kind}_input_tokens") or 0 for kind in ("read", "creation"))
        # Here, unlike OpenAI's, the cached tokens are not part of the input count.
        fresh = usage.get("input_tokens")
        tokens = {
            "input_tokens": None if fresh is None else fresh + read + written,
            "output_tokens": usage.get("output_tokens"),
        }
        return tokens | estimated_cost(
            self.url, model, self.spec.price, cache_read_tokens=read, cache_write_tokens=written, **tokens
        )


def _messages(turns: list[Turn]) -> list[dict[str, Any]]:
    """The answers to one turn's calls must come together, in one turn of the user's."""
    messages: list[dict[str, Any]] = []
    for previous, turn in zip([None, *turns], turns, strict=False):
        if turn["role"] != "tool":
            messages.append({"role": turn["role"], "content": _content(turn)})
            continue
        if previous is None or previous["role"] != "tool":
            messages.append({"role": "user", "content": []})
        result = {"type": "tool_result", "tool_use_id": turn["tool_call_id"], "content": turn["content"]}
        messages[-1]["content"].append(result)
    return messages


def _content(turn: Turn) -> Any:
    if turn.get("native") or "tool_calls" not in turn:
        return turn.get("native") or turn["content"]
    text = [{"type": "text", "text": turn["content"]}] if turn["content"] else []
    return text + [
        {"type": "tool_use", "id": call["id"], "name": call["name"], "input": call["arguments"]}
        for call in turn["tool_calls"]
    ]
