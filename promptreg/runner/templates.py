"""Prompts and inputs as Jinja templates, in a sandbox."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

from promptreg.model.suite import Case

if TYPE_CHECKING:
    from jinja2 import Template


@lru_cache(maxsize=256)
def _compiled(text: str) -> "Template":
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    environment = ImmutableSandboxedEnvironment(undefined=StrictUndefined, keep_trailing_newline=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    return environment.from_string(text)


def rendered(text: str, case: Case, **more: Any) -> str:
    """Raises ValueError with the cause in words. A variable's value is never read as a template."""
    if "{{" not in text and "{%" not in text:
        return text
    known = {
        name: value for name in ("tenant", "role", "knowledge_version") if (value := getattr(case, name))
    }
    try:
        return _compiled(text).render(known | (case.variables or {}) | more)
    except Exception as error:  # an expression in a template can raise anything
        raise ValueError(
            f'cannot be filled in for case "{case.case_id}": {error}. To keep braces as they are, put them '
            "between {% raw %} and {% endraw %}."
        ) from None
