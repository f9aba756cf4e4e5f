"""Decides what a run will do: which cases, which sides, and what is already stored."""

import platform
import random
import sys
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import Field

from promptreg.errors import PromptregError
from promptreg.model.conditions import Conditions, Selection
from promptreg.model.digests import digest
from promptreg.model.policy import Stage
from promptreg.model.record import Record
from promptreg.model.run import Run
from promptreg.model.suite import Case
from promptreg.phrases import listed
from promptreg.providers.agent_process import Surroundings
from promptreg.runner.git import Ref, checkout_state
from promptreg.runner.locking import changes_since, held_lock
from promptreg.runner.sides import Side
from promptreg.runner.spending import Stopped
from promptreg.runner.stored import is_run_of
from promptreg.runner.suite_file import SuiteFile


class RunOptions(Record):
    stage: str | None = None
    sets: list[str] = Field(default=[])
    tags: list[str] = Field(default=[])
    priority: int | None = None
    variants: list[str] = Field(default=[])
    baseline_ref: str | None = None
    pilot: int | None = Field(default=None, ge=1)
    max_cost: float | None = Field(default=None, ge=0)
    concurrency: int | None = Field(default=None, ge=1, le=1000)
    resume: bool = False
    retry_incomplete: bool = False
    confirm: bool = True
    gate: bool = True
    recorded_at: datetime | None = None


@dataclass
class Plan:
    suite: SuiteFile
    options: RunOptions
    rules: Stage
    selected: list[Case]
    cases: list[Case]  # a sample of the selected ones, in a pilot
    baseline: Side | None  # None where no variant is that of the reused run
    candidates: list[Side]
    reused: Run | None
    conditions: Conditions
    commits: dict[Side, str | None] = field(default_factory=dict)
    edited_since_ref: list[str] = field(default_factory=list)  # variants that the baseline is not the past of

    @property
    def sides(self) -> list[Side]:
        """Those that are run."""
        return [self.baseline, *self.candidates] if self.baseline and not self.reused else self.candidates

    @property
    def concurrency(self) -> int:
        return self.options.concurrency or self.suite.spec.concurrency

    def digest(self, *more: Any) -> str:
        """Of all that decides a call's reply. A journal serves only the plan that wrote it."""
        sides = [[side.name, side.variant.model_dump()] for side in self.sides]
        cases = [[case.case_id, case.definition()] for case in self.cases]
        return digest(
            [
                self.suite.spec.name,
                sides,
                cases,
                self.reused and self.reused.revision,
                bool(self.options.pilot),
                *more,
            ]
        )


def plan_run(suite: SuiteFile, options: RunOptions, reused: Run | None, scratch: Path) -> Plan:
    """`scratch` holds the checkout of a ref's Python agent for as long as the run lasts."""
    if reused and options.baseline_ref:
        raise PromptregError("Give --baseline or --baseline-ref, not both.")
    if options.pilot and options.retry_incomplete:
        raise PromptregError("Give --pilot or --retry-incomplete, not both.")
    if not suite.checks:
        raise suite.error_at(("cases",), "a run needs at least one case.")
    rules, lock = suite.policy.at(options.stage), held_lock(suite)
    selection, selected = _select(suite, options, rules)
    sides = [suite.side(name) for name in dict.fromkeys(options.variants or suite.spec.variants)]
    if not sides:
        raise suite.error_at(("variants",), "a run needs at least one variant.")
    commit, uncommitted = checkout_state(suite.folder)
    commits: dict[Side, str | None] = dict.fromkeys(sides, commit)
    conditions = Conditions(
        selection=selection,
        cases_run=min(options.pilot or len(selected), len(selected)),
        cases_in_suite=len(suite.cases),
        left_out=Counter((case.set or "").lower() for case in suite.cases if not selection.holds(case)),
        environment=_environment(),
        uncommitted_changes=uncommitted,
        reviewed_by=lock.reviewed_by if lock else None,
        data=lock.data if lock else None,
    )
    baseline: Side | None = sides[0]
    candidates, edited = sides[1:], []
    if options.baseline_ref:
        ref = Ref(options.baseline_ref, suite.folder)
        then = SuiteFile(suite.path, ref.open)
        baseline = _side_at(ref, then, sides[0].name, scratch)
        commits[baseline] = ref.commit
        # The first variant is itself a candidate once it has been edited in place.
        candidates = candidates if candidates and sides[0].variant == baseline.variant else sides
        edited = [
            side.name
            for side in sides[1:]
            if side.name in then.spec.variants and then.side(side.name).variant != side.variant
        ]
        update = {"baseline_ref": ref.name, "changes_since_ref": changes_since(ref, then, suite)}
        conditions = conditions.model_copy(update=update)
    elif reused:
        baseline = next((side for side in sides if is_run_of(reused, side.variant)), None)
        candidates = [side for side in sides if side is not baseline] or sides
    elif not candidates and options.gate and not options.pilot:
        raise PromptregError(
            f'"{sides[0].name}" is the only variant, so there is nothing to compare it with. Add another, or '
            "give --baseline-ref or --baseline; --no-gate only stores the run."
        )
    chosen = (
        set(random.Random(0).sample(range(len(selected)), conditions.cases_run)) if options.pilot else None
    )
    cases = [case for index, case in enumerate(selected) if chosen is None or index in chosen]
    for side in filter(None, [baseline, *candidates]):
        suite.try_requests(side, selected)
    return Plan(
        suite, options, rules, selected, cases, baseline, candidates, reused, conditions, commits, edited
    )


def _select(suite: SuiteFile, options: RunOptions, rules: Stage) -> tuple[Selection, list[Case]]:
    for kind, asked, known in (
        (
            "set",
            [name.lower() for name in options.sets],
            {case.set.lower() for case in suite.cases if case.set},
        ),
        ("tag", options.tags, {tag for case in suite.cases for tag in case.tags or ()}),
    ):
        if unknown := [name for name in asked if name not in known]:
            raise PromptregError(
                f'No case has the {kind} "{unknown[0]}". The {kind}s are: {", ".join(sorted(known)) or "none"}.'
            )
    if not any(map(Selection(sets=rules.sets).holds, suite.cases)):
        raise Stopped(
            f"The stage {options.stage} selects no cases: its sets are {listed(rules.sets or ['none'])}."
        )
    sets = options.sets or rules.sets
    if options.sets and rules.sets is not None:
        sets = [name for name in options.sets if name.lower() in map(str.lower, rules.sets)]
    selection = Selection(stage=options.stage, sets=sets, tags=options.tags, priority=options.priority)
    if not (selected := [case for case in suite.cases if selection.holds(case)]):
        raise PromptregError(
            f"None of the suite's {len(suite.cases):,} cases fits the selection: {selection.in_words()}."
        )
    return selection, selected


def _side_at(ref: Ref, then: SuiteFile, name: str, scratch: Path) -> Side:
    """The variant of this name at the ref, or else its first."""
    side = then.side(name if name in then.spec.variants else next(iter(then.spec.variants), name))
    side = replace(side, name=f"{side.name}-at-{ref.name.replace('/', '-')}")
    if not side.provider.function:
        return side
    ref.export(scratch)
    surroundings = Surroundings(
        ref.exported(Path.cwd(), scratch),
        tuple(str(ref.exported(Path(entry), scratch)) for entry in sys.path),
    )
    surroundings.working_folder.mkdir(parents=True, exist_ok=True)
    return replace(side, folder=ref.exported(side.folder, scratch), surroundings=surroundings)


def _environment() -> dict[str, str]:
    return {
        "promptreg": version("promptreg"),
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
    }
