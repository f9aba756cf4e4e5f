"""What differs between two runs, apart from their results."""

from dataclasses import dataclass
from typing import Any, Literal

from promptreg.model.digests import short
from promptreg.model.run import Run


@dataclass(frozen=True)
class Aspect:
    name: str
    before: Any
    after: Any

    @property
    def state(self) -> Literal["changed", "same", "not recorded"]:
        if self.before is None or self.after is None:
            return "not recorded"
        return "same" if self.before == self.after else "changed"


def _aspects(run: Run) -> dict[str, Any]:
    variant = run.manifest.variant
    return {
        "prompt": f"(purged: {short(variant.purged_prompt)})" if variant.purged_prompt else variant.prompt,
        "model": variant.model,
        "served model": ", ".join(run.manifest.served_models) or None,
        "settings": variant.settings,
        "tools": variant.tools,
        "dataset": short(run.manifest.dataset_revision),
    }


def what_differs(baseline: Run, candidate: Run) -> list[Aspect]:
    before, after = _aspects(baseline), _aspects(candidate)
    if baseline.manifest.variant.prompt_digest == candidate.manifest.variant.prompt_digest:
        before["prompt"] = after["prompt"]  # one of the two may be purged
    return [Aspect(name, before[name], after[name]) for name in before]


def causes(aspects: list[Aspect]) -> list[str]:
    """The things that someone changed. A different served model comes with a different asked one."""
    changed = [aspect.name for aspect in aspects if aspect.state == "changed"]
    return [name for name in changed if not (name == "served model" and "model" in changed)]


def in_words(aspects: list[Aspect]) -> str:
    """Such as "Changed: prompt. Same: model, dataset. Not recorded: tools."."""
    return " ".join(
        f"{state.capitalize()}: {', '.join(names)}."
        for state in ("changed", "same", "not recorded")
        if (names := [aspect.name for aspect in aspects if aspect.state == state])
    )
