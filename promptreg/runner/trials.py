"""Makes one trial: asks the target, applies the checks, and writes down what happened."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from itertools import count

from promptreg.checks.applying import apply_checks
from promptreg.checks.check import Ask, Attempt
from promptreg.model.policy import Stage
from promptreg.model.suite import Case, ProviderSpec
from promptreg.model.trial import CheckResult, Trial
from promptreg.providers.exchange import Reply, Request
from promptreg.providers.provider import Provider
from promptreg.runner.calling import Caller
from promptreg.runner.sides import Side
from promptreg.runner.suite_file import Checks, SuiteFile
from promptreg.runner.tool_loop import Exchange, converse


@dataclass(slots=True)
class Finished:
    trial: Trial
    is_whole: bool = True
    retries: int | None = None
    replies: list[Reply] = field(default_factory=list)
    judge_replies: list[Reply] = field(default_factory=list)

    @property
    def met_a_passing_fault(self) -> bool:
        return any(reply.passing for reply in self.replies) or any(
            reply.passing for reply in self.judge_replies
        )

    def broken(self, rules: Stage) -> list[str]:
        """The hard checks that it was seen to break."""
        all_hard = self.trial.get("set", "").lower() in map(str.lower, rules.hard_sets)
        return [
            check["name"]
            for check in self.trial.get("checks", ())
            if check.get("result") == "fail"
            and (
                (all_hard and not check.get("judge"))
                or check.get("hard")
                or check["name"] in rules.hard_checks
            )
        ]

    def passes(self, names: list[str]) -> bool | None:
        """On these checks, or with none named, on all. None is incomplete."""
        results = [
            check["result"]
            for check in self.trial.get("checks", ())
            if check.get("result") and (not names or check["name"] in names)
        ]
        if not self.is_whole or not results or len(results) < len(names):
            return None
        return False if "fail" in results else None if "incomplete" in results else True


class TrialMaker:
    def __init__(self, suite: SuiteFile, caller: Caller) -> None:
        self.suite, self._caller = suite, caller
        self._providers: dict[Side, Provider] = {}

    def connect(self, side: Side) -> Provider:
        if side not in self._providers:
            self._providers[side] = self._caller.provider(side.provider, side.folder, side.surroundings)
        return self._providers[side]

    async def make(
        self, side: Side, case: Case, number: int, *, series: str = "", again: bool = False
    ) -> Finished:
        """`series` keeps re-runs apart from the run itself in the journal."""
        key, provider = f"{series}\n{side.name}\n{case.case_id}\n{number}", self.connect(side)

        def ask(step: int, request: Request) -> Awaitable[Reply]:
            return self._caller.call(f"{key}\n{step}", provider, lambda p: p.complete(request), again=again)

        exchange = await converse(side.request(case, number), ask, self.suite.spec.max_tool_rounds)
        attempt = _attempt(side, case, exchange)
        finished = Finished(
            _trial(case, number, exchange, attempt), attempt.is_whole, attempt.retries, exchange.replies
        )
        checks = self.suite.checks[case.case_id]
        finished.trial["checks"] = await self.check(key, checks, attempt, finished.judge_replies, again=again)
        return finished

    async def check(
        self, key: str, checks: Checks, attempt: Attempt, judge_replies: list[Reply], *, again: bool = False
    ) -> list[CheckResult]:
        """The calls that the checks make are added to `judge_replies`."""

        def ask_for(name: str) -> Ask:
            numbers = count()

            async def ask(spec: ProviderSpec, send: Callable[[Provider], Awaitable[Reply]]) -> Reply:
                provider = self._caller.provider(spec, self.suite.folder)
                reply = await self._caller.call(
                    f"{key}\n{name}\n{next(numbers)}", provider, send, again=again
                )
                judge_replies.append(reply)
                return reply

            return ask

        return await apply_checks(checks, attempt, ask_for)


def _attempt(side: Side, case: Case, exchange: Exchange) -> Attempt:
    replies, turns = exchange.replies, exchange.turns
    words = (turn.get("content") for turn in turns[::-1] if turn["role"] == "assistant")
    output = next(filter(None, words), "")
    calls = [call for turn in turns for call in turn.get("tool_calls", ())]
    return Attempt(
        case,
        output,
        calls,
        turns if len(turns) > 1 else (),
        unanswered=len(replies[-1].tool_calls or ()),
        finish_reason=replies[-1].finish_reason,
        model=" + ".join(dict.fromkeys(reply.model for reply in replies if reply.model)) or None,
        latency_ms=None if exchange.error else exchange.total("latency_ms"),
        cost=exchange.total("cost"),
        input_tokens=exchange.total("input_tokens"),
        output_tokens=exchange.total("output_tokens"),
        retries=sum(reply.retries for reply in replies),
        is_whole=exchange.is_whole and bool(calls or output.strip()),
        asked_model=side.setup.model,
    )


_COPIED = ("tool_calls", "finish_reason", "model", "latency_ms", "cost", "input_tokens", "output_tokens")


def _trial(case: Case, number: int, exchange: Exchange, attempt: Attempt) -> Trial:
    trial = case.blank_trial(number)
    trial.update({name: value for name in _COPIED if (value := getattr(attempt, name)) is not None})  # type: ignore[typeddict-item]
    trial["output"] = attempt.output or (None if exchange.error else "")
    if exchange.error:
        trial["error"] = exchange.error
    if attempt.turns:
        trial["messages"] = [*case.conversation, *attempt.turns]
    if attempt.cost is not None:
        bases = {reply.cost_basis for reply in exchange.replies}
        trial["cost_basis"] = (
            "estimated" if "estimated" in bases else "reported" if "reported" in bases else "billed"
        )
        trial["currency"] = "USD"
    return trial
