"""Chains a suite's run, its confirmation and the gate."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from promptreg.compare.comparison import Side as SideName
from promptreg.gate.gate import Gate, evaluate
from promptreg.gate.policies import declare, declared_policy, note_suites_policy
from promptreg.gate.reruns import confirmation_event, confirmations_on
from promptreg.gate.rules.conditions import not_its_own_past
from promptreg.model.digests import digest
from promptreg.model.run import Manifest, Run
from promptreg.model.triage import Confirmation, Triage
from promptreg.providers.registry import provider_class
from promptreg.runner.calling import Caller
from promptreg.runner.confirmation import Retrial
from promptreg.runner.journal import Journal
from promptreg.runner.judge_checks import ready_judges
from promptreg.runner.planning import Plan, RunOptions, plan_run
from promptreg.runner.retrying import kept_trials, last_runs, with_judges_retried
from promptreg.runner.scheduling import Progress, each, interleaved, make_trials, to_the_end
from promptreg.runner.sides import Side
from promptreg.runner.spending import Spent, Stopped
from promptreg.runner.stored import stored_trials
from promptreg.runner.storing import NewRun, store_runs
from promptreg.runner.suite_file import SuiteFile
from promptreg.runner.trials import Finished, TrialMaker
from promptreg.store.workspace import Workspace


@dataclass
class Ran:
    runs: list[Run] = field(default_factory=list)  # the baseline first
    gates: list[Gate] = field(default_factory=list)  # one for each candidate; none for a pilot
    notes: list[str] = field(default_factory=list)
    model: Spent = field(default_factory=Spent)
    judge: Spent = field(default_factory=Spent)
    projection: dict[str, Any] | None = None  # of a pilot

    def count(self, trials: Iterable[Finished]) -> None:
        for one in trials:
            for spent, replies in ((self.model, one.replies), (self.judge, one.judge_replies)):
                for reply in replies:
                    spent.add(reply)


def quietly(what: str, done: int, total: int | None) -> None:
    return None


def run_suite(
    workspace: Workspace,
    suite: SuiteFile,
    options: RunOptions,
    *,
    reused: Run | None = None,
    triage: Sequence[Triage] = (),
    progress: Progress = quietly,
    announce: Callable[[str], None] = lambda text: None,
) -> Ran:
    """`announce` is told, before anything is spent, what a person might stop the run for."""
    with TemporaryDirectory() as scratch:
        plan = plan_run(suite, options, reused, Path(scratch))
        for side in plan.candidates:
            if plan.baseline and side.variant == plan.baseline.variant:
                unless = (
                    ""
                    if provider_class(side.provider).needs_model
                    else " Its agent may still read something else that changed."
                )
                announce(
                    f'"{side.name}" is identical to "{plan.baseline.name}", so this run measures only noise.{unless}'
                )
        for name in plan.edited_since_ref:
            announce(not_its_own_past(name, options.baseline_ref))
        return to_the_end(_Running(workspace, plan, triage, progress).to_the_gate())


class _Running:
    def __init__(
        self, workspace: Workspace, plan: Plan, triage: Sequence[Triage], progress: Progress
    ) -> None:
        self.workspace, self.plan, self.triage, self.progress = workspace, plan, triage, progress
        self.parents = last_runs(workspace, plan) if plan.options.retry_incomplete else {}
        revisions = [run.revision for run in self.parents.values()]
        self.caller = Caller(
            Journal(workspace, plan.digest(revisions), resume=plan.options.resume), plan.options.max_cost
        )
        self.maker = TrialMaker(plan.suite, self.caller)
        self.ran = Ran()
        self.is_cut_short = False

    async def to_the_gate(self) -> Ran:
        plan, ran = self.plan, self.ran
        async with aclosing(self.caller):
            for side in plan.sides:
                self.maker.connect(side)  # a missing key stops the run before the first call
            ready_judges(self.workspace, plan.suite, self.caller, [side.setup.model for side in plan.sides])
            baseline = [self._reused(plan.reused)] if plan.reused and not plan.options.pilot else []
            trials = await self._trials()
            ran.runs = baseline + self._store(trials, baseline[0].revision if baseline else None)
            if plan.options.pilot:
                ran.projection = self._projection(sum(map(len, trials.values())))
            elif plan.options.gate:
                for side, run in zip(plan.candidates, ran.runs[1:], strict=True):
                    ran.gates.append(await self._confirmed_gate(side, run))
        if not self.is_cut_short:
            self.caller.journal.discard()
        return ran

    async def _trials(self) -> dict[Side, list[Finished]]:
        plan, kept = self.plan, kept_trials(self.workspace, self.plan, self.parents)
        jobs = list(interleaved(plan.sides, plan.cases, plan.suite.repeats_of))
        keys = [(job.side, job.case.case_id, job.number) for job in jobs]

        async def retry_judges(index: int) -> None:
            kept[keys[index]] = await with_judges_retried(self.maker, jobs[index], kept[keys[index]])

        await each(
            [n for n, key in enumerate(keys) if key in kept], retry_judges, plan.concurrency, lambda *_: None
        )
        to_do = [job for job, key in zip(jobs, keys, strict=True) if key not in kept]
        made = iter(await make_trials(self.maker, to_do, plan.rules, plan.concurrency, self.progress))
        trials: dict[Side, list[Finished]] = {side: [] for side in plan.sides}
        for key in keys:
            trials[key[0]].append(kept.get(key) or next(made))
        return trials

    def _reused(self, run: Run) -> Run:
        """Under a selection, the part of the stored run that was selected."""
        plan = self.plan
        if len(plan.cases) == len(plan.suite.cases):
            return run
        left_out = {case.case_id for case in plan.suite.cases} - {case.case_id for case in plan.cases}
        trials = [
            one.trial for one in stored_trials(self.workspace, run) if one.trial["case_id"] not in left_out
        ]
        if len(trials) in (0, run.manifest.summary.trials.total):
            return run
        part = NewRun(
            run.suite,
            f"{run.name}-selected",
            run.manifest.variant,
            trials,
            parent=run.revision,
            commit=run.listing.commit,
        )
        return store_runs(self.workspace, [part])[0]

    def _store(self, trials: dict[Side, list[Finished]], reused: str | None) -> list[Run]:
        plan, new = self.plan, []
        for side, finished in trials.items():
            self.ran.count(finished)
            own = {
                "prompt_digest": side.variant.prompt_digest,
                "tools_digest": digest(side.variant.tools),
                "reused_baseline": reused,
                "edited_since_ref": side.name in plan.edited_since_ref,
                "retries": _retries(finished),
                "judge_cost": _judge_cost(finished),
            }
            if side is plan.baseline and plan.options.baseline_ref:
                own |= {"changes_since_ref": None, "uncommitted_changes": False}
            new.append(
                NewRun(
                    plan.suite.spec.name,
                    f"{side.name}-pilot" if plan.options.pilot else side.name,
                    side.variant,
                    [one.trial for one in finished],
                    role="pilot" if plan.options.pilot else "run",
                    parent=self.parents[side].revision if self.parents else None,
                    commit=plan.commits[side],
                    conditions=plan.conditions.model_copy(update=own),
                )
            )

        def declare_policy(manifests: list[Manifest]) -> None:
            for side, manifest in zip(trials, manifests, strict=True):
                # A retry is held to the policy of the run that it completes.
                inherited = declared_policy(self.workspace, self.parents[side]) if self.parents else None
                if policy := inherited.policy if inherited else plan.suite.spec.policy:
                    declare(self.workspace, [manifest], policy)
                    note_suites_policy(self.workspace, manifest.revision, plan.suite.spec.policy or policy)

        return store_runs(self.workspace, new, declare_policy, plan.options.recorded_at)

    def _projection(self, trials_made: int) -> dict[str, Any]:
        plan, ran = self.plan, self.ran
        trials = len(plan.sides) * sum(map(plan.suite.repeats_of, plan.selected))
        # Trials that errored cost little or nothing, and would make the whole look cheap.
        priced = sum(run.manifest.summary.cost.trials for run in ran.runs if run.manifest.summary.cost)
        model, judge = ran.model.known, ran.judge.known if ran.judge.calls else 0.0
        return {
            "cases": len(plan.selected),
            "trials": trials,
            "pilot_trials": trials_made,
            "model_cost": model / priced * trials if model is not None and priced else None,
            "judge_cost": None if judge is None else judge / (priced or trials_made) * trials,
            "currency": "USD",
        }

    def _gate(self, candidate: Run) -> Gate:
        plan = self.plan
        policy, stage = plan.suite.spec.policy, plan.options.stage
        return evaluate(
            self.workspace, self.ran.runs[0], candidate, policy=policy, stage=stage, triage=self.triage
        )

    def _inherit_reruns(self, side: Side, candidate: Run) -> None:
        """Retrying one case must not wipe out what re-runs showed of another."""
        baseline, parent = self.ran.runs[0].revision, self.parents[side]
        renewed = {run.revision: baseline for one, run in self.parents.items() if one is self.plan.baseline}
        known = [(against, one) for _, against, one in confirmations_on(self.workspace, candidate)]
        inherited = [
            (renewed.get(against, against), one)
            for _, against, one in confirmations_on(self.workspace, parent)
        ]
        self.workspace.ledger.append(
            confirmation_event(against, candidate.revision, one)
            for against, one in inherited
            if (against, one) not in known
        )

    async def _confirmed_gate(self, side: Side, candidate: Run) -> Gate:
        if self.parents:
            self._inherit_reruns(side, candidate)
        plan, gate = self.plan, self._gate(candidate)
        if not plan.options.confirm or not (retrials := retrials_for(gate)):
            return gate
        if plan.baseline is None:
            self.ran.notes.append("No variant of the suite is the reused baseline's, so nothing was re-run.")
            return gate
        sides: dict[SideName, Side] = {"baseline": plan.baseline, "candidate": side}
        cases = {case.case_id: case for case in plan.cases}

        async def retry(retrial: Retrial) -> None:
            case = cases[retrial.case_id]
            await retrial.run(
                lambda name, round_: self.maker.make(
                    sides[name], case, plan.suite.repeats_of(case) + round_, series=f"{side.name} {name}"
                )
            )

        try:
            await each(
                retrials,
                retry,
                plan.concurrency,
                lambda done, total: self.progress("Confirming", done, total),
            )
        except Stopped as stop:
            self.ran.notes.append(f"The re-runs did not finish. {stop}")
            self.is_cut_short = True
        finally:
            self._store_retrials(gate, sides, retrials)
        return self._gate(candidate)

    def _store_retrials(self, gate: Gate, sides: dict[SideName, Side], retrials: list[Retrial]) -> None:
        if not (begun := [retrial for retrial in retrials if retrial.trials["candidate"]]):
            return
        new = []
        for name, side in sides.items():
            finished, run = (
                [one for retrial in begun for one in retrial.trials[name]],
                gate.comparison.run(name),
            )
            self.ran.count(finished)
            trials = [one.trial for one in finished]
            new.append(
                NewRun(
                    run.suite,
                    f"{run.name}-reruns",
                    side.variant,
                    trials,
                    "confirmation",
                    commit=self.plan.commits[side],
                )
            )

        def link(manifests: list[Manifest]) -> None:
            reruns = [retrial.record(self.plan.rules) for retrial in begun]
            baseline, candidate = gate.comparison.baseline, gate.comparison.candidate
            confirmation = Confirmation(
                reruns=reruns,
                runs=[manifest.revision for manifest in manifests],
                baseline_variant=baseline.manifest.variant_digest,
            )
            self.workspace.ledger.append(
                [confirmation_event(baseline.revision, candidate.revision, confirmation)]
            )

        store_runs(self.workspace, new, link, self.plan.options.recorded_at)


def retrials_for(gate: Gate) -> list[Retrial]:
    """One for each regressed case that neither a person nor earlier re-runs have closed."""
    comparison, still_open = gate.comparison, set(gate.evidence.regressions["open"])
    regressed = comparison.db.rows(
        f"""SELECT case_id, regressed_checks FROM {comparison.pairs} WHERE "group" = 'regressed' ORDER BY 1"""
    )
    return [Retrial(id_, checks or [], len(regressed)) for id_, checks in regressed if id_ in still_open]


def _retries(trials: list[Finished]) -> dict[str, dict[int, int]]:
    retries: dict[str, dict[int, int]] = {}
    for one in trials:
        if one.retries:
            retries.setdefault(one.trial["case_id"], {})[one.trial["trial"]] = one.retries
    return retries


def _judge_cost(trials: list[Finished]) -> float | None:
    spent = Spent()
    for one in trials:
        for reply in one.judge_replies:
            spent.add(reply)
    return spent.known
