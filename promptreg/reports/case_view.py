"""One case, with both sides, prepared for the template that shows it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from markupsafe import Markup

from promptreg.compare.browsing import Pair
from promptreg.compare.comparison import SIDES, Side
from promptreg.compare.diffs import KeyChange, key_diff, line_up, word_diff
from promptreg.importers.json_text import json_or_text
from promptreg.model.trial import CheckResult, ToolCall
from promptreg.redaction import Masker
from promptreg.reports import html_text
from promptreg.store.trials import StoredTrial

Mode = Literal["rendered", "raw", "diff"]
SHOWN_CHARACTERS = 30_000
_DEFINITION = ("input", "expected", "context")


class CheckCell(NamedTuple):
    result: str | None
    score: float | None
    reason: str | None
    judge: str | None = None


class CheckRow(NamedTuple):
    name: str
    hard: bool
    regressed: bool
    cells: list[CheckCell | None]
    repeats: list[str]


@dataclass(frozen=True)
class CaseView:
    pair: Pair
    trials: Mapping[Side, list[StoredTrial]]
    chosen: Mapping[Side, int]  # which of each side's trials is in view
    mode: Mode = "rendered"
    limit: int | None = SHOWN_CHARACTERS
    calibrations: Mapping[str, str] = field(default_factory=dict)  # of each judged check, in words

    @property
    def shown(self) -> list[StoredTrial | None]:
        return [self.trials[side][self.chosen[side]] if self.trials[side] else None for side in SIDES]

    @property
    def is_clipped(self) -> bool:
        texts = (
            text or ""
            for t in self.shown
            if t
            for text in (t.input, t.output, *(m.get("content") for m in t.messages or ()))
        )
        return any(len(text) > SHOWN_CHARACTERS for text in texts)

    def definition(self) -> Iterator[tuple[str, list[Any]]]:
        """Each part that is recorded: once, or for each side where the two differ."""
        parts = [
            {name: getattr(t, name) for name in _DEFINITION} | (t.declared or {}) for t in self.shown if t
        ]
        for name in dict.fromkeys(name for part in parts for name in part):
            values = [part[name] for part in parts if part.get(name) is not None]
            differs = len(values) == 2 and values[0] != values[1]
            if values and (differs or values[0] != []):
                yield name, values if differs else values[:1]

    def key_changes(self) -> list[KeyChange] | None:
        values = [json_or_text(trial.output) if trial and trial.output else "" for trial in self.shown]
        if (
            self.mode != "diff"
            or any(isinstance(value, str) for value in values)
            or (self.limit and self.is_clipped)
        ):
            return None
        return key_diff(*values)

    def outputs(self) -> list[Markup]:
        texts = [(trial.output or "")[: self.limit] if trial else "" for trial in self.shown]
        if self.mode == "diff":
            return diffed(*texts)
        return [(html_text.raw if self.mode == "raw" else html_text.rendered)(text) for text in texts]

    def tool_rows(self) -> list[tuple[ToolCall | None, ToolCall | None]]:
        before, after = (trial.tool_calls or [] if trial else [] for trial in self.shown)
        return line_up(before, after)

    def check_rows(self) -> list[CheckRow]:
        every = [check for side in SIDES for trial in self.trials[side] for check in trial.checks or ()]
        broken = {name for side in SIDES for name in self.pair.of(side, "broken") or ()}
        hard = broken | {check["name"] for check in every if check.get("hard")}
        deciding = {check["name"] for check in every if check.get("result")}
        rows = [
            CheckRow(
                name,
                name in hard,
                name in (self.pair.row["regressed_checks"] or ()),
                [
                    _cell(trial, name, name in hard, name in deciding) if trial else None
                    for trial in self.shown
                ],
                [
                    _repeats(self.trials[side], name, name in hard) if name in deciding else ""
                    for side in SIDES
                ],
            )
            for name in dict.fromkeys(check["name"] for check in every)
        ]
        return sorted(rows, key=lambda row: (row.name not in broken, not row.regressed))


def diffed(before: str, after: str) -> list[Markup]:
    left, right = word_diff(before, after)
    return [html_text.raw(html_text.marked(left, "del")), html_text.raw(html_text.marked(right, "ins"))]


def _cell(trial: StoredTrial, name: str, hard: bool, decides: bool) -> CheckCell:
    check: CheckResult | None = next((check for check in trial.checks or () if check["name"] == name), None)
    if check is None:
        return CheckCell("incomplete" if decides else None, None, "Not run.")
    result = check.get("result") or ("incomplete" if decides else None)
    visibly_broken = hard and result == "fail" and trial.output_state == "present"
    if trial.problem in (None, "check undecided", "ungraded") or visibly_broken:
        return CheckCell(result, check.get("score"), check.get("reason"), check.get("judge"))
    return CheckCell("incomplete" if decides else None, None, f"Not counted: {trial.problem}.")


def _repeats(trials: list[StoredTrial], name: str, hard: bool) -> str:
    passes = sum(_cell(trial, name, hard, True).result == "pass" for trial in trials)
    return f"{passes} of {len(trials)} pass" if len(trials) > 1 else ""


def most_telling(trials: Mapping[Side, list[StoredTrial]], pair: Pair) -> dict[Side, int]:
    """The trials to show first: one that breaks a hard check, else the candidate's worst and the baseline's best."""
    broken = set(pair.of("candidate", "broken") or ())

    def badness(trial: StoredTrial) -> tuple[bool, int]:
        breaks = any(
            check["name"] in broken and check.get("result") == "fail" for check in trial.checks or ()
        )
        return breaks, ("pass", "incomplete", "fail").index(trial.result)

    def pick(side: Side, choose: Any) -> int:
        return int(
            choose(range(len(trials[side])), key=lambda index: badness(trials[side][index]), default=0)
        )

    return {
        "baseline": pick("baseline", max if pair.group == "fixed" else min),
        "candidate": pick("candidate", max),
    }


def masked(trial: StoredTrial, mask: Masker) -> StoredTrial:
    def calls(given: list[ToolCall] | None) -> list[ToolCall]:
        return [{"name": call["name"], "arguments": mask(call["arguments"])} for call in given or ()]

    return replace(
        trial,
        **{name: mask(getattr(trial, name)) for name in ("description", *_DEFINITION, "output", "error")},
        declared={name: mask(part) for name, part in (trial.declared or {}).items()},
        tool_calls=calls(trial.tool_calls),
        messages=[
            m | {"content": mask(m.get("content", "")), "tool_calls": calls(m.get("tool_calls"))}
            for m in trial.messages or ()
        ],
        checks=[check | {"reason": mask(check.get("reason"))} for check in trial.checks or ()],
    )
