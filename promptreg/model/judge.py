"""A judge model as people declare it, and the record of one of its judgements."""

from typing import Any, Self

from pydantic import Field, model_validator

from promptreg.model.digests import short
from promptreg.model.record import Record
from promptreg.model.rubric import Criterion, Rubric
from promptreg.model.suite import Name, ProviderSpec, Setup

SIMILARITY = "similarity by "  # starts the `judge` of a similarity check
SERVED_AS = ", served as "  # in a check's `judge`, comes before the model that answered


class JudgeSpec(Record):
    provider: ProviderSpec
    model: Name
    settings: dict[str, Any] = Field(default={}, description="Sent as they are, such as temperature.")
    structured_output: bool = Field(default=False, description="Have the server enforce the reply's schema.")
    allow_self_judging: bool = Field(default=False, description="Allow the judge to be the model under test.")

    @model_validator(mode="after")
    def _settings_are_sound(self) -> Self:
        Setup(settings=self.settings)
        return self


class Judgement(Record):
    """One call to a judge. It has answers or a problem, never both."""

    asked_model: str
    served_model: str | None
    settings: dict[str, Any]
    configuration: str  # a digest of the asked model, the settings and promptreg's instructions
    rubric_revision: str
    reply: str | None  # as it came
    cost: float | None  # US dollars
    cost_basis: str | None
    answers: dict[str, str | int] = Field(default={})  # by the question's title
    reason: str | None = None
    problem: str | None = None


def question_name(rubric: Rubric, criterion: Criterion) -> str:
    """How a check's `judge` names what was asked, so that people can be asked the same."""
    return f"{rubric.title} ({short(rubric.revision)}, {criterion.name})"
