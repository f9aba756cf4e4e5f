"""The user's own agent, as a Python function or an HTTP endpoint. Both get and give the same JSON."""

import json
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from promptreg.errors import PromptregError
from promptreg.importers import transcripts
from promptreg.importers.tables.table import header_key
from promptreg.model.suite import ProviderSpec
from promptreg.model.trial import ToolCall
from promptreg.providers import user_code
from promptreg.providers.exchange import REFUSAL, Request, arguments_from
from promptreg.providers.faults import Fault, Unreachable, parsed, safe_message
from promptreg.providers.prices import estimated_cost
from promptreg.providers.provider import Fields, Provider

if TYPE_CHECKING:
    import aiohttp

# The checks and the reference answer are kept from the agent.
_TOLD = {"case_id", "variables", "context", "documents", "tenant", "role", "knowledge_version", "fixtures"}
_MAY_HOLD_CALLS = {"toolcalls", "toolcall", "functioncall", "functioncalls", "intermediatesteps", "messages"}
_COPIED = ("finish_reason", "model", "latency_ms", "input_tokens", "output_tokens", "cost", "cost_basis")


class Agent(Provider):
    needs_model = False

    def question(self, request: Request) -> dict[str, Any]:
        return {
            **(request.case.model_dump(include=_TOLD) if request.case else {}),
            "trial": request.trial,
            "input": next((turn["content"] for turn in request.messages[::-1] if turn["role"] == "user"), ""),
            "messages": deepcopy(request.messages),
            "system": request.system,
            "model": request.model,
            "settings": deepcopy(request.settings),
            "tools": [tool.model_dump() for tool in request.tools],
        }

    def understood(self, answer: Any) -> Fields:
        if isinstance(answer, str):
            return {"text": answer}
        if not isinstance(answer, dict) or not answer.keys() & {"output", "tool_calls", "error", "refusal"}:
            raise Fault(f'The agent should give text, or an object with "output". It gave {answer!r}')
        output = answer.get("output") or answer.get("refusal") or answer.get("output")
        fields = {name: answer[name] for name in _COPIED if answer.get(name) is not None}
        fields["text"] = output if isinstance(output, str | None) else json.dumps(output, ensure_ascii=False)
        if answer.get("refusal"):
            fields["finish_reason"] = REFUSAL
        if answer.get("error"):
            fields["error"] = safe_message(str(answer["error"]))
        if "cost" in fields:
            fields.setdefault("cost_basis", "reported")
        elif self.spec.price:
            tokens = {name: fields.get(name) for name in ("input_tokens", "output_tokens")}
            fields |= estimated_cost("", None, self.spec.price, **tokens)
        return fields | _calls_and_steps(answer)


def _calls_and_steps(answer: dict[str, Any]) -> Fields:
    """Calls wait for the fixtures only if the finish reason says so. Otherwise the agent made them itself."""
    elsewhere = [key for key, value in answer.items() if value and header_key(str(key)) in _MAY_HOLD_CALLS]
    if elsewhere and not answer.keys() & {"tool_calls", "steps"}:
        raise Fault(
            f'The agent gave "{elsewhere[0]}", which is not read. Give its calls as "tool_calls" or "steps".'
        )
    calls = [_call(call) for call in answer.get("tool_calls") or ()]
    steps = transcripts.messages(list(answer.get("steps") or ()))
    if answer.get("finish_reason") == "tool_calls":
        return {"steps": steps, "tool_calls": [{**call, "id": f"call_{n}"} for n, call in enumerate(calls)]}
    for call in (call for step in steps for call in step.get("tool_calls", ())):
        if call in calls:
            calls.remove(call)
    # A plain list is in the order in which they were made, so each is a turn of its own.
    return {
        "steps": [*steps, *({"role": "assistant", "content": "", "tool_calls": [call]} for call in calls)]
    }


def _call(given: Any) -> ToolCall:
    call = transcripts.tool_call(given)
    return {"name": call["name"], "arguments": arguments_from(call["arguments"])}


class PythonAgent(Agent):
    def __init__(self, spec: ProviderSpec, folder: Path) -> None:
        super().__init__(spec, folder)
        if not spec.function:
            raise PromptregError('A python provider needs "function", such as agent.py:reply.')
        self._function = user_code.load_function(spec.function, folder)

    async def send(self, request: Request) -> Fields:
        try:
            answer = await user_code.call(self._function, self.question(request))
        except (Exception, SystemExit) as error:
            passing = isinstance(error, TimeoutError | ConnectionError)
            raise Fault(f"The agent raised {user_code.described(error)}", passing=passing) from None
        return self.understood(answer)


class HttpAgent(Agent):
    def __init__(self, spec: ProviderSpec, folder: Path) -> None:
        super().__init__(spec, folder)
        if not self.url:
            raise PromptregError('An http provider needs "base_url", the address to post each case to.')
        import aiohttp  # here, so that the first trial's latency does not include it

        self._aiohttp = aiohttp

    @cached_property
    def _session(self) -> "aiohttp.ClientSession":
        bearer = {"Authorization": f"Bearer {self.key}"} if self.key and not self.spec.api_key_header else {}
        return self._aiohttp.ClientSession(
            headers=self.headers | bearer,
            connector=self._aiohttp.TCPConnector(limit=0),
            timeout=self._aiohttp.ClientTimeout(),
            cookie_jar=self._aiohttp.DummyCookieJar(),  # a cookie would carry one case into the next
            trust_env=True,
        )

    async def send(self, request: Request) -> Fields:
        try:
            async with self._session.post(
                self.url, json=self.question(request), params=self.spec.query, allow_redirects=False
            ) as response:
                body = await response.read()
        except self._aiohttp.ClientError as error:
            raise Unreachable(error) from None
        return self.understood(parsed(response.status, response.headers, body))

    async def close(self) -> None:
        if "_session" in vars(self):
            await self._session.close()
