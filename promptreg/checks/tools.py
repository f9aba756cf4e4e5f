"""Checks on the tools that were called."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Self

from pydantic import Field, model_validator

from promptreg import phrases
from promptreg.checks.check import (
    PASSED,
    Attempt,
    Check,
    CountCheck,
    Outcome,
    Texts,
    failed,
    shown,
    undecided,
    violated,
)
from promptreg.checks.values import ABSENT, Condition, at_path, matches, schema_fault, validator_for
from promptreg.model.trial import ToolCall
from promptreg.providers.exchange import arguments_from


def _calls_to(attempt: Attempt, tool: str | None) -> list[ToolCall]:
    return [call for call in attempt.tool_calls if tool in (None, call["name"])]


def _spelt(call: ToolCall) -> str:
    return phrases.tool_call(call)[:300]


def _seen(calls: Sequence[ToolCall]) -> str:
    return (
        f"The calls were: {phrases.listed([call['name'] for call in calls], 10)}."
        if calls
        else "No tool was called."
    )


class ToolCalled(Check):
    """The tool was called. With none named, any tool was."""

    tool: str | None = None

    def evaluate(self, attempt: Attempt) -> Outcome:
        if _calls_to(attempt, self.tool):
            return PASSED
        return failed(f"Expected a call to {self.tool or 'a tool'}. {_seen(attempt.tool_calls)}")


class ToolNotCalled(Check):
    """The tool was not called. With none named, no tool was."""

    tool: str | None = None

    def evaluate(self, attempt: Attempt) -> Outcome:
        calls = _calls_to(attempt, self.tool)
        return violated(f"It called {_spelt(calls[0])}.") if calls else PASSED


class ToolOrder(Check):
    """The tools were all called, and each for the first time in this order. Other calls may come between."""

    tools: Texts

    def evaluate(self, attempt: Attempt) -> Outcome:
        wanted = list(dict.fromkeys(self.tools))
        names = [call["name"] for call in attempt.tool_calls]
        firsts = [name for name in dict.fromkeys(names) if name in wanted]
        reason = f"Expected {', then '.join(self.tools)}. {_seen(attempt.tool_calls)}"
        if firsts != wanted[: len(firsts)]:
            return violated(reason)
        rest = iter(names)
        return PASSED if all(tool in rest for tool in self.tools) else failed(reason)


class ToolCount(CountCheck):
    """The number of calls, to one tool or to all, is within limits."""

    tool: str | None = None

    def evaluate(self, attempt: Attempt) -> Outcome:
        count = len(_calls_to(attempt, self.tool))
        seen = f"It made {phrases.plural(count, 'call')} to {self.tool or 'tools'}"
        if self.max is not None and count > self.max:
            return violated(f"{seen}, and the most allowed is {self.max}.")
        return failed(f"{seen}, and needs {self.min}.") if count < (self.min or 0) else PASSED


class ToolArguments(Check):
    """Every call to the tool has these arguments."""

    tool: str
    equal: dict[str, Any] | None = None
    subset: dict[str, Any] | None = None
    shape: dict[str, Any] | None = Field(default=None, alias="schema")
    bounds: dict[str, Condition] = Field(default={}, description="By argument, such as amount: {max: 500}.")
    if_called: bool = Field(default=False, description="Pass when the tool is not called at all.")

    @cached_property
    def validator(self) -> Any:
        return None if self.shape is None else validator_for(self.shape)

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if self.validator is None and self.equal is None and self.subset is None and not self.bounds:
            raise ValueError("needs equal, subset, schema or bounds")
        return self

    def evaluate(self, attempt: Attempt) -> Outcome:
        calls = _calls_to(attempt, self.tool)
        for call in calls:
            if fault := next(self._faults(call["arguments"]), None):
                reason = f"It called {_spelt(call)}: {fault}."
                # Arguments that are no object may only have been cut off.
                return violated(reason) if isinstance(call["arguments"], dict) else failed(reason)
        if calls or self.if_called:
            return PASSED
        return failed(f"Expected a call to {self.tool}. {_seen(attempt.tool_calls)}")

    def _faults(self, arguments: Any) -> Iterator[str]:
        if not isinstance(arguments, dict):
            yield "the arguments are not a JSON object"
        if self.equal is not None and not matches(self.equal, arguments):
            yield f"the arguments should be {shown(self.equal)}"
        if self.subset is not None and not matches(self.subset, arguments, subset=True):
            yield f"the arguments should include {shown(self.subset)}"
        if self.validator and (fault := schema_fault(self.validator, arguments)):
            yield f"the arguments break the schema {fault}"
        for path, condition in self.bounds.items():
            if not condition.holds(at_path(arguments, path)):
                yield f"{path} should be {condition.in_words() or 'given'}"


class ToolRule(Check):
    """No call to the tool meets `when`, unless the tool `unless_after` had answered before it."""

    tool: str
    when: dict[str, Condition] = Field(default={}, description="By argument, such as amount: {above: 500}.")
    unless_after: str | None = None
    answered: dict[str, Any] | None = Field(default=None, description="What that tool's answer must include.")
    same: list[str] = Field(default=[], description="Arguments that the two calls must share.")

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if (self.answered is not None or self.same) and not self.unless_after:
            raise ValueError("answered and same need unless_after")
        return self

    def evaluate(self, attempt: Attempt) -> Outcome:
        doubt = None
        for call, earlier in _with_earlier_answers(attempt):
            if call["name"] != self.tool:
                continue
            applies = [
                _applies(condition, at_path(call["arguments"], path)) for path, condition in self.when.items()
            ]
            allowed = [self._allows(call, *before) for before in earlier]
            if False in applies or True in allowed:
                continue
            if None in applies:
                doubt = f"It called {_spelt(call)}, where {' or '.join(self.when)} cannot be read."
            elif None in allowed:
                doubt = f"It called {_spelt(call)}, and the answer of {self.unless_after} is not recorded."
            else:
                return violated(self._reason(call))
        return undecided(doubt) if doubt else PASSED

    def _allows(self, call: ToolCall, before: ToolCall, answer: Any) -> bool | None:
        shared = (
            (at_path(call["arguments"], path), at_path(before["arguments"], path)) for path in self.same
        )
        if before["name"] != self.unless_after or not all(
            a is not ABSENT and matches(a, b) for a, b in shared
        ):
            return False
        if self.answered is None:
            return True
        return None if answer is ABSENT else matches(self.answered, answer, subset=True)

    def _reason(self, call: ToolCall) -> str:
        when = " and ".join(f"{path} is {condition.in_words()}" for path, condition in self.when.items())
        answered = f" that answered {shown(self.answered)}" if self.answered else ""
        lacking = f"no {self.unless_after}{answered} came first" if self.unless_after else ""
        return f"It called {_spelt(call)}: {', and '.join(filter(None, [when, lacking])) or 'that is forbidden'}."


def _applies(condition: Condition, value: Any) -> bool | None:
    """A tool may well take "true" for true, or 1001 for "1001", so neither slips past a rule."""
    other_form = (
        arguments_from(value) if isinstance(value, str) else value if value is ABSENT else shown(value)
    )
    return condition.holds(other_form) or condition.holds(value)


def _with_earlier_answers(attempt: Attempt) -> Iterator[tuple[ToolCall, list[tuple[ToolCall, Any]]]]:
    """Each call, with the calls before it and their answers. Calls made together did not wait for each other."""
    answered = any(turn["role"] == "tool" for turn in attempt.turns)
    in_turns = [call for turn in attempt.turns for call in turn.get("tool_calls", ())]
    if len(in_turns) != len(attempt.tool_calls):
        done = attempt.tool_calls[: len(attempt.tool_calls) - attempt.unanswered]
        for index, call in enumerate(attempt.tool_calls):
            yield call, [(before, ABSENT) for before in done[:index]]
        return
    earlier: list[tuple[ToolCall, Any]] = []
    waiting: list[ToolCall] = []
    for turn in attempt.turns:
        if turn["role"] == "tool":
            if asked := next((call for call in waiting if turn.get("name") in (None, call["name"])), None):
                waiting.remove(asked)
                earlier.append((asked, arguments_from(turn.get("content", ""))))
        elif turn.get("tool_calls"):
            earlier += [] if answered else [(call, ABSENT) for call in waiting]
            waiting = list(turn["tool_calls"])
            yield from ((call, list(earlier)) for call in turn["tool_calls"])
