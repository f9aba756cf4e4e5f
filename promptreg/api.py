"""The Python interface. The commands and the pages go through it too."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from promptreg.compare.comparison import Comparison
from promptreg.errors import PromptregError
from promptreg.gate import verdicts
from promptreg.gate.gate import Gate, evaluate
from promptreg.gate.policies import declare, policy_for, read_policy, scope_of
from promptreg.gate.triage import read_triage_file
from promptreg.importers.source import Source
from promptreg.model.policy import Policy
from promptreg.model.run import Manifest, Run
from promptreg.model.validation import validated
from promptreg.model.verdict import Choice, Verdict
from promptreg.phrases import listed
from promptreg.store.catalog import Catalog
from promptreg.store.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

    from promptreg.importers.importing import Imported
    from promptreg.runner.pair_judging import JudgedPairs
    from promptreg.running import Ran

RunLike = Run | str | Path
PolicyLike = Policy | Mapping[str, Any] | str | Path
_BASELINE = "@baseline"


def as_policy(policy: PolicyLike | None) -> Policy | None:
    if isinstance(policy, str | Path):
        return read_policy(Source(policy))
    return policy if isinstance(policy, Policy | None) else validated(Policy, policy, "The policy")


class Project:
    """A workspace: `path`, else the folder that PROMPTREG_WORKSPACE names, else ./.promptreg.

    Wherever a run is asked for, give a Run, a name, SUITE/NAME, the start of a revision, @baseline, or a
    file that holds one run.
    """

    def __init__(self, path: str | Path | None = None) -> None:
        self.workspace = Workspace(path)

    def import_runs(
        self,
        *files: str | Path | Source,
        name: str | None = None,
        suite: str | None = None,
        mapping: Sequence[str] = (),
        policy: PolicyLike | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
        **options: Any,
    ) -> "Imported":
        """Stores the files' runs, all or none. `mapping` holds FIELD=COLUMN texts, as --map does."""
        from promptreg.custody.bundles import import_bundles, is_bundle
        from promptreg.importers.files import find_sources
        from promptreg.importers.importing import ImportOptions, import_sources
        from promptreg.importers.layout import parse_mapping

        declared = as_policy(policy)
        sources, left_out = find_sources(files, encoding, sheet)
        if any(map(is_bundle, sources)):
            return import_bundles(
                self.workspace, sources, is_described=bool(name or suite or mapping or policy)
            )
        chosen = ImportOptions(name=name, suite=suite, mapping=parse_mapping(mapping), **options)
        imported = import_sources(
            self.workspace, sources, chosen, self._declaring(declared), self._save_ratings
        )
        imported.notes += left_out
        return imported

    def _save_ratings(self, imported: "Imported") -> None:
        from promptreg.review.imported_ratings import save_ratings

        save_ratings(self.workspace, imported)

    def _declaring(self, policy: Policy | None) -> Callable[[list[Manifest]], None]:
        return lambda manifests: declare(self.workspace, manifests, policy) if policy else None

    def run(self, reference: RunLike, *, suite: str | None = None, policy: Policy | None = None) -> Run:
        """`suite` is the one meant by a bare @baseline. `policy` is declared for a file that is imported here."""
        if isinstance(reference, Run):
            return reference
        catalog, text = Catalog(self.workspace), str(reference)
        if text == _BASELINE or text.endswith(f"/{_BASELINE}"):
            return self._baseline(text.removesuffix(_BASELINE).removesuffix("/") or suite, catalog)
        if isinstance(reference, str) and (run := catalog.find(reference)):
            return run
        if isinstance(reference, Path) or _is_file(text):
            return self._run_in_file(Source(text), catalog, policy)
        return catalog.get(text)

    def _baseline(self, suite: str | None, catalog: Catalog) -> Run:
        suites = [suite] if suite else catalog.suites()
        if len(suites) != 1:
            raise PromptregError(
                f"Say which suite's baseline is meant, as SUITE/{_BASELINE}. The suites are: {listed(suites) or 'none'}."
            )
        if run := verdicts.suite_baseline(self.workspace, suites[0]):
            return run
        raise PromptregError(f'The suite "{suites[0]}" has no baseline yet. A verdict of keep gives it one.')

    def _run_in_file(self, source: Source, catalog: Catalog, policy: Policy | None) -> Run:
        from promptreg.importers.importing import ImportOptions, import_sources

        def only_one(manifests: list[Manifest]) -> None:
            if len(manifests) > 1:
                raise PromptregError(
                    f'{source.name} holds {len(manifests)} runs. Import it with "promptreg import", and name the runs.'
                )
            self._declaring(policy)(manifests)

        # A file that was imported before keeps the suite and the column mapping that it was given then.
        known = [id_ for id_, listing in catalog.listings.items() if listing.source_digest == source.digest]
        if len({catalog.listings[id_].revision for id_ in known}) == 1:
            same_name = [id_ for id_ in known if catalog.listings[id_].source_file == source.path.name]
            if same_name:
                return catalog.run(same_name[0])
        return import_sources(self.workspace, [source], ImportOptions(), only_one, self._save_ratings).runs[0]

    def pair(self, baseline: RunLike, candidate: RunLike, policy: Policy | None = None) -> tuple[Run, Run]:
        if str(baseline) == _BASELINE:
            after = self.run(candidate, policy=policy)
            return self.run(baseline, suite=after.suite), after
        before = self.run(baseline)
        return before, self.run(candidate, suite=before.suite, policy=policy)

    def compare(self, baseline: RunLike, candidate: RunLike, *, stage: str | None = None) -> Comparison:
        """Under the candidate's declared policy, which can make more checks hard."""
        before, after = self.pair(baseline, candidate)
        rules = policy_for(self.workspace, after).policy.at(stage)
        return Comparison(self.workspace, before, after, scope_of(rules))

    def gate(
        self,
        baseline: RunLike,
        candidate: RunLike,
        *,
        policy: PolicyLike | None = None,
        stage: str | None = None,
        triage: str | Path | None = None,
    ) -> Gate:
        """`triage` is a file written by "promptreg triage export"."""
        given = as_policy(policy)
        from_file = read_triage_file(Source(triage)) if triage else []
        return evaluate(
            self.workspace,
            *self.pair(baseline, candidate, given),
            policy=given,
            stage=stage,
            triage=from_file,
        )

    def run_suite(
        self,
        suite: str | Path,
        *,
        baseline: RunLike | None = None,
        triage: str | Path | None = None,
        **options: Any,
    ) -> "Ran":
        """Runs, confirms and gates. `baseline` is a stored run to reuse; the options are those of "promptreg run"."""
        from promptreg.runner.planning import RunOptions
        from promptreg.runner.suite_file import SuiteFile
        from promptreg.running import run_suite

        read = SuiteFile(suite)
        callbacks = {name: options.pop(name) for name in ("progress", "announce") if name in options}
        return run_suite(
            self.workspace,
            read,
            validated(RunOptions, options, "The options"),
            reused=self.run(baseline, suite=read.spec.name) if baseline else None,
            triage=read_triage_file(Source(triage)) if triage else [],
            **callbacks,
        )

    def grade(self, run: RunLike, suite: str | Path, **options: Any) -> "Ran":
        """Applies the suite's checks to the run's outputs, and stores the result as a new run."""
        from promptreg.grading_again import grade_run
        from promptreg.runner.suite_file import SuiteFile

        read = SuiteFile(suite)
        return grade_run(self.workspace, self.run(run, suite=read.spec.name), read, **options)

    def judge(
        self,
        baseline: RunLike,
        candidate: RunLike,
        judge: Mapping[str, Any],
        *,
        rubric: str | None = None,
        progress: Callable[[str, int, int | None], None] = lambda *_: None,
        **options: Any,
    ) -> "JudgedPairs":
        """`judge` holds provider, model and settings. Options: name, sample, labelled, concurrency, max_cost."""
        from promptreg.model.judge import JudgeSpec
        from promptreg.review.board import rubric_for
        from promptreg.review.items import Subject
        from promptreg.runner.pair_judging import JudgingOptions, judge_pairs

        spec, chosen = validated(JudgeSpec, judge, "The judge"), JudgingOptions(**options)
        subject = Subject(self.workspace, *self.pair(baseline, candidate))
        return judge_pairs(subject, rubric_for(subject, rubric), spec, chosen, progress)

    def assert_no_regression(self, baseline: RunLike, candidate: RunLike, **options: Any) -> Gate:
        """For pytest: raises AssertionError with every reason unless the gate passes. It takes `gate`'s options."""
        __tracebackhide__ = True
        gate = self.gate(baseline, candidate, **options)
        if gate.reasons:
            reasons = "".join(f"\n  {reason.status}: {reason.message}" for reason in gate.reasons)
            raise AssertionError(f"The gate says {gate.status}.{reasons}")
        return gate

    def verdict(
        self,
        baseline: RunLike,
        candidate: RunLike,
        choice: Choice,
        *,
        by: str,
        reason: str,
        override: bool = False,
        **options: Any,
    ) -> Verdict:
        """It takes `gate`'s options too."""
        return verdicts.record_verdict(
            self.gate(baseline, candidate, **options), choice, by=by, reason=reason, override=override
        )

    def history(self, suite: str, *, everything: bool = False) -> list[Run]:
        """The suite's runs, oldest first, without pilots and rejected candidates unless `everything`."""
        catalog = Catalog(self.workspace)
        if suite not in catalog.suites():
            raise PromptregError(
                f'There is no suite "{suite}". The suites are: {listed(catalog.suites(), 20) or "none"}.'
            )
        latest = verdicts.latest_by_candidate(self.workspace)
        rejected = {revision for revision, verdict in latest.items() if verdict.record.choice == "reject"}
        return [
            run
            for run in reversed(catalog.runs(suite))
            if run.listing.role != "confirmation"
            and (everything or (run.listing.role == "run" and run.revision not in rejected))
        ]

    def sql(self, query: str) -> "pd.DataFrame":
        """One SELECT over the views runs, results, labels and verdicts."""
        from promptreg.reports.views import query_views

        return query_views(self.workspace, query).to_pandas()

    def runs(self) -> "pd.DataFrame":
        """A row for each run, newest first."""
        return self.sql("FROM runs")

    def results(self, run: RunLike) -> "pd.DataFrame":
        """The run's register, unmasked: a row for each case, trial and check."""
        from promptreg.reports.register import register_sql

        return self.workspace.db.frame(register_sql(self.workspace, [self.run(run)]))


def _is_file(text: str) -> bool:
    try:
        return Path(text).is_file()
    except OSError:
        return False
