"""The questions that a rater answers, whether a person or a judge model."""

from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from promptreg.model.digests import digest
from promptreg.model.record import Record

Name = Annotated[str, Field(min_length=1, max_length=100)]


class Criterion(Record):
    name: Name
    type: Literal["preference", "pass_fail", "scale"]
    question: Annotated[str, Field(min_length=1)]
    points: dict[int, str] = Field(
        default={}, description="For a scale: what each point means. Higher is better."
    )

    @model_validator(mode="after")
    def _points_fit_the_type(self) -> Self:
        if self.type != "scale" and self.points:
            raise ValueError("only a scale has points")
        if self.type == "scale" and (
            len(self.points) < 2 or not all(0 <= point <= 9 for point in self.points)
        ):
            raise ValueError(
                "a scale needs two or more points from 0 to 9, one for each key, with what each means"
            )
        return self

    @property
    def per_output(self) -> bool:
        return self.type != "preference"


class Rubric(Record):
    name: Name
    version: int = Field(default=1, ge=1)
    description: str = ""
    criteria: list[Criterion] = Field(min_length=1, max_length=20)
    decides: Name = Field(description="The criterion whose answers reach the gate.")

    @model_validator(mode="after")
    def _names_are_sound(self) -> Self:
        names = [criterion.name for criterion in self.criteria]
        if len({name.casefold() for name in names}) < len(names):
            raise ValueError("two criteria have the same name")
        if self.decides not in names:
            raise ValueError(f'"decides" must name one of the criteria: {", ".join(names)}')
        return self

    @cached_property
    def revision(self) -> str:
        return digest(self.model_dump(mode="json"))

    @property
    def title(self) -> str:
        return f"{self.name} v{self.version}"

    @property
    def deciding(self) -> Criterion:
        return next(criterion for criterion in self.criteria if criterion.name == self.decides)
