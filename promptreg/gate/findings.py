"""What a rule has to say."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

Status = Literal["blocked", "incomplete", "needs-review", "no-regression"]
Standing = Literal["blocked", "incomplete", "needs-review", "note", "met"]
# The first that applies wins.
REASONS: tuple[Status, ...] = ("blocked", "incomplete", "needs-review")
EXIT_CODES: dict[Status, int] = {"no-regression": 0, "blocked": 1, "incomplete": 3, "needs-review": 4}


@dataclass(frozen=True)
class Finding:
    rule: str
    status: Standing
    message: str
    limit: str = ""
    observed: str = ""  # with its denominator
    cases: Sequence[str] = ()
    remedy: str = ""  # what would settle it

    @property
    def is_reason(self) -> bool:
        return self.status in REASONS

    @property
    def key(self) -> str:
        """Names it in a link."""
        named = self.message.split('"')[1::2]  # the check, set or score that it is about
        return "-".join([self.rule, *named[:1]])

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"cases": list(self.cases)}
