"""The conditions under which a suite's run was made. They stay outside its revision."""

from typing import Any, Literal

from pydantic import Field

from promptreg.model.record import Record
from promptreg.model.suite import Case

DataKind = Literal["synthetic", "approved", "redacted"]


class Selection(Record):
    """A case is selected when it fits every part that is given."""

    stage: str | None = None
    sets: list[str] | None = None
    tags: list[str] = Field(default=[])
    priority: int | None = None  # this one and the more urgent

    def holds(self, case: Case) -> bool:
        return (
            (self.sets is None or (case.set or "").lower() in map(str.lower, self.sets))
            and (not self.tags or not set(self.tags).isdisjoint(case.tags or ()))
            and (self.priority is None or (case.priority is not None and case.priority <= self.priority))
        )

    def in_words(self) -> str:
        parts = {
            "stage": self.stage,
            "sets": ", ".join(self.sets or ()),
            "tags": ", ".join(self.tags),
            "priority up to": None if self.priority is None else str(self.priority),
        }
        return "; ".join(f"{name} {value}" for name, value in parts.items() if value)


class LockedCase(Record):
    definition: str
    set: str | None = None
    priority: int | None = None


class Lock(Record):
    suite: str
    dataset_revision: str
    reviewed_by: str = Field(min_length=1)
    data: DataKind
    policy: dict[str, Any]
    cases: dict[str, LockedCase]


class LockChanges(Record):
    added: list[str] = Field(default=[])
    removed: list[str] = Field(default=[])
    edited: list[str] = Field(default=[])
    policy: list[str] = Field(default=[])  # the rules that differ


class Conditions(Record):
    selection: Selection = Selection()
    cases_run: int
    cases_in_suite: int
    left_out: dict[str, int] = Field(default={})  # cases that were not selected, by set; "" is no set
    prompt_digest: str | None = None
    tools_digest: str | None = None
    environment: dict[str, str] = Field(default={})
    uncommitted_changes: bool | None = None
    reviewed_by: str | None = None  # from the lock, as is `data`
    data: DataKind | None = None
    baseline_ref: str | None = None
    changes_since_ref: LockChanges | None = None
    edited_since_ref: bool = False  # this variant was, and the baseline is another variant's past
    reused_baseline: str | None = None  # its revision
    retries: dict[str, dict[int, int]] | None = None  # by case and trial, where there were any
    judge_cost: float | None = None  # of the checks that call a model, which no trial's cost includes
