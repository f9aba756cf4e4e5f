"""What --retry-incomplete keeps from the last runs, and what it does again."""

from dataclasses import replace

from promptreg.errors import PromptregError
from promptreg.model.run import Run
from promptreg.phrases import listed
from promptreg.runner.planning import Plan
from promptreg.runner.scheduling import Job
from promptreg.runner.sides import Side
from promptreg.runner.stored import attempt_of, differing_parts, is_run_of, stored_trials
from promptreg.runner.trials import Finished, TrialMaker
from promptreg.store.catalog import Catalog
from promptreg.store.workspace import Workspace

Kept = dict[tuple[Side, str, int], Finished]


def last_runs(workspace: Workspace, plan: Plan) -> dict[Side, Run]:
    runs = [run for run in Catalog(workspace).runs(plan.suite.spec.name) if run.listing.role == "run"]
    found = {}
    for side in plan.sides:
        run = next((run for run in runs if run.name == side.name and is_run_of(run, side.variant)), None)
        if run is None:
            raise PromptregError(
                f'No stored run has "{side.name}" as it is now, so there is nothing to retry.'
            )
        found[side] = run
    return found


def kept_trials(workspace: Workspace, plan: Plan, parents: dict[Side, Run]) -> Kept:
    """All but those that errored. A failure stays, as do a reply that was cut off and a broken hard check."""
    cases, kept = {case.case_id: case for case in plan.cases}, {}
    planned = {(case.case_id, n + 1) for case in plan.cases for n in range(plan.suite.repeats_of(case))}
    for side, run in parents.items():
        stored = {(one.trial["case_id"], one.trial["trial"]): one for one in stored_trials(workspace, run)}
        differing = {id_ for id_, _ in planned ^ stored.keys()} or {
            id_ for (id_, _), one in stored.items() if differing_parts(one.trial, cases[id_])
        }
        if differing:
            raise PromptregError(
                f'The last run of "{side.name}" differs from today\'s selection in: {listed(sorted(differing))}. '
                "Select the same cases as then, or run without --retry-incomplete."
            )
        for (case_id, number), one in stored.items():
            if "error" not in one.trial or one.broken(plan.rules):
                kept[side, case_id, number] = one
    return kept


async def with_judges_retried(maker: TrialMaker, job: Job, kept: Finished) -> Finished:
    """Asks again only where a check that calls a model was left without a result."""
    results = {result["name"]: result for result in kept.trial.get("checks", ())}
    checks = {
        name: check
        for name, check in maker.suite.checks[job.case.case_id].items()
        if check.calls_a_model and results.get(name, {"result": None}).get("result") == "incomplete"
    }
    if not checks or not kept.is_whole:
        return kept
    again = replace(kept, trial=kept.trial.copy(), judge_replies=[])
    key, attempt = (
        f"\n{job.side.name}\n{job.case.case_id}\n{job.number}",
        attempt_of(kept, job.case, job.side.variant),
    )
    results |= {
        result["name"]: result for result in await maker.check(key, checks, attempt, again.judge_replies)
    }
    again.trial["checks"] = list(results.values())
    return again
