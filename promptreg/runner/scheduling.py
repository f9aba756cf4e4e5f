"""The order of a run's trials, and how many are under way at once."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from promptreg.errors import PromptregError
from promptreg.model.policy import Stage
from promptreg.model.suite import Case
from promptreg.providers.faults import AccessDenied
from promptreg.runner.sides import Side
from promptreg.runner.trials import Finished, TrialMaker

if sys.platform == "win32":
    from asyncio import run as run_loop
else:
    from uvloop import run as run_loop

Item = TypeVar("Item")
Progress = Callable[[str, int, int | None], None]


class Job(NamedTuple):
    side: Side
    case: Case
    number: int


def interleaved(
    sides: Sequence[Side], cases: Sequence[Case], repeats_of: Callable[[Case], int]
) -> Iterator[Job]:
    """The sides take turns to go first, so that neither a drift in time nor a warm cache favours one."""
    turn = 0
    for case in cases:
        for number in range(1, repeats_of(case) + 1):
            for place in range(len(sides)):
                yield Job(sides[(turn + place) % len(sides)], case, number)
            turn += 1


async def each(
    items: Sequence[Item],
    work: Callable[[Item], Awaitable[None]],
    concurrency: int,
    progress: Callable[[int, int], None],
) -> None:
    """After an error, calls under way finish and are journalled, unless the key or the quota is at fault."""
    waiting, done = iter(items), 0
    errors: list[PromptregError] = []

    async def worker() -> None:
        nonlocal done
        for item in waiting:
            try:
                await work(item)
            except AccessDenied:
                raise
            except PromptregError as error:
                errors.append(error)
            if errors:
                return
            done += 1
            progress(done, len(items))
            if not done % 64:
                await asyncio.sleep(0)  # work that never waits would hold off Ctrl-C

    workers = [asyncio.create_task(worker()) for _ in range(min(concurrency, len(items)))]
    try:
        await asyncio.gather(*workers)
    finally:
        for task in workers:
            task.cancel()
        await asyncio.gather(*workers, return_exceptions=True)
    if errors:
        raise errors[0]


async def make_trials(
    maker: TrialMaker, jobs: Sequence[Job], rules: Stage, concurrency: int, progress: Progress
) -> list[Finished]:
    """In the jobs' order. A passing fault gets one more try, once all else is done."""
    finished: dict[int, Finished] = {}

    async def make(index: int) -> None:
        finished[index] = await maker.make(*jobs[index], again=index in finished)

    await each(range(len(jobs)), make, concurrency, lambda done, total: progress("Running", done, total))
    # Another try would wipe out the evidence of a broken hard check.
    faulty = [index for index, one in finished.items() if one.met_a_passing_fault and not one.broken(rules)]
    await each(faulty, make, concurrency, lambda done, total: progress("Trying again", done, total))
    return [finished[index] for index in range(len(jobs))]


def to_the_end(work: Coroutine[Any, Any, Item]) -> Item:
    """As asyncio.run, also in a notebook, whose own loop is already running."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(run_loop, work).result()
    return run_loop(work)
