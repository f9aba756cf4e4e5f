"""What every protocol shares: the key, the rate limit, the timeout and the retries."""

import asyncio
import os
import random
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from pathlib import Path
from time import monotonic, perf_counter
from typing import Any, ClassVar, Self

from promptreg.errors import PromptregError
from promptreg.model.suite import ProviderSpec
from promptreg.providers.exchange import Reply, Request, storable
from promptreg.providers.faults import Fault, Unreachable
from promptreg.redaction import remember_environment_keys, remember_key

Fields = dict[str, Any]  # of a Reply
_LONGEST_WAIT = 120


class Provider(ABC):
    """Usable by itself: `async with open_provider(spec) as provider: await provider.complete(request)`."""

    needs_model: ClassVar[bool] = True
    default_url: ClassVar[str | None] = None
    default_key_env: ClassVar[str | None] = None
    required_settings: ClassVar[dict[str, Any]] = {}

    def __init__(self, spec: ProviderSpec, folder: Path) -> None:
        self.spec, self.folder = spec, folder
        self.url = spec.base_url or self.default_url or ""
        self.unreachable_calls = 0  # in a row, after their retries
        self._next_start = 0.0
        remember_environment_keys()
        for name, value in (spec.headers | spec.query).items():
            if re.search("key|auth|token|secret", name, re.IGNORECASE):
                remember_key(value.rpartition(" ")[2])
        self.key = self._read_key()

    def _read_key(self) -> str | None:
        # The usual variable goes only to its own service, never to another address.
        at_home = self.url.rstrip("/") == self.default_url
        name = self.spec.api_key_env or (self.default_key_env if at_home else None)
        if name is None:
            return None
        if not (key := os.environ.get(name, "").strip()):
            raise PromptregError(f"The environment variable {name} is not set. Put the provider's key in it.")
        if not (key.isascii() and key.isprintable()):
            raise PromptregError(f"The environment variable {name} holds characters that no key has.")
        remember_key(key)
        return key

    @property
    def headers(self) -> dict[str, str]:
        named = {self.spec.api_key_header: self.key} if self.spec.api_key_header and self.key else {}
        return self.spec.headers | named

    @abstractmethod
    async def send(self, request: Request) -> Fields:
        """One attempt. It raises Fault, or AccessDenied."""

    async def close(self) -> None:
        return None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def complete(self, request: Request) -> Reply:
        """Raises only AccessDenied. Any other fault is the reply's `error`."""
        return await self.retrying(lambda: self.send(request))

    async def retrying(self, send: Callable[[], Awaitable[Fields]]) -> Reply:
        """The SDKs' own retries are off: they would count waits as latency, and repeat on a spent quota."""
        retries = 0
        while True:
            if self.spec.requests_per_minute:
                await self._wait_for_turn(60 / self.spec.requests_per_minute)
            try:
                reply = await self._attempt(send, retries)
            except Fault as fault:
                backoff = min(8, 0.5 * 2**retries) * random.uniform(0.75, 1)
                wait = backoff if fault.wait is None else fault.wait
                if not fault.passing or retries == self.spec.retries or wait > _LONGEST_WAIT:
                    self.unreachable_calls = (
                        self.unreachable_calls + 1 if isinstance(fault, Unreachable) else 0
                    )
                    after = f" (after {retries + 1} attempts)" if retries else ""
                    passing = fault.passing and wait <= _LONGEST_WAIT
                    return Reply(error=f"{fault}{after}", passing=passing, retries=retries)
                await asyncio.sleep(wait)
                retries += 1
            else:
                self.unreachable_calls = 0
                return reply

    async def _attempt(self, send: Callable[[], Awaitable[Fields]], retries: int) -> Reply:
        started = perf_counter()
        try:
            async with asyncio.timeout(self.spec.timeout):
                fields = await send()
            measured = {"latency_ms": round((perf_counter() - started) * 1000, 2), "retries": retries}
            return Reply.model_validate(storable(measured | fields))
        except TimeoutError:
            raise Fault(f"Timed out after {self.spec.timeout:g} s.", passing=True) from None
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
            # The SDKs do not validate a reply, and a server can put any value in any place.
            raise Fault(f"A part of the reply is missing or misshapen: {error!r}") from None

    async def _wait_for_turn(self, gap: float) -> None:
        now = monotonic()
        start = max(now, self._next_start)
        self._next_start = start + gap
        await asyncio.sleep(start - now)
