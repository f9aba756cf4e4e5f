"""A Python agent in a process of its own, so that all it imports and opens can come from another checkout."""

import asyncio
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from promptreg.errors import PromptregError
from promptreg.model.suite import ProviderSpec
from promptreg.providers.agents import Agent, PythonAgent
from promptreg.providers.exchange import Request, storable
from promptreg.providers.faults import Fault
from promptreg.providers.provider import Fields


class Surroundings(NamedTuple):
    working_folder: Path
    import_path: tuple[str, ...]


def _write(pipe: IO[bytes], *message: Any) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


class AgentProcess(Agent):
    def __init__(self, spec: ProviderSpec, folder: Path, surroundings: Surroundings) -> None:
        super().__init__(spec, folder)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            cwd=surroundings.working_folder,
            env=os.environ | {"PWD": str(surroundings.working_folder)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the run to handle
        )
        self._asking, self._answers = cast(
            tuple[IO[bytes], IO[bytes]], (self._process.stdin, self._process.stdout)
        )
        self._waiting: dict[int, Future[Fields]] = {}
        self._numbers, self._has_ended = count(), False
        try:
            _write(self._asking, spec, folder, surroundings.import_path)
            (problem,) = pickle.load(self._answers)
        except (OSError, EOFError):
            problem = f"{spec.function} ended while it was being loaded."
        if problem:
            self._process.communicate()
            raise PromptregError(f"The baseline's agent: {problem}")
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        with self._answers, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._settle(*pickle.load(self._answers))
        self._has_ended = True
        for number in list(self._waiting):
            self._settle(number, None, "The agent's process ended.", False)

    def _settle(self, number: int, fields: Fields | None, fault: str | None, passing: bool) -> None:
        with suppress(KeyError, InvalidStateError):  # it timed out meanwhile
            future = self._waiting.pop(number)
            future.set_result(fields or {}) if fault is None else future.set_exception(
                Fault(fault, passing=passing)
            )

    async def send(self, request: Request) -> Fields:
        future = self._waiting[number := next(self._numbers)] = Future()
        with suppress(OSError):
            _write(self._asking, number, request)
        if self._has_ended:
            self._settle(number, None, "The agent's process ended.", False)
        return await asyncio.wrap_future(future)

    async def close(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._asking.close()


async def _serve() -> None:
    # The agent may print or read, so the pipes move out of its way.
    asking, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    spec, folder, sys.path[:] = pickle.load(asking)
    try:
        agent = PythonAgent(spec, folder)
    except PromptregError as error:
        _write(answers, str(error))
        return
    _write(answers, None)

    async def answer(number: int, request: Request) -> None:
        try:
            # As plain JSON, since the run's process cannot load the agent's own classes.
            _write(answers, number, storable(await agent.send(request)), None, False)
        except Fault as fault:
            _write(answers, number, None, str(fault), fault.passing)
        except Exception as error:
            _write(answers, number, None, f"A part of the reply is missing or misshapen: {error!r}", False)

    async with asyncio.TaskGroup() as tasks:
        with suppress(EOFError):
            while True:
                tasks.create_task(answer(*await asyncio.to_thread(pickle.load, asking)))
        os._exit(0)  # the run is gone, and nobody waits for the answers


if __name__ == "__main__":
    asyncio.run(_serve())
