"""A promptfoo result's checks, rebuilt from its assertions because `success` hides too much."""

import re
from collections.abc import Iterator
from typing import Any

from promptreg.importers.reading import number_repeats
from promptreg.model.trial import CheckResult

Json = dict[str, Any]
# Their score is a measure. Other assertions' scores only repeat the result as 1 or 0.
_MEASURES = (
    *("llm-rubric", "g-eval", "factuality", "model-graded", "answer-relevance", "context-", "similar"),
    *("classifier", "rouge", "bleu", "gleu", "meteor", "perplexity", "pi"),
)


_WHOLE_TEST = "whole test"
_STACK_FRAME = re.compile(r"\n\s+at .*")
# promptfoo records these as failures, though the assertion decided nothing.
CRASHED = ("Custom function threw error", "Python code execution failed", "Ruby code execution failed")


def without_stack(message: str) -> str:
    """A stack trace holds the paths of somebody's machine."""
    return _STACK_FRAME.sub("", message)


def rating_of(cell: Json) -> tuple[str, str | None] | None:
    """A person's thumb, with the latest comment."""
    grading = cell.get("gradingResult") or {}
    for component in reversed(grading.get("componentResults") or ()):
        if component and _type(component) == "human":
            return "pass" if component["pass"] else "fail", grading.get("comment") or component.get(
                "comment"
            ) or None
    return None


def definitions_of(cell: Json) -> list[Json]:
    """The test's assertions, less the judge's connection, which is no part of the case."""
    assertions = (cell.get("testCase") or {}).get("assert") or []
    return [_without_provider(assertion) for assertion in assertions]


def _without_provider(assertion: Json) -> Json:
    kept = {key: value for key, value in assertion.items() if key not in ("provider", "config")}
    if isinstance(kept.get("assert"), list):
        kept["assert"] = [_without_provider(inner) for inner in kept["assert"]]
    return kept


def _components(grading: Json) -> Iterator[Json]:
    """The members of an assertion set follow it in the list, and only the set's own result counts."""
    components = grading.get("componentResults")
    if components is None:
        components = [grading] if grading.get("assertion") else []
    members = 0
    for component in components:
        if members:
            members -= 1
        elif component:
            members = len(component.get("componentResults") or ())
            if _type(component) != "human":
                yield component


def _type(component: Json) -> str:
    unnamed = "assert-set" if component.get("componentResults") else "assertion"
    return str((component.get("assertion") or {}).get("type") or unnamed)


def checks_of(cell: Json) -> list[CheckResult]:
    test = cell.get("testCase") or {}
    grading = cell.get("gradingResult") or {}
    components = list(_components(grading))
    graded: list[tuple[Json, Json | None]] = []
    for assertion in test.get("assert") or []:
        index = next((i for i, c in enumerate(components) if _type(c) == assertion.get("type")), None)
        graded.append((assertion, None if index is None else components.pop(index)))
    graded += [({"type": _type(c)} | (c.get("assertion") or {}), c) for c in components]
    checks = [_check(assertion, component, test) for assertion, component in graded]
    if checks and test.get("threshold") is not None:
        checks = _by_threshold(checks, graded, test["threshold"])
    elif not checks and not grading.get("componentResults"):
        # The oldest files keep only the result of all the assertions together.
        if grading.get("pass") is False:
            checks = [{"name": "assertion", "result": "fail", "reason": grading.get("reason")}]
        elif grading.get("pass") and grading.get("reason") == "All assertions passed" and not test:
            checks = [{"name": "assertion", "result": "pass"}]
    return number_repeats(checks)


def fails_as_a_whole(cell: Json, checks: list[CheckResult]) -> bool:
    """A test's own scoring function can fail it although each of its assertions passed."""
    results = {check.get("result") for check in checks} - {None}
    return (
        (cell.get("gradingResult") or {}).get("pass") is False and results == {"pass"} and not rating_of(cell)
    )


def whole_test_check(cell: Json, checks: list[CheckResult]) -> CheckResult:
    if fails_as_a_whole(cell, checks):
        return {"name": _WHOLE_TEST, "result": "fail", "reason": cell["gradingResult"].get("reason")}
    results = {check.get("result") for check in checks}
    return {
        "name": _WHOLE_TEST,
        "result": "fail" if "fail" in results else "incomplete" if "incomplete" in results else "pass",
    }


def _check(assertion: Json, component: Json | None, test: Json) -> CheckResult:
    kind = str(assertion.get("type"))
    name = str(assertion.get("metric") or kind)
    if component is None:
        return {"name": name, "result": "incomplete", "reason": "The assertion was not run."}
    reason = without_stack(component.get("reason") or "")
    check: CheckResult = {"name": name, "reason": None if reason == "Assertion passed" else reason}
    parts = [component, *(component.get("componentResults") or ())]
    if not component.get("pass") and (
        reason.startswith(CRASHED) or any((part.get("metadata") or {}).get("graderError") for part in parts)
    ):
        check["result"] = "incomplete"
        return check
    check["result"] = "pass" if component.get("pass") else "fail"
    is_measure = kind.removeprefix("not-").startswith(_MEASURES)
    if is_measure or "metric" in assertion or component.get("score") not in (0, 1):
        check["score"] = component.get("score")
    if is_measure and (judge := assertion.get("provider") or (test.get("options") or {}).get("provider")):
        check["judge"] = str(judge.get("id") or "") or None if isinstance(judge, dict) else str(judge)
    return check


def _by_threshold(
    checks: list[CheckResult], graded: list[tuple[Json, Json | None]], threshold: float
) -> list[CheckResult]:
    """A test with a threshold passes on its weighted score, so its assertions are scores and not checks."""
    if any(check["result"] == "incomplete" for check in checks):
        return [{"name": "threshold", "result": "incomplete", "reason": "An assertion could not decide."}]
    weighted = [
        (assertion.get("weight", 1), (component or {}).get("score") or 0) for assertion, component in graded
    ]
    score = sum(weight * score for weight, score in weighted) / (sum(weight for weight, _ in weighted) or 1)
    parts: list[CheckResult] = [
        {"name": f"{check['name']} score", "score": part, "reason": check.get("reason")}
        for check, (_, part) in zip(checks, weighted, strict=True)
    ]
    reason = f"The weighted score is {score:.3g}, and the threshold {threshold}."
    return [
        {
            "name": "threshold",
            "result": "pass" if score >= threshold else "fail",
            "score": score,
            "reason": reason,
        },
        *parts,
    ]
