"""Everything that the rules look at. What several of them need is worked out once, here."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from fractions import Fraction
from functools import cached_property
from typing import Literal

from promptreg.compare.browsing import find_pair, trials_of
from promptreg.compare.comparison import Comparison, Side
from promptreg.gate.reruns import confirmations_of
from promptreg.gate.triage import triage_of
from promptreg.model.policy import KnownFailure, Stage
from promptreg.model.review import Review
from promptreg.model.run import Estimate, Run
from promptreg.model.triage import Rerun, Triage
from promptreg.review.board import boards_of
from promptreg.review.check_calibration import CheckJudges, JudgedCheck
from promptreg.review.items import Subject
from promptreg.review.reviews import list_reviews
from promptreg.review.status import ReviewStatus
from promptreg.stats.intervals import paired_difference
from promptreg.store.catalog import Catalog
from promptreg.store.database import as_texts
from promptreg.store.ledger import now
from promptreg.store.trials import trials_of_case

RegressionState = Literal["confirmed", "open", "noise", "accepted"]
_GRAVEST_FIRST: tuple[RegressionState, ...] = ("confirmed", "open", "noise", "accepted")


class Evidence:
    def __init__(
        self, comparison: Comparison, rules: Stage, stage: str | None = None, triage: Sequence[Triage] = ()
    ) -> None:
        self.comparison, self.rules, self.stage = comparison, rules, stage
        self.subject = Subject(comparison.workspace, comparison.baseline, comparison.candidate)
        self.triage = triage_of(comparison, triage)
        self.triage_in_file = len(triage)
        self.confirmations = confirmations_of(comparison)
        self.today: date = now().date()

    @cached_property
    def reviews(self) -> list[ReviewStatus]:
        return [ReviewStatus(board) for board in boards_of(self.subject)]

    @cached_property
    def check_judges(self) -> list[JudgedCheck]:
        """The calibration of each of the candidate's checks that a model graded."""
        return CheckJudges(self.comparison.workspace).of(self.comparison.candidate)

    @cached_property
    def calibration_words(self) -> dict[str, str]:
        return CheckJudges(self.comparison.workspace).of_both(*self.subject.runs)

    @property
    def review_subject(self) -> Subject:
        """A run that is on both sides is graded alone."""
        is_alone = self.comparison.baseline.revision == self.comparison.candidate.revision
        return replace(self.subject, baseline=None) if is_alone else self.subject

    @property
    def judge_names(self) -> list[str]:
        """Of the judges that have judged these pairs."""
        return sorted({judge.name for status in self.reviews for judge in status.judges})

    @cached_property
    def every_review(self) -> list[Review]:
        return list_reviews(self.subject.workspace, self.subject.key)

    @cached_property
    def reruns(self) -> dict[str, Rerun]:
        """The first re-runs to settle a case stand, so that trying again cannot turn "confirmed" into "noise"."""
        reruns: dict[str, Rerun] = {}
        for rerun in (rerun for confirmation in self.confirmations.values() for rerun in confirmation.reruns):
            first = reruns.setdefault(rerun.case, rerun)
            standing = rerun if first.outcome == "open" else first
            reruns[rerun.case] = standing.model_copy(
                update={"broken": sorted({*first.broken, *rerun.broken})}
            )
        return reruns

    @cached_property
    def regressions(self) -> dict[RegressionState, list[str]]:
        states: dict[RegressionState, list[str]] = {state: [] for state in _GRAVEST_FIRST}
        if not self.triage and not self.reruns:
            return states | {"open": self.comparison.case_ids("\"group\" = 'regressed'")}
        for case_id, checks in self.comparison.db.rows(
            f"""SELECT case_id, regressed_checks FROM {self.comparison.pairs} WHERE "group" = 'regressed' ORDER BY 1"""
        ):
            state = min((self._state(case_id, check) for check in checks or [None]), key=_GRAVEST_FIRST.index)
            states[state].append(case_id)
        return states

    def _state(self, case_id: str, check: str | None) -> RegressionState:
        triaged, rerun = self.triage.get((case_id, check)), self.reruns.get(case_id)
        said = {triaged and triaged.triage.finding, rerun and rerun.outcome}
        if said & {"accepted", "wrong-test"}:
            return "accepted"
        if "confirmed" in said:
            return "confirmed"
        return "noise" if "noise" in said and not (rerun and rerun.broken) else "open"

    @cached_property
    def rerun_runs(self) -> dict[Side, list[Run]]:
        """Those that hold each side's fresh trials, and are still in the workspace."""
        if not self.confirmations:
            return {"baseline": [], "candidate": []}
        catalog, pairs = Catalog(self.comparison.workspace), [one.runs for one in self.confirmations.values()]
        return {
            "baseline": catalog.runs(revisions={revision for both in pairs for revision in both[:-1]}),
            "candidate": catalog.runs(revisions={revision for both in pairs for revision in both[-1:]}),
        }

    @cached_property
    def set_aside(self) -> list[str]:
        """Cases that a person took out of the drop tests, as an accepted change or a wrong test."""
        named = {
            case
            for (case, _), entry in self.triage.items()
            if entry.triage.finding in ("accepted", "wrong-test")
        }
        others = """"group" <> 'regressed' AND case_id IN (SELECT unnest(texts($ids)))"""
        return self.regressions["accepted"] + (
            self.comparison.case_ids(others, ids=as_texts(named)) if named else []
        )

    @cached_property
    def differences(self) -> Counter[Fraction]:
        return self.comparison.differences(without=self.set_aside)

    @cached_property
    def difference(self) -> Estimate | None:
        return paired_difference(self.differences)

    @property
    def margin_is_shown(self) -> bool:
        low = self.difference.low if self.difference else None
        return self.rules.margin is not None and low is not None and low > -self.rules.margin

    @cached_property
    def exemptions(self) -> dict[tuple[str, str], KnownFailure]:
        """The known failures that apply: unexpired, and shared by the baseline."""
        current = [known for known in self.rules.known_failures if known.expires >= self.today]
        if not current:
            return {}
        shared = self.comparison.db.rows(
            f"""SELECT case_id, unnest(list_intersect(b_failed, c_failed)) FROM {self.comparison.all_pairs}
                WHERE "group" <> 'edited' AND case_id IN (SELECT unnest(texts($ids)))""",
            ids=as_texts(known.case for known in current),
        )
        return {(known.case, known.check): known for known in current if (known.case, known.check) in shared}

    @cached_property
    def excused(self) -> list[str]:
        """Cases in which every failed check is an exempt one."""
        rows = (
            self.comparison.db.rows(
                f"SELECT case_id, c_failed FROM {self.comparison.pairs} WHERE case_id IN (SELECT unnest(texts($ids)))",
                ids=as_texts(case for case, _ in self.exemptions),
            )
            if self.exemptions
            else []
        )
        return [
            case_id
            for case_id, failed in rows
            if all((case_id, check) in self.exemptions for check in failed)
        ]

    @cached_property
    def broken(self) -> dict[str, list[str]]:
        """The comparison's broken hard checks, with those of the re-runs, and less the known failures."""
        found = {(case_id, check) for check, cases in self.comparison.broken.items() for case_id in cases}
        found |= {(rerun.case, check) for rerun in self.reruns.values() for check in rerun.broken}
        # These rules may make more checks hard than those under which the re-runs were made.
        for run in self.rerun_runs["candidate"] if self.rules.hard_checks or self.rules.hard_sets else ():
            alone = Comparison(self.comparison.workspace, run, run, self.comparison.scope)
            found |= {(case_id, check) for check, cases in alone.broken.items() for case_id in cases}
        broken: dict[str, list[str]] = {}
        for case_id, check in sorted(found - self.exemptions.keys()):
            broken.setdefault(check, []).append(case_id)
        return broken

    def triage_on(self, case_id: str) -> list[Triage]:
        return [entry.triage for (case, _), entry in self.triage.items() if case == case_id]

    @cached_property
    def first_violations(self) -> dict[str, str]:
        """What each broken hard check saw, in the first of its cases."""
        seen = {}
        for check, cases in self.broken.items():
            pair = find_pair(self.comparison, cases[0])
            trials = trials_of(self.comparison, pair)["candidate"] if pair else []
            prefix = ""
            if cases[0] not in self.comparison.broken.get(check, ()):
                workspace, prefix = self.comparison.workspace, "In a re-run: "
                trials = [
                    trial
                    for run in self.rerun_runs["candidate"]
                    for trial in trials_of_case(
                        workspace, run.revision, cases[0], (0, run.manifest.summary.trials.total)
                    )
                ]
            results = (result for trial in trials for result in trial.checks or ())
            failures = (r.get("reason") for r in results if r["name"] == check and r.get("result") == "fail")
            if reason := next(failures, None):
                seen[check] = prefix + reason
        return seen

    def event_ids(self) -> list[str]:
        """Of all that people and re-runs have added to the two runs."""
        labels = (
            event.id for status in self.reviews for events in status.board.events.values() for event in events
        )
        reviews = (review.id for review in self.every_review)
        return sorted({*labels, *reviews, *self.confirmations, *(entry.id for entry in self.triage.values())})
