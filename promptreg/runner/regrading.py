"""Applies a suite's checks to stored outputs. Only the suite's own checks run: nothing in the run does."""

from promptreg.errors import PromptregError
from promptreg.model.run import Run
from promptreg.model.suite import Case
from promptreg.runner.case_files import case_from
from promptreg.runner.scheduling import Progress, each
from promptreg.runner.stored import attempt_of, differing_parts
from promptreg.runner.trials import Finished, TrialMaker

_SEEN_BY_CHECKS = ("variables", "documents", "tenant", "role")


async def regrade(maker: TrialMaker, run: Run, trials: list[Finished], progress: Progress) -> None:
    """Replaces each trial's checks. A case that the suite lacks gets the checks that are for every case."""
    suite = maker.suite
    cases = {case.case_id: case for case in suite.cases}
    stored = trials[: run.manifest.summary.trials.total]  # any others stand for cases that it lacks
    if not any("output" in one.trial or "tool_calls" in one.trial for one in stored):
        raise PromptregError(f'The run "{run.name}" records no outputs, so there is nothing to check.')
    has_own_checks = any(suite.checks.get(one.trial["case_id"]) for one in stored)
    if not suite.shared_checks and not has_own_checks and run.listing.role != "confirmation":
        raise PromptregError(
            f'{suite.path} has no check for any case of "{run.name}". Compare their case ids.'
        )
    for one in trials:
        case = cases.get(one.trial["case_id"])
        if case and case.input and "input" in one.trial and "input" in differing_parts(one.trial, case):
            raise PromptregError(
                f'Case "{case.case_id}" has another input in {suite.path} than in the run "{run.name}", so its '
                "checks do not apply to that output. Run the case again."
            )

    async def grade(one: Finished) -> None:
        trial, id_ = one.trial, one.trial["case_id"]
        given = {
            name: value
            for name, value in trial.get("declared", {}).items()
            if name not in ("checks", "expect")
        }
        if id_ in cases:
            own = cases[id_].blank_trial(trial["trial"])
            given |= own.pop("declared", {})
            trial.update(own)
        elif suite.spec.checks:
            given["checks"] = suite.spec.checks
        trial["declared"] = given
        attempt = attempt_of(one, _as_case(one), run.manifest.variant)
        checks, key = suite.checks.get(id_, suite.shared_checks), f"{id_}\n{trial['trial']}"
        trial["checks"] = await maker.check(key, checks, attempt, one.judge_replies)
        if one.met_a_passing_fault:
            one.judge_replies.clear()
            trial["checks"] = await maker.check(key, checks, attempt, one.judge_replies, again=True)

    await each(trials, grade, suite.spec.concurrency, lambda done, total: progress("Grading", done, total))


def _as_case(one: Finished) -> Case:
    trial, declared = one.trial, one.trial["declared"]
    fields = {name: trial.get(name) for name in ("input", "expected", "context", "set", "tags")}
    fields |= {name: declared[name] for name in _SEEN_BY_CHECKS if name in declared}

    def blame(location: tuple[str | int, ...], cause: str) -> PromptregError:
        where = ".".join(map(str, location))
        return PromptregError(
            f'Case "{trial["case_id"]}" of the run, {where}: {cause} Give that part in the suite\'s case.'
        )

    return case_from(fields | {"case_id": "stored"}, blame).model_copy(update={"case_id": trial["case_id"]})
