"""A real HTTP server on loopback that speaks OpenAI's and Anthropic's protocols, and an agent's."""

import asyncio
import inspect
import json
import threading
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

_ANTHROPIC_STOPS = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use"}


@dataclass
class Asked:
    path: str
    headers: Any
    query: dict
    body: dict

    @property
    def is_anthropic(self):
        return self.path.endswith("/messages")

    @property
    def system(self):
        first = self.body["messages"][0]
        return self.body.get("system") or (first["content"] if first["role"] == "system" else "")

    @property
    def question(self):
        """The user's last words."""
        said = (m["content"] for m in self.body["messages"][::-1] if m["role"] == "user")
        return next(text for text in said if isinstance(text, str))

    @property
    def tool_results(self):
        messages = self.body["messages"]
        blocks = (b for m in messages if isinstance(m["content"], list) for b in m["content"])
        return [m["content"] for m in messages if m["role"] == "tool"] + [
            block["content"] for block in blocks if block["type"] == "tool_result"
        ]


@dataclass
class Say:
    """A model's reply, in whichever protocol was asked. Calls are (name, arguments)."""

    text: str | None = ""
    calls: list = field(default_factory=list)
    finish: str | None = None
    refusal: bool = False
    model: str | None = None
    usage: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)

    def body(self, asked):
        finish = self.finish or ("tool_calls" if self.calls else "stop")
        shape = self._anthropic if asked.is_anthropic else self._openai
        return {"id": "mock", "model": self.model or asked.body["model"], **shape(finish)}

    def _openai(self, finish):
        message = {"role": "assistant", "content": None if self.refusal else self.text}
        if self.refusal:
            message["refusal"] = self.text
        if self.calls:
            message["tool_calls"] = [
                {
                    "id": f"id{n}",
                    "type": "function",
                    "function": {
                        "name": name,
                        "arguments": args if isinstance(args, str) else json.dumps(args),
                    },
                }
                for n, (name, args) in enumerate(self.calls)
            ]
        return {
            "object": "chat.completion",
            "created": 1,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15} | self.usage,
        }

    def _anthropic(self, finish):
        calls = [
            {"type": "tool_use", "id": f"id{n}", "name": name, "input": args}
            for n, (name, args) in enumerate(self.calls)
        ]
        return {
            "type": "message",
            "role": "assistant",
            "content": ([{"type": "text", "text": self.text}] if self.text else []) + calls,
            "stop_reason": "refusal" if self.refusal else _ANTHROPIC_STOPS.get(finish, finish),
            "usage": {"input_tokens": 10, "output_tokens": 5} | self.usage,
        }


@dataclass
class Raw:
    """Any response at all. A body that is not text is sent as JSON."""

    body: Any = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


def http_error(status, message="no", wait=0, **details):
    """It asks for no wait unless told to, so that tests of retries are quick."""
    headers = {} if wait is None else {"retry-after": str(wait)}
    return Raw({"error": {"message": message, **details}}, status, headers)


HANG_UP = object()


class MockProvider:
    """`respond`, plain or async, turns an Asked into text, a Say, a Raw or HANG_UP. It can be replaced at any time."""

    def __init__(self, respond=lambda asked: "ok", *, remember=True):
        self.respond, self._remember = respond, remember
        self.requests = []
        self.count = 0

    def spec(self, protocol="openai", **more):
        """A suite's provider block."""
        return {"type": protocol, "base_url": self.url + ("" if protocol == "anthropic" else "/v1"), **more}

    def replies(self, *answers):
        """Gives these in turn, and the last from then on."""
        waiting = list(answers)
        self.respond = lambda asked: waiting.pop(0) if waiting[1:] else waiting[0]

    async def _handle(self, request):
        asked = Asked(request.path, request.headers, dict(request.query), await request.json())
        self.count += 1
        if self._remember:
            self.requests.append(asked)
        answer = self.respond(asked)
        if inspect.isawaitable(answer):
            answer = await answer
        if answer is HANG_UP:
            request.transport.abort()
            return web.Response()
        if isinstance(answer, str):
            answer = Say(answer)
        if isinstance(answer, Say):
            answer = Raw(answer.body(asked), headers=answer.headers)
        if isinstance(answer.body, str):
            return web.Response(text=answer.body, status=answer.status, headers=answer.headers)
        return web.json_response(answer.body, status=answer.status, headers=answer.headers)

    async def _start(self):
        server = web.Server(self._handle, access_log=None, handler_cancellation=True)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        # On its own thread from the first, since Playwright keeps a loop running on this one.
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
