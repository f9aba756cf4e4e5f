"""OpenAI's chat completions, which Azure, OpenRouter, Ollama, vLLM and llama.cpp speak too."""

import json
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from promptreg.providers.exchange import REFUSAL, Request, Turn, arguments_from
from promptreg.providers.faults import fault_inside
from promptreg.providers.prices import estimated_cost
from promptreg.providers.provider import Fields
from promptreg.providers.sdk import SdkProvider

_SENT_BACK = ("role", "content", "tool_calls", "reasoning_details")


class OpenAIChat(SdkProvider):
    package = "openai"
    default_url = "https://api.openai.com/v1"
    default_key_env = "OPENAI_API_KEY"

    def client_class(self, sdk: Any) -> Any:
        return sdk.AsyncOpenAI

    @cached_property
    def _is_openrouter(self) -> bool:
        return self.spec.type == "openrouter" or f".{urlsplit(self.url).hostname}".endswith(".openrouter.ai")

    def body(self, request: Request) -> dict[str, Any]:
        system = [{"role": "system", "content": request.system}] if request.system else []
        body = {
            "model": request.model,
            "messages": [*system, *map(_message, request.messages)],
            **request.settings,
        }
        if request.tools:
            body["tools"] = [{"type": "function", "function": tool.model_dump()} for tool in request.tools]
        if self._is_openrouter:
            # Otherwise a request can go to a host that ignores its settings or its tools.
            body["provider"] = {"require_parameters": True} | request.settings.get("provider", {})
        return body

    async def send(self, request: Request) -> Fields:
        data, headers = await self.post("/chat/completions", self.body(request))
        choice = data["choices"][0]
        fields = _said(choice.get("message") or {})
        fields.setdefault("finish_reason", choice.get("finish_reason"))
        if choice.get("error") or choice.get("finish_reason") == "error":
            fault = fault_inside(choice.get("error") or "the reply ended in an error")
            if not fields["text"] and "tool_calls" not in fields:
                raise fault
            fields |= {"error": str(fault), "passing": fault.passing}
        if self._is_openrouter:
            fields["cached"] = headers.get("x-openrouter-cache-status") == "HIT"
        served = data.get("model") or None
        return fields | {"model": served} | self._usage(data.get("usage") or {}, served or request.model)

    async def embed(self, model: str, texts: list[str]) -> tuple[list[list[float]], Fields]:
        """One attempt: a vector for each text, and the call's served model and cost."""
        data, _ = await self.post("/embeddings", {"model": model, "input": texts, "encoding_format": "float"})
        entries = sorted(data["data"], key=lambda entry: entry.get("index", 0))
        served, usage = data.get("model") or None, {"completion_tokens": 0} | (data.get("usage") or {})
        vectors = [entry["embedding"] for entry in entries]
        return vectors, {"model": served} | self._usage(usage, served or model)

    def _usage(self, usage: dict[str, Any], model: str | None) -> Fields:
        tokens = {"input_tokens": usage.get("prompt_tokens"), "output_tokens": usage.get("completion_tokens")}
        if usage.get("cost") is not None:
            return tokens | {"cost": usage["cost"], "cost_basis": "billed"}
        cache = usage.get("prompt_tokens_details") or {}
        return tokens | estimated_cost(
            self.url,
            model,
            self.spec.price,
            cache_read_tokens=cache.get("cached_tokens"),
            cache_write_tokens=cache.get("cache_write_tokens"),
            **tokens,
        )


class OpenRouter(OpenAIChat):
    default_url = "https://openrouter.ai/api/v1"
    default_key_env = "OPENROUTER_API_KEY"


def _said(message: dict[str, Any]) -> Fields:
    text = message.get("content")
    if isinstance(text, list):
        text = "".join(part["text"] for part in text if part.get("type") == "text")
    fields: Fields = {"text": text or ""}
    if message.get("refusal"):
        fields = {"text": text or message["refusal"], "finish_reason": REFUSAL}
    if calls := message.get("tool_calls"):
        fields["native"] = {name: message[name] for name in _SENT_BACK if name in message}
        fields["tool_calls"] = [
            {
                "id": call.get("id") or "",
                "name": call["function"]["name"],
                "arguments": arguments_from(call["function"].get("arguments", {})),
            }
            for call in calls
        ]
    return fields


def _message(turn: Turn) -> Any:
    if turn.get("native"):
        return turn["native"]
    message: dict[str, Any] = {"role": turn["role"], "content": turn["content"]}
    if "tool_call_id" in turn:
        message["tool_call_id"] = turn["tool_call_id"]
    if "tool_calls" in turn:
        message["tool_calls"] = [
            {
                "id": call["id"],
                "type": "function",
                "function": {
                    "name": call["name"],
                    "arguments": json.dumps(call["arguments"], ensure_ascii=False),
                },
            }
            for call in turn["tool_calls"]
        ]
    return message
