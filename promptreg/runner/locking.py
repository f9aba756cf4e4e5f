"""The lock: a suite's cases and policy, frozen in a file for git."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from promptreg.errors import FileError, PromptregError
from promptreg.importers.source import Source
from promptreg.model.conditions import Lock, LockChanges, LockedCase
from promptreg.model.digests import digest
from promptreg.model.run import Variant
from promptreg.model.validation import validated
from promptreg.phrases import listed
from promptreg.runner.git import Ref
from promptreg.runner.storing import write_run
from promptreg.runner.suite_file import SuiteFile


def lock_path(suite: SuiteFile) -> Path:
    return suite.path.with_suffix(".lock.json")


def _frozen(suite: SuiteFile) -> dict[str, LockedCase]:
    cases = sorted(suite.cases, key=lambda case: case.case_id)
    return {
        c.case_id: LockedCase(definition=digest(c.definition()), set=c.set, priority=c.priority)
        for c in cases
    }


def make_lock(suite: SuiteFile, reviewed_by: str, data: str) -> Lock:
    if not suite.checks:
        raise suite.error_at(("cases",), "there are no cases to lock.")
    # The store alone says what a dataset revision is, so it is asked, with a run that is thrown away.
    with TemporaryDirectory() as folder:
        blanks = (case.blank_trial(1) for case in suite.cases)
        revision = write_run(Path(folder) / "run", suite.spec.name, Variant(), blanks).dataset_revision
    fields = {
        "suite": suite.spec.name,
        "dataset_revision": revision,
        "reviewed_by": reviewed_by.strip(),
        "data": data,
    }
    return validated(Lock, fields | {"policy": suite.policy.to_json(), "cases": _frozen(suite)}, "The lock")


def lock_text(lock: Lock) -> str:
    """A case a line, so that a diff shows which changed."""

    def spelt(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False)

    head = "".join(
        f"  {spelt(key)}: {spelt(value)},\n" for key, value in lock.model_dump(exclude={"cases"}).items()
    )
    cases = ",\n".join(
        f"    {spelt(id_)}: {spelt(case.model_dump(exclude_none=True))}" for id_, case in lock.cases.items()
    )
    return f'{{\n{head}  "cases": {{\n{cases}\n  }}\n}}\n'


def _read(source: Source) -> Lock:
    if not isinstance(source.document, dict):
        raise FileError(source.name, 'is not a lock. Make it again with "promptreg lock".')
    return validated(Lock, source.document, source.name)


def _changes(cases: dict[str, LockedCase], policy: dict[str, Any], suite: SuiteFile) -> LockChanges:
    today, rules = _frozen(suite), suite.policy.to_json()
    return LockChanges(
        added=sorted(today.keys() - cases.keys()),
        removed=sorted(cases.keys() - today.keys()),
        edited=[id_ for id_, case in today.items() if cases.get(id_, case) != case],
        policy=sorted(name for name in rules.keys() | policy.keys() if rules.get(name) != policy.get(name)),
    )


def held_lock(suite: SuiteFile) -> Lock | None:
    """The suite's lock, if it has one. It raises where the suite no longer matches it."""
    path = lock_path(suite)
    if not path.exists():
        return None
    lock = _read(Source(path))
    changes = _changes(lock.cases, lock.policy, suite)
    titles = {"added": "Added", "removed": "Removed", "edited": "Edited", "policy": "Changed in the policy"}
    if named := [
        f"{title}: {listed(ids, 20)}." for part, title in titles.items() if (ids := getattr(changes, part))
    ]:
        raise PromptregError(
            f"{suite.path} no longer matches {path.name}. {' '.join(named)} If that is meant, have the set "
            'reviewed and run "promptreg lock" again.'
        )
    return lock


def changes_since(ref: Ref, then: SuiteFile, suite: SuiteFile) -> LockChanges:
    """Against the ref's lock, or where it has none, against its cases and policy themselves."""
    if source := ref.find(lock_path(suite)):
        lock = _read(source)
        return _changes(lock.cases, lock.policy, suite)
    return _changes(_frozen(then), then.policy.to_json(), suite)
