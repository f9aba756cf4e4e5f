"""Every paid call of a run goes through here: the journal first, then the budget, then the provider."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from promptreg.model.suite import ProviderSpec
from promptreg.providers.agent_process import AgentProcess, Surroundings
from promptreg.providers.exchange import Reply
from promptreg.providers.provider import Provider
from promptreg.providers.registry import open_provider
from promptreg.runner.journal import Journal
from promptreg.runner.spending import Budget, Stopped

_MOST_UNREACHABLE_CALLS = 50


class Caller:
    def __init__(self, journal: Journal, max_cost: float | None = None) -> None:
        self.journal = journal
        self._budget = Budget(max_cost)
        self._providers: dict[tuple[str, Path], Provider] = {}
        for reply in journal.replies.values():
            self._budget.count(reply)

    def provider(
        self, spec: ProviderSpec, folder: Path, surroundings: Surroundings | None = None
    ) -> Provider:
        """Equal specs share one, and so share its connections and its rate limit."""
        key = (spec.model_dump_json(), folder if spec.function else Path())
        if key not in self._providers:
            self._providers[key] = (
                AgentProcess(spec, folder, surroundings) if surroundings else open_provider(spec, folder)
            )
        return self._providers[key]

    async def call(
        self,
        key: str,
        provider: Provider,
        send: Callable[[Provider], Awaitable[Reply]],
        *,
        again: bool = False,
    ) -> Reply:
        """With `again`, a call that met a passing fault is made once more."""
        known = self.journal.replies.get(key)
        if known and not (again and known.passing):
            return known
        if provider.unreachable_calls >= _MOST_UNREACHABLE_CALLS:
            raise Stopped(
                f"Stopped, since {_MOST_UNREACHABLE_CALLS} calls in a row could not reach {provider.url}. "
                "Once it is up, add --resume to go on."
            )
        await self._budget.admit()
        reply = None
        try:
            reply = await send(provider)
        finally:
            self._budget.settle(reply)
        if known:
            reply = reply.model_copy(update={"retries": known.retries + 1 + reply.retries})
        self.journal.record(key, reply)
        return reply

    async def aclose(self) -> None:
        self.journal.close()
        for provider in self._providers.values():
            await provider.close()
