"""The demo: some weeks of a synthetic refund agent, made by running its example suite."""

from datetime import timedelta
from typing import Any

from promptreg.api import Project
from promptreg.gate.verdicts import record_verdict, verdicts_on
from promptreg.importers.documents import Document
from promptreg.importers.source import Source
from promptreg.locations import APP_FOLDER
from promptreg.model.run import Run
from promptreg.model.suite import Setup
from promptreg.runner.planning import RunOptions
from promptreg.runner.suite_file import SuiteFile
from promptreg.running import run_suite
from promptreg.store.catalog import Catalog
from promptreg.store.ledger import now

FOLDER = APP_FOLDER / "data" / "demo"
_AUTHOR = "demo script"


def load_demo(project: Project) -> tuple[Run, Run]:
    """The newest baseline and candidate. The agent is deterministic, so loading again adds nothing."""
    suite = SuiteFile(FOLDER / "suite.yaml")
    catalog = Catalog(project.workspace)
    names = [f"{suite.spec.name}/{name}" for name in suite.spec.variants]
    baseline, candidate = (catalog.find(name) for name in names)
    # The candidate's re-runs are the last thing stored.
    if baseline and candidate and catalog.find(f"{names[-1]}-reruns"):
        return baseline, candidate
    kept = None
    for step in Document(Source(FOLDER / "history.yaml")).data:
        kept = _replay(project, step, kept)
    baseline, candidate = run_suite(project.workspace, suite, RunOptions()).runs
    return baseline, candidate


def _replay(project: Project, step: dict[str, Any], kept: tuple[Run, Setup] | None) -> tuple[Run, Setup]:
    """Runs one earlier variant, and returns the one that stands after it."""
    setup = Setup(system_file=f"prompts/{step['prompt']}.md", model=step["model"])
    against = kept if "verdict" in step else None
    variants = ({against[0].name: against[1]} if against else {}) | {step["name"]: setup}
    suite = SuiteFile(FOLDER / "suite.yaml")
    suite.spec = suite.spec.model_copy(update={"variants": variants, "cases": step["cases"]})
    choice, reason = step.get("verdict", (None, ""))
    options = RunOptions(
        gate=bool(against), confirm=choice == "keep", recorded_at=now() - timedelta(days=step["days_ago"])
    )
    ran = run_suite(project.workspace, suite, options, reused=against[0] if against else None)
    for gate in ran.gates:
        if not verdicts_on(gate):
            record_verdict(gate, choice, by=_AUTHOR, reason=reason)
    return against if against and choice == "reject" else (ran.runs[-1], setup)
