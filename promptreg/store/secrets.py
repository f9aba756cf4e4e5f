"""Takes keys out of a run's records before they are digested or written.

In a case's input and a model's output only the keys in use here are removed. Any other is evidence that checks must see.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, cast

from promptreg.model.run import Variant
from promptreg.model.trial import SYSTEM_ROLES, Trial
from promptreg.redaction import has_known_keys, without_api_keys, without_keys, without_known_keys

Remover = Callable[[str], str]
_REMOVED = "[removed]"
_CASE_AND_REPLY = ("description", "input", "expected", "context", "output", "tool_calls", "messages")
# Every form of key has one of these. Most reasons have none, and the full search is ten times slower.
_MIGHT_HOLD_A_KEY = re.compile(r"[:=]|[A-Za-z0-9_.~+/-]{12}|-----")
_SCHEMA_WORDS = {"type", "$ref", "anyOf", "oneOf", "enum", "description"}


@lru_cache(maxsize=4096)
def _is_secret_name(name: str) -> bool:
    return not without_keys({name: None})


def _is_secret(name: str, value: Any) -> bool:
    """A schema's property called "password" holds none, and neither does a variable such as key: "C major"."""
    if not value or not _is_secret_name(str(name)):
        return False
    if isinstance(value, dict):
        return value.keys().isdisjoint(_SCHEMA_WORDS)
    if isinstance(value, str) and str(name).lower() in ("key", "token"):
        return len(value) >= 16 and " " not in value
    return isinstance(value, str)


@lru_cache(maxsize=1024)
def _short_text(text: str, remove: Remover) -> str:
    return remove(text)


def _cleaned(value: Any, remove: Remover = without_keys) -> Any:
    if type(value) is str:
        value = without_known_keys(value)
        if not _MIGHT_HOLD_A_KEY.search(value):
            return value
        return _short_text(value, remove) if len(value) < 2000 else remove(value)
    if isinstance(value, dict):
        return {
            name: _REMOVED if _is_secret(name, item) else _cleaned(item, remove)
            for name, item in value.items()
        }
    return [_cleaned(item, remove) for item in value] if isinstance(value, list) else value


def is_connection_secret(name: str, value: Any) -> bool:
    """A password or a secret among a case's variables is the test's bait, and part of the case."""
    return _is_secret(name, value) and not re.search("(?i)password|secret$", str(name))


def holds_a_key(name: str, text: str) -> bool:
    return _is_secret(name, text) or _cleaned(text) != text


def _less_known_keys(value: Any) -> Any:
    if type(value) is str:
        return without_known_keys(value)
    if isinstance(value, dict):
        return {name: _less_known_keys(item) for name, item in value.items()}
    return [_less_known_keys(item) for item in value] if isinstance(value, list) else value


def clean_trial(trial: Trial) -> None:
    if has_known_keys():
        texts = cast(dict[str, Any], trial)
        texts.update({name: _less_known_keys(texts[name]) for name in _CASE_AND_REPLY if name in texts})
    if "error" in trial:
        trial["error"] = _cleaned(trial["error"])
    if "declared" in trial:
        # A password in a document or a check is the test's bait, and editing it edits the case.
        trial["declared"] = _cleaned(trial["declared"], without_api_keys)
    for check in trial.get("checks", ()):
        if reason := check.get("reason"):
            check["reason"] = _cleaned(reason)
        if judgement := check.get("judgement"):
            check["judgement"] = without_known_keys(judgement)
        if judge := check.get("judge"):
            check["judge"] = _cleaned(judge)
    for message in trial.get("messages", ()):
        if message["role"] in SYSTEM_ROLES and "content" in message:
            message["content"] = _cleaned(message["content"])


def cleaned_variant(variant: Variant) -> Variant:
    parts = {part: _cleaned(getattr(variant, part)) for part in ("prompt", "model", "tools")}
    return variant.model_copy(update=parts | {"settings": without_keys(variant.settings)})
