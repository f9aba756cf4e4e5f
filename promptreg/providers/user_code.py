"""Loads and calls a function that a suite names."""

import asyncio
import inspect
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from types import ModuleType
from typing import Any

from promptreg.errors import PromptregError
from promptreg.model.digests import digest
from promptreg.providers.faults import safe_message

# For each folder that code was loaded from, the modules beside it that the code imported.
_neighbours: dict[Path, dict[str, ModuleType]] = {}


def file_of(reference: str, folder: Path) -> Path:
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise PromptregError(f'"{reference}" should name a function as FILE.py:NAME, such as agent.py:reply.')
    return (folder / file).resolve()


def load_function(reference: str, folder: Path) -> Callable[..., Any]:
    path, name = file_of(reference, folder), reference.rpartition(":")[2]
    try:
        source = path.read_bytes()
    except OSError as error:
        raise PromptregError(f"{path} cannot be opened: {error.strerror}.") from None
    module_name = f"promptreg_user_{digest([str(path), source.hex()])}"
    if module_name not in sys.modules:
        _execute(module_name, path, source)
    function: Callable[..., Any] | None = getattr(sys.modules[module_name], name, None)
    if not callable(function):
        raise PromptregError(f'{path} has no function "{name}".')
    return function


def _execute(module_name: str, path: Path, source: bytes) -> None:
    """Two revisions of an agent can be loaded at once, so each must get its own neighbours."""
    folder = path.parent
    for other, modules in _neighbours.items():
        for name in modules:
            sys.modules.pop(name, None)
        if str(other) in sys.path:
            sys.path.remove(str(other))
    sys.modules.update(_neighbours.setdefault(folder, {}))
    sys.path.insert(0, str(folder))
    before = set(sys.modules)
    module = sys.modules[module_name] = ModuleType(module_name)
    module.__file__ = str(path)
    try:
        exec(compile(source, path, "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        del sys.modules[module_name]
        raise PromptregError(f"{path} could not be loaded: {described(error)}") from None
    for name in sys.modules.keys() - before:
        top = name.partition(".")[0]
        if (folder / f"{top}.py").is_file() or (
            (folder / top).is_dir() and _is_under(sys.modules[name], folder / top)
        ):
            _neighbours[folder][name] = sys.modules[name]


def _is_under(module: ModuleType, folder: Path) -> bool:
    return Path(getattr(module, "__file__", None) or folder).is_relative_to(folder)


def described(error: BaseException) -> str:
    return safe_message(f"{type(error).__name__}: {error}".removesuffix(": "))


async def call(function: Callable[..., Any], argument: Any) -> Any:
    """A plain function gets a daemon thread, so that one that hangs holds up neither the run nor the exit."""
    if inspect.iscoroutinefunction(function):
        return await function(argument)
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function(argument))
        except (SystemExit, StopIteration) as error:  # neither can pass through a future
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    result = await asyncio.wrap_future(future)
    return await result if inspect.isawaitable(result) else result
