"""Tells you whether a prompt or model change broke something, and on what evidence."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from promptreg.api import Project
    from promptreg.errors import PromptregError
    from promptreg.gate.inventory import summarize_regression

__all__ = ["Project", "PromptregError", "summarize_regression"]
_HOMES = {"Project": "api", "PromptregError": "errors", "summarize_regression": "gate.inventory"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that "promptreg --help" does not wait for DuckDB.
    if name not in _HOMES:
        raise AttributeError(f"module 'promptreg' has no attribute {name!r}")
    return getattr(import_module(f"promptreg.{_HOMES[name]}"), name)
