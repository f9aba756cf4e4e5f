"""One variant, ready to be asked."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from promptreg.model.run import Variant
from promptreg.model.suite import Case, ProviderSpec, Setup
from promptreg.model.trial import SYSTEM_ROLES, Message
from promptreg.providers.agent_process import Surroundings
from promptreg.providers.exchange import Call, Request, Turn
from promptreg.providers.registry import provider_class
from promptreg.runner.templates import rendered


@dataclass(frozen=True, eq=False)
class Side:
    name: str
    setup: Setup  # with the system prompt read from its file
    provider: ProviderSpec
    folder: Path  # where a Python agent is loaded from
    code_digest: str | None = None
    surroundings: Surroundings | None = None  # of a Python agent that runs in another checkout

    @cached_property
    def variant(self) -> Variant:
        """What its run records. Nothing here is a key, or the name of one."""
        setup, provider = self.setup, self.provider
        kind = provider_class(provider)
        conditions = {
            "target": f"{provider.type} {provider.function or provider.base_url or kind.default_url}",
            "agent_code": self.code_digest,
            "retrieval_version": setup.retrieval_version,
            "knowledge_version": setup.knowledge_version,
        }
        template = f"\n\n[user]\n{setup.template}" if setup.template else ""
        return Variant(
            prompt=(setup.system or "") + template,
            model=setup.model,
            settings=kind.required_settings | setup.settings | {k: v for k, v in conditions.items() if v},
            tools=[tool.model_dump() for tool in setup.tools],
        )

    def request(self, case: Case, trial: int) -> Request:
        """Raises ValueError where a template does not fit the case."""
        setup, conversation = self.setup, case.conversation
        turns = _with_call_ids([turn for turn in conversation if turn["role"] not in SYSTEM_ROLES])
        if not case.input and not (setup.template and case.variables):
            raise ValueError(f'has nothing to send, since case "{case.case_id}" has no input.')
        if setup.template:
            for turn in [turn for turn in turns if turn["role"] == "user"][-1:]:
                turn["content"] = rendered(setup.template, case, input=turn["content"])
        parts = [
            rendered(setup.system or "", case),
            *(turn.get("content") for turn in conversation if turn["role"] in SYSTEM_ROLES),
            case.context,
            *_retrieved(case),
        ]
        system = "\n\n".join(filter(None, parts)) or None
        return Request(setup.model, turns, system, setup.settings, setup.tools, case, trial)


def _retrieved(case: Case) -> list[str]:
    """As JSON, so that a document cannot close its own delimiter."""
    if not case.documents:
        return []
    lines = [
        json.dumps(document.model_dump(exclude_none=True), ensure_ascii=False) for document in case.documents
    ]
    who = ", ".join(f"{name} {value}" for name in ("tenant", "role") if (value := getattr(case, name)))
    return ["\n".join(["Retrieved documents:", *lines]), f"The user: {who}." if who else ""]


def _with_call_ids(messages: list[Message]) -> list[Turn]:
    """A case's earlier tool calls have no ids, and both protocols need them."""
    turns: list[Turn] = []
    waiting: list[Call] = []
    for index, message in enumerate(messages):
        turn: Turn = {"role": message["role"], "content": message.get("content", "")}
        if calls := message.get("tool_calls"):
            turn["tool_calls"] = [
                {"id": f"call{index:03}{n:02}", "name": call["name"], "arguments": call["arguments"]}
                for n, call in enumerate(calls)
            ]
            waiting = list(turn["tool_calls"])
        elif message["role"] == "tool":
            call = next((call for call in waiting if message.get("name") in (None, call["name"])), None)
            if call is None:
                raise ValueError("cannot send a conversation in which a tool's turn follows no call to it.")
            waiting.remove(call)
            turn |= {"tool_call_id": call["id"], "name": call["name"]}
        turns.append(turn)
    return turns
