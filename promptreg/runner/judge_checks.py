"""Finds, before anything is spent, what would stop a suite's judges."""

from collections.abc import Collection

from promptreg.checks.judge import JudgeCheck
from promptreg.checks.similarity import Similarity
from promptreg.review.rubric_library import save_rubric
from promptreg.runner.calling import Caller
from promptreg.runner.suite_file import SuiteFile
from promptreg.store.workspace import Workspace


def ready_judges(
    workspace: Workspace, suite: SuiteFile, caller: Caller, under_test: Collection[str | None]
) -> None:
    """Their rubrics are saved, so that people can be asked the same questions."""
    groups = {id(checks): checks for checks in (suite.shared_checks, *suite.checks.values())}
    for check in {id(check): check for checks in groups.values() for check in checks.values()}.values():
        if isinstance(check, JudgeCheck | Similarity):
            caller.provider(check.provider, suite.folder)  # it raises for a missing key
        if isinstance(check, JudgeCheck):
            check.judge.refuse_own_work(under_test)
            save_rubric(workspace, check.judge.rubric)
