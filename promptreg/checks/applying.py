"""Applies a case's checks to one attempt."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from promptreg.checks.check import Ask, Attempt, Check, Outcome, undecided
from promptreg.errors import PromptregError
from promptreg.model.trial import CheckResult
from promptreg.providers.exchange import storable
from promptreg.providers.user_code import described


async def apply_checks(
    checks: Mapping[str, Check], attempt: Attempt, ask_for: Callable[[str], Ask] | None = None
) -> list[CheckResult]:
    """`ask_for` gives the named check its way to call a model."""
    results = []
    has_output = bool(attempt.tool_calls or attempt.output.strip() or attempt.turns)
    for name, check in checks.items():
        if not has_output or (check.calls_a_model and not attempt.is_whole):
            outcome = undecided("There is no whole output to check.")
        else:
            seen = (
                replace(attempt, ask=ask_for(name + check.loaded))
                if check.calls_a_model and ask_for
                else attempt
            )
            outcome = await _evaluated(check, seen)
            if not attempt.is_whole and not outcome.stands:
                outcome = undecided("The output is not whole.")
        results.append(_recorded(name, check, outcome))
    return results


async def _evaluated(check: Check, attempt: Attempt) -> Outcome:
    try:
        outcome = check.evaluate(attempt)
        return outcome if isinstance(outcome, Outcome) else await outcome
    except PromptregError:
        raise
    except TimeoutError:
        return undecided("The pattern took too long on this output. Simplify it.")
    except Exception as error:  # such as a schema's reference that leads nowhere; the paid output is kept
        return undecided(f"The check could not be applied: {described(error)}")


def _recorded(name: str, check: Check, outcome: Outcome) -> CheckResult:
    result: CheckResult = {
        "name": name,
        "result": outcome.result if check.decides else None,
        "hard": check.hard,
    }
    if outcome.reason:
        result["reason"] = storable(outcome.reason)
    if outcome.score is not None:
        result["score"] = outcome.score
    if outcome.judge:
        result["judge"] = outcome.judge
    if outcome.judgement:
        result["judgement"] = outcome.judgement
    return result
