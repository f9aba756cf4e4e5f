"""A suite as people write it: what is under test, on which cases, by which checks."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from promptreg.model.digests import canonical_json
from promptreg.model.policy import Policy
from promptreg.model.record import Record
from promptreg.model.trial import Message, Trial

Name = Annotated[str, Field(min_length=1, max_length=200)]
CheckSpec = dict[str, Any]  # the checks package gives it its meaning
_SET_BY_THE_RUNNER = ("model", "messages", "system", "tools", "stream", "n")


class Price(Record):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class ProviderSpec(Record):
    type: str = Field(description="openai, openrouter, anthropic, python or http.")
    base_url: str | None = Field(default=None, description="For http, the address that is posted to.")
    function: str | None = Field(default=None, description="For python: FILE.py:NAME.")
    api_key_env: str | None = Field(default=None, description="The environment variable that holds the key.")
    api_key_header: str | None = Field(default=None, description="A header for the key, such as api-key.")
    headers: dict[str, str] = Field(default={})
    query: dict[str, str] = Field(default={})
    timeout: float = Field(default=300, gt=0, description="Seconds for one request.")
    retries: int = Field(default=2, ge=0, le=20)
    requests_per_minute: float | None = Field(default=None, gt=0)
    price: Price | None = None

    @field_validator("base_url")
    @classmethod
    def _is_an_address(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("should be an address such as http://127.0.0.1:8000/v1")
            if parts.query or parts.fragment:
                raise ValueError('should have no "?" part. Put its parameters under query')
            if parts.username:
                raise ValueError("holds a credential. Name its environment variable in api_key_env")
        return url

    @field_validator("api_key_env")
    @classmethod
    def _is_not_the_key(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]+", name):
            raise ValueError("should be the name of an environment variable, such as MY_KEY, never the key")
        return name


class Tool(Record):
    name: Name
    description: str = ""
    parameters: dict[str, Any] = Field(default={"type": "object"}, description="A JSON Schema.")


class Setup(Record):
    """Given on the suite for every variant, or on one variant."""

    provider: ProviderSpec | None = None
    model: Name | None = None
    system: str | None = Field(default=None, description="The system prompt, a Jinja template.")
    system_file: str | None = None
    template: str | None = Field(default=None, description="Makes the user's last turn from {{ input }}.")
    settings: dict[str, Any] = Field(default={}, description="Sent as they are, such as temperature.")
    tools: list[Tool] = Field(default=[])
    retrieval_version: str | None = None
    knowledge_version: str | None = None

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if self.system is not None and self.system_file is not None:
            raise ValueError("give system or system_file, not both")
        if taken := [name for name in _SET_BY_THE_RUNNER if name in self.settings]:
            raise ValueError(f'"{taken[0]}" cannot be a setting, since the runner decides it')
        return self


class RetrievedDocument(Record):
    id: Name
    text: str = ""
    tenants: list[str] | None = Field(default=None, description="Who may see it. Default: every tenant.")
    roles: list[str] | None = Field(default=None, description="Default: every role.")


class Case(Record):
    case_id: Name
    description: str | None = None
    input: str | list[Message] | None = Field(default=None, description="A question, or a conversation.")
    variables: dict[str, Any] | None = None
    context: str | None = Field(default=None, description="Added to the system prompt.")
    documents: list[RetrievedDocument] | None = None
    tenant: str | None = None
    role: str | None = None
    knowledge_version: str | None = None
    fixtures: dict[str, Any] | None = Field(default=None, description="What each tool answers.")
    expect: Literal["answer", "refuse", "call_tool", "no_tool"] | None = None
    expected: str | None = Field(default=None, description="A reference answer.")
    set: str | None = None
    type: Literal["positive", "edge", "regression", "stress"] | None = None
    priority: int | None = Field(default=None, ge=0, le=1000)
    tags: list[str] | None = None
    source: str | None = Field(default=None, description="Where the case came from.")
    repeats: int | None = Field(default=None, ge=1, le=1000, description="In place of the suite's.")
    checks: list[CheckSpec] | None = None

    @property
    def conversation(self) -> list[Message]:
        if isinstance(self.input, list):
            return self.input
        return [{"role": "user", "content": self.input or ""}]

    def definition(self) -> dict[str, Any]:
        """All that is declared for it, under the names that a trial gives the parts."""
        declared = {part: value for part in _DECLARED if (value := getattr(self, part))}
        if self.documents:
            declared["documents"] = [document.model_dump(exclude_none=True) for document in self.documents]
        text = canonical_json(self.input) if isinstance(self.input, list) else self.input
        parts = {"input": text, "expected": self.expected, "context": self.context, "declared": declared}
        return {part: value for part, value in parts.items() if value}

    def blank_trial(self, number: int) -> Trial:
        labels = {name: value for name in _LABELS if (value := getattr(self, name)) is not None}
        trial: Trial = {"case_id": self.case_id, "trial": number}
        trial.update(self.definition() | labels)  # type: ignore[typeddict-item]
        return trial


_DECLARED = ("variables", "tenant", "role", "knowledge_version", "fixtures", "expect", "source", "checks")
_LABELS = ("description", "set", "type", "priority", "tags")


class Suite(Setup):
    name: Name
    description: str | None = None
    variants: dict[Name, Setup] = Field(default={}, description="The first is the baseline.")
    cases: Any = Field(default=None, description="A file, or a list of cases and files.")
    checks: list[CheckSpec] = Field(default=[], description="For every case.")
    fixtures: dict[str, Any] = Field(default={}, description="For every case. A case's own come first.")
    repeats: int = Field(default=1, ge=1, le=1000)
    concurrency: int = Field(default=8, ge=1, le=1000)
    max_tool_rounds: int = Field(default=8, ge=1, le=200)
    allow_moving_model: bool = Field(default=False, description="Allow an alias such as model-latest.")
    policy: Policy | None = None

    def setup_of(self, variant: str) -> Setup:
        """The variant's own fields over the suite's. Settings are merged."""
        own = self.variants[variant]
        fields = {name: getattr(self, name) for name in Setup.model_fields}
        if own.model_fields_set & {"system", "system_file"}:
            fields |= {"system": None, "system_file": None}
        fields |= {name: getattr(own, name) for name in own.model_fields_set}
        return Setup(**fields | {"settings": self.settings | own.settings})


def is_moving_alias(model: str) -> bool:
    return bool(re.search(r"^~|^openrouter/auto$|(^|[-_:/@.])latest($|[-_:])", model, re.IGNORECASE))
