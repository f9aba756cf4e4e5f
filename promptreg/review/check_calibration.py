"""A judge check's calibration: its scores beside people's blind answers on the same outputs."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from promptreg.model.judge import SIMILARITY, question_name
from promptreg.model.rubric import Criterion, Rubric
from promptreg.model.run import Run
from promptreg.review.calibration import Calibration, Compared, nearest_point
from promptreg.review.raters import Agreement, agreement_on
from promptreg.review.rubric_library import saved_rubrics
from promptreg.review.votes import LABELLED, NO_OPINION, Vote, settled, standing
from promptreg.store.database import as_texts
from promptreg.store.workspace import Workspace

Question = tuple[Rubric, Criterion]
# By case and output, whether that output was labelled alone or in a pair; then by rater.
Votes = dict[tuple[str, str], dict[Any, Vote]]
_ITS_OWN = "list_filter(checks, lambda c: c.name = $name AND c.judge = $judge)[1]"


@dataclass(frozen=True)
class JudgedCheck:
    check: str
    calibration: Calibration
    rubric: Rubric | None  # None where people cannot be asked the same question
    among_people: Agreement

    @property
    def is_similarity(self) -> bool:
        return self.calibration.name.startswith(SIMILARITY)

    def in_words(self) -> str:
        return f'The judge {self.calibration.name} on "{self.check}": {self.calibration.in_words()}.'

    def to_json(self) -> dict[str, Any]:
        return {"check": self.check} | self.calibration.to_json()


class CheckJudges:
    """Reads the rubrics and the labels once, however many runs it is asked about."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._votes: dict[str, Votes] = {}

    def of(self, run: Run) -> list[JudgedCheck]:
        """One for each judge of each check, since different judges' verdicts are never pooled."""
        found = [
            self._compared(run, check, judge) for check, all_ in run.manifest.judges.items() for judge in all_
        ]
        for judged in found:
            self._count_verdicts(run, judged)
        return found

    def in_words(self, run: Run) -> dict[str, str]:
        """By check."""
        return {
            check: "; ".join(
                dict.fromkeys(self._compared(run, check, j).calibration.in_words() for j in judges)
            )
            for check, judges in run.manifest.judges.items()
        }

    def of_both(self, baseline: Run, candidate: Run) -> dict[str, str]:
        """In words, by check. The candidate's calibration stands for the baseline's if their judge is the same."""
        words = self.in_words(candidate)
        for check, before in self.in_words(baseline).items():
            if check not in words:
                words[check] = before
            elif baseline.manifest.judges[check] != candidate.manifest.judges[check]:
                words[check] = f"different judges, the baseline's {before}, the candidate's {words[check]}"
        return words

    def at_latest(self, runs: Sequence[Run]) -> dict[str, str]:
        """In words, by check, on the last of these runs that has the check."""
        latest = {check: run for run in runs for check in run.manifest.judges}
        return {check: self.in_words(run)[check] for check, run in latest.items()}

    def _count_verdicts(self, run: Run, judged: JudgedCheck) -> None:
        tables, calibration = self._workspace.tables(run.revision), judged.calibration
        its_cases = f"case_id IN (SELECT case_id FROM {tables.trials} WHERE {_ITS_OWN} IS NOT NULL)"
        is_alone = len(run.manifest.judges[judged.check]) == 1
        for result, count in self._workspace.db.rows(
            f"SELECT result, count(*) FROM {tables.checks} WHERE name = $name AND {'true' if is_alone else its_cases} GROUP BY 1",
            name=judged.check,
            judge=calibration.name,
        ):
            if result == "incomplete":
                calibration.incomplete = count
            else:
                calibration.verdicts[result or "scored"] = count

    def _compared(self, run: Run, check: str, judge: str) -> JudgedCheck:
        calibration, units = Calibration(judge, of_pairs=False), []
        if (question := self._question_in(judge)) is None:
            return JudgedCheck(check, calibration, None, agreement_on([], ordinal=False))
        (rubric, criterion), votes = question, self._peoples_votes(*question)
        is_scale = criterion.type == "scale"
        for case_id, output, said in self._said(run, check, judge, votes):
            given = list(votes.get((case_id, output), {}).values())
            units.append({v.rater: v.value for v in given if not v.adjudicates and v.value not in NO_OPINION})
            people, value = settled(given, criterion.type), said["score" if is_scale else "result"]
            if people is not None and value not in (None, "incomplete"):
                calibration.compared.append(
                    Compared(
                        case_id, nearest_point(people), nearest_point(value), said["reason"], "candidate"
                    )
                )
        return JudgedCheck(check, calibration, rubric, agreement_on(units, ordinal=is_scale))

    def _said(self, run: Run, check: str, judge: str, votes: Votes) -> list[tuple[Any, ...]]:
        if not votes:
            return []
        return self._workspace.db.rows(
            f"""SELECT case_id, output_digest, arg_min({_ITS_OWN}, trial) FROM {self._workspace.tables(run.revision).trials}
                WHERE case_id IN (SELECT unnest(texts($ids))) AND {_ITS_OWN} IS NOT NULL GROUP BY ALL ORDER BY 1, 2""",
            name=check,
            judge=judge,
            ids=as_texts(case_id for case_id, _ in votes),
        )

    def _question_in(self, judge: str) -> Question | None:
        """Our own judge checks name their rubric's revision. Another tool's do not."""
        if not re.search(r"\([0-9a-f]{8}, ", judge):
            return None
        return next((question for name, question in self._questions.items() if name in judge), None)

    @cached_property
    def _questions(self) -> dict[str, Question]:
        rubrics = saved_rubrics(self._workspace).values()
        return {question_name(r, criterion): (r, criterion) for r in rubrics for criterion in r.criteria}

    def _peoples_votes(self, rubric: Rubric, criterion: Criterion) -> Votes:
        if (name := question_name(rubric, criterion)) not in self._votes:
            ledger = self._workspace.ledger
            subjects = [
                subject for subject in ledger.subjects(LABELLED) if subject.startswith(rubric.revision)
            ]
            votes = self._votes[name] = defaultdict(dict)
            for event in standing(ledger.events_about(LABELLED, subjects)):
                for answer in event.body.get("answers", ()):
                    vote = Vote(event.body["rater"], answer["criterion"], None, answer["value"], event)
                    if vote.is_blind_person and vote.criterion == criterion.name and "output" in answer:
                        about = event.subject.split("/", 2)[2], answer["output"]
                        votes[about][vote.rater, vote.adjudicates] = vote
        return self._votes[name]
