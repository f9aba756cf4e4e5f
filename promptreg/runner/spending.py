"""What a run has spent, and its limit."""

import asyncio
from dataclasses import dataclass, field

from promptreg.errors import PromptregError
from promptreg.phrases import money
from promptreg.providers.exchange import Reply


class Stopped(PromptregError):
    """The run stopped cleanly before its end, and can be resumed."""


@dataclass
class Spent:
    total: float = 0
    priced_calls: int = 0
    unpriced_calls: int = 0
    bases: set[str] = field(default_factory=set)

    def add(self, reply: Reply) -> None:
        if reply.cost is not None:
            self.total += reply.cost
            self.priced_calls += 1
            self.bases.add(reply.cost_basis or "reported")
        elif not reply.error:
            self.unpriced_calls += 1

    @property
    def calls(self) -> int:
        return self.priced_calls + self.unpriced_calls

    @property
    def known(self) -> float | None:
        """The total, if it covers every call."""
        return self.total if self.priced_calls and not self.unpriced_calls else None

    def in_words(self) -> str:
        if not self.priced_calls:
            return "unknown"
        part = f" for {self.priced_calls:,} of {self.calls:,} calls" if self.unpriced_calls else ""
        return f"{money(self.total, 'USD')}{part} ({' and '.join(sorted(self.bases))})"


class Budget:
    """Lets a call start only if there is room for it, should it cost as much as the dearest so far."""

    def __init__(self, limit: float | None) -> None:
        self.limit = limit
        self._spent = self._dearest = 0.0
        self._has_price = self._lacks_price = False
        self._under_way = 0
        self._changed = asyncio.Event()

    def count(self, reply: Reply) -> None:
        if reply.cost is not None:
            self._spent += reply.cost
            self._dearest, self._has_price = max(self._dearest, reply.cost), True

    async def admit(self) -> None:
        while self.limit is not None:
            if self._lacks_price:
                raise PromptregError(
                    "--max-cost cannot be kept, because a call's cost is unknown. Give its provider a price, "
                    "such as price: {input: 0.5, output: 2}, and use --resume."
                )
            fits = round(self._spent + (self._under_way + 1) * self._dearest, 12) <= self.limit
            if fits and (self._has_price or not self._under_way):
                break
            if not self._under_way:
                raise Stopped(
                    f"Stopped at {money(self._spent, 'USD')}, since another call could pass the limit of "
                    f"{money(self.limit, 'USD')}. Raise --max-cost and add --resume to go on."
                )
            self._changed.clear()
            await self._changed.wait()
        self._under_way += 1

    def settle(self, reply: Reply | None) -> None:
        self._under_way -= 1
        self._changed.set()
        if reply:
            self.count(reply)
            self._lacks_price |= reply.cost is None and not reply.error
