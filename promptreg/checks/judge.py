"""A judge model scores one output on one criterion of a rubric."""

from pathlib import Path
from typing import ClassVar

from pydantic import Field

from promptreg.checks.check import Attempt, Check, Outcome, undecided
from promptreg.errors import PromptregError
from promptreg.importers.transcripts import as_text
from promptreg.judging.judge import Judge
from promptreg.model.digests import canonical_json
from promptreg.model.judge import SERVED_AS, Judgement, JudgeSpec, question_name
from promptreg.model.review import CANNOT_JUDGE
from promptreg.model.rubric import Criterion, Rubric
from promptreg.model.trial import SYSTEM_ROLES
from promptreg.review.blinding import BlindItem, BlindOutput
from promptreg.review.labelling import Question
from promptreg.review.rubric_library import rubric_among, shipped_rubrics


class JudgeCheck(Check, JudgeSpec):
    """A judge model passes the output, or gives it at least this score."""

    calls_a_model: ClassVar[bool] = True

    rubric: str = Field(description="A shipped rubric's name, or a file from the suite's folder.")
    criterion: str | None = Field(default=None, description="Default: the one that decides the rubric.")
    min_score: float | None = Field(default=None, description="For a scale: the lowest point that passes.")
    score_only: bool = Field(default=False, description="For a scale: record the score, and decide nothing.")
    _judge: Judge

    @property
    def judge(self) -> Judge:
        return self._judge

    @property
    def decides(self) -> bool:
        return not self.score_only

    @property
    def loaded(self) -> str:
        return self._judge.rubric.revision

    def prepare(self, folder: Path) -> None:
        rubric = rubric_among(shipped_rubrics(), self.rubric, folder)
        criterion = self._criterion_of(rubric)
        self._require_a_threshold_that_fits(criterion)
        self._judge = Judge(self, rubric, [Question(criterion=criterion, letter="A")])

    def _criterion_of(self, rubric: Rubric) -> Criterion:
        fitting = {criterion.name: criterion for criterion in rubric.criteria if criterion.per_output}
        if (name := self.criterion or rubric.decides) not in fitting:
            raise PromptregError(
                f'"{name}" is no question of {rubric.title} about one output. '
                + (f"Set criterion to one of: {', '.join(fitting)}." if fitting else "Choose another rubric.")
            )
        return fitting[name]

    def _require_a_threshold_that_fits(self, criterion: Criterion) -> None:
        name, points = criterion.name, criterion.points
        if not points and (self.score_only or self.min_score is not None):
            raise PromptregError(f'"{name}" is pass or fail, so it takes neither min_score nor score_only.')
        if points and self.score_only == (self.min_score is not None):
            raise PromptregError(f'"{name}" is a scale, so give the check either min_score or score_only.')
        if self.min_score is not None and not min(points) < self.min_score <= max(points):
            raise PromptregError(
                f'min_score should be above {min(points)} and at most {max(points)}, the ends of "{name}".'
            )

    async def evaluate(self, attempt: Attempt) -> Outcome:
        assert attempt.ask
        judge, under_test = self._judge, (attempt.asked_model, attempt.model)
        judge.refuse_own_work(under_test)
        request = judge.request(_as_item(attempt))
        reply = await attempt.ask(self.provider, lambda provider: provider.complete(request))
        judge.refuse_own_work(under_test, reply.model)
        judgement = judge.read(reply)
        # Nothing served a failed call, and naming that would make it look like a second judge.
        named = None if reply.error else self._name(judgement)
        return self._outcome(judgement)._replace(judge=named, judgement=judgement.model_dump_json())

    def _name(self, judgement: Judgement) -> str:
        """Scores are compared only between runs in which this is the same."""
        settings = "".join(
            f" {name}={canonical_json(value)}" for name, value in sorted(judgement.settings.items())
        )
        question = question_name(self._judge.rubric, self._judge.questions[0].criterion)
        served = judgement.served_model
        return f"{self.model}{settings} by {question}" + (
            f"{SERVED_AS}{served}" if served not in (None, self.model) else ""
        )

    def _outcome(self, judgement: Judgement) -> Outcome:
        if judgement.problem:
            return undecided(judgement.problem)
        (answer,), reason = judgement.answers.values(), judgement.reason
        if answer == CANNOT_JUDGE:
            return undecided(f"The judge could not decide. {reason or ''}".strip())
        if isinstance(answer, str):
            return Outcome("pass" if answer == "pass" else "fail", reason)
        if self.min_score is None:
            return Outcome(None, reason, float(answer))
        return Outcome("pass" if answer >= self.min_score else "fail", reason, float(answer))


def _as_item(attempt: Attempt) -> BlindItem:
    case = attempt.case
    parts = case.definition()
    earlier = [turn for turn in case.conversation if turn["role"] not in SYSTEM_ROLES]
    output = BlindOutput(
        attempt.output, list(attempt.tool_calls), [*earlier, *attempt.turns] if attempt.turns else []
    )
    given = parts.get("input") or (as_text(case.variables) if case.variables else None)
    return BlindItem(given, case.expected, case.context, parts.get("declared", {}).get("documents"), [output])
