"""Grades a stored run by a suite's checks. Its policy and what its re-runs showed pass to the new run."""

from contextlib import aclosing
from dataclasses import replace

from promptreg.gate.policies import declare, declared_policy, note_suites_policy, stage_run_at, suites_policy
from promptreg.gate.reruns import confirmation_event, confirmations_on, held_over
from promptreg.model.conditions import Selection
from promptreg.model.digests import digest
from promptreg.model.policy import Stage
from promptreg.model.run import Manifest, Run
from promptreg.model.triage import Confirmation
from promptreg.phrases import listed, plural
from promptreg.runner.calling import Caller
from promptreg.runner.conditions import conditions_of
from promptreg.runner.journal import Journal
from promptreg.runner.judge_checks import ready_judges
from promptreg.runner.locking import held_lock
from promptreg.runner.regrading import regrade
from promptreg.runner.scheduling import Progress, to_the_end
from promptreg.runner.stored import stored_trials
from promptreg.runner.storing import NewRun, store_runs
from promptreg.runner.suite_file import SuiteFile
from promptreg.runner.trials import Finished, TrialMaker
from promptreg.running import Ran, quietly
from promptreg.store.catalog import Catalog
from promptreg.store.workspace import Workspace


def grade_run(
    workspace: Workspace,
    run: Run,
    suite: SuiteFile,
    *,
    name: str | None = None,
    resume: bool = False,
    max_cost: float | None = None,
    progress: Progress = quietly,
) -> Ran:
    """Stores a new run, which names this one as its parent."""
    held_lock(suite)
    conditions, ran = conditions_of(workspace, run.revision), Ran()
    confirmations = [(baseline, one) for _, baseline, one in confirmations_on(workspace, run)]
    fresh = {revision for _, one in confirmations for revision in one.runs[-1:]}
    reruns = {r.revision: r for r in Catalog(workspace).runs(revisions=fresh) if not r.manifest.purged}
    parents = [run, *reruns.values()]
    trials = {parent.revision: list(stored_trials(workspace, parent)) for parent in parents}
    absent = _absent_trials(
        run, trials[run.revision], suite, conditions.selection if conditions else Selection()
    )
    trials[run.revision] += absent
    plan_digest = digest([run.revision, suite.spec.checks, [case.definition() for case in suite.cases]])
    caller = Caller(Journal(workspace, plan_digest, resume=resume), max_cost)

    async def grade() -> None:
        async with aclosing(caller):
            ready_judges(workspace, suite, caller, [run.manifest.variant.model, *run.manifest.served_models])
            for parent in parents:
                await regrade(TrialMaker(suite, caller), parent, trials[parent.revision], progress)

    to_the_end(grade())
    for graded in trials.values():
        ran.count(graded)
    children = [_child(parent, trials[parent.revision]) for parent in parents]
    children[0] = replace(
        children[0],
        name=(name or "").strip() or children[0].name,
        conditions=conditions and conditions.model_copy(update={"judge_cost": ran.judge.known}),
    )
    inherited = declared_policy(workspace, run)
    policy = inherited.policy if inherited else suite.spec.policy
    rules = policy.at(stage_run_at(workspace, run, policy)) if policy else Stage()

    def hand_over(manifests: list[Manifest]) -> None:
        if policy:
            # Absent cases give the child other outputs than its parent's, so it is declared for both.
            is_late = inherited.after_results if inherited else True
            declare(workspace, [run.manifest, manifests[0]], policy, after_results=is_late)
            latest = suite.spec.policy or suites_policy(workspace, run) or policy
            note_suites_policy(workspace, manifests[0].revision, latest)
        child_of = dict(zip(trials, (manifest.revision for manifest in manifests), strict=True))
        if (child := manifests[0].revision) != run.revision:
            workspace.ledger.append(
                confirmation_event(baseline, child, _regraded(one, trials, child_of, rules))
                for baseline, one in confirmations
            )

    ran.runs = store_runs(workspace, children, hand_over)[:1]
    caller.journal.discard()
    if ids := list(dict.fromkeys(one.trial["case_id"] for one in absent)):
        ran.notes.append(
            f"The run lacks {plural(len(ids), 'case')} of the suite, kept as incomplete: {listed(ids)}."
        )
    return ran


def _absent_trials(
    run: Run, trials: list[Finished], suite: SuiteFile, selection: Selection
) -> list[Finished]:
    """For each case that the suite plans and the run lacks."""
    present = {one.trial["case_id"] for one in trials}
    planned = [case for case in suite.cases if selection.holds(case) and run.listing.role == "run"]
    return [
        Finished(case.blank_trial(1) | {"output": None, "error": "The run lacks this case."}, is_whole=False)
        for case in planned
        if case.case_id not in present
    ]


def _child(parent: Run, trials: list[Finished]) -> NewRun:
    return NewRun(
        parent.suite,
        f"{parent.name.removesuffix('-graded')}-graded",
        parent.manifest.variant,
        [one.trial for one in trials],
        role=parent.listing.role,
        parent=parent.revision,
        commit=parent.listing.commit,
    )


def _regraded(
    confirmation: Confirmation, trials: dict[str, list[Finished]], child_of: dict[str, str], rules: Stage
) -> Confirmation:
    """Where the re-runs' trials are gone, what they broke stays broken."""
    runs, reruns = confirmation.runs[-1:], confirmation.reruns
    if runs and runs[0] in trials:
        broken = [(one.trial["case_id"], name) for one in trials[runs[0]] for name in one.broken(rules)]
        runs = [child_of[runs[0]]]
        reruns = [
            rerun.model_copy(update={"broken": sorted({name for case, name in broken if case == rerun.case})})
            for rerun in reruns
        ]
    return held_over(confirmation.model_copy(update={"runs": runs, "reruns": reruns}), stays_confirmed=True)
