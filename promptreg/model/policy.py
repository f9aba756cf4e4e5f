"""The rules that a release must meet, declared before the results are known."""

from datetime import date
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from promptreg.errors import PromptregError
from promptreg.model.digests import digest
from promptreg.model.record import Record

Rate = Annotated[float, Field(ge=0, le=1, strict=True)]
Amount = Annotated[float, Field(ge=0, strict=True)]
Number = Annotated[float, Field(strict=True)]

_PULL_REQUEST = ["smoke", "compatibility"]
DEFAULT_STAGES: dict[str, list[str] | None] = {
    "pr": _PULL_REQUEST,
    "merge": [*_PULL_REQUEST, "golden"],
    "canary": None,
}


class ScoreRule(Record):
    """Limits on one score. A drop is a move in the worse direction."""

    lower_is_better: bool = False
    min: Number | None = Field(default=None, description="A floor on the mean.")
    max: Number | None = Field(default=None, description="A ceiling on the mean.")
    min_per_case: Number | None = None
    max_per_case: Number | None = None
    max_drop: Amount | None = Field(default=None, description="The largest drop of the mean.")
    max_drop_per_case: Amount | None = None
    scale: tuple[Number, Number] | None = Field(
        default=None, description="The lowest and the highest possible score."
    )
    margin: Amount | None = Field(
        default=None, description="A drop that the interval must rule out. It needs a scale."
    )

    @model_validator(mode="after")
    def _scale_is_sound(self) -> Self:
        if self.scale and self.scale[0] >= self.scale[1]:
            raise ValueError("a scale is [lowest, highest]")
        if self.margin is not None and not self.scale:
            raise ValueError("a margin can be shown only on a declared scale, such as scale: [1, 5]")
        return self

    @property
    def has_limit(self) -> bool:
        return bool(self.model_dump(exclude_none=True).keys() - {"lower_is_better", "scale"})


class KnownFailure(Record):
    """Exempts one failure, as long as the baseline shares it."""

    case: str
    check: str
    reason: Annotated[str, Field(min_length=1)]
    expires: date


class JudgeRule(Record):
    """How well a judge must agree with people before its results count."""

    min_agreement: Rate
    min_labels: int = Field(ge=1)


class Rules(Record):
    hard_checks: list[str] = Field(
        default=[], description="Checks for which one failure in one trial blocks."
    )
    hard_sets: list[str] = Field(default=[], description="Sets in which every check is hard.")
    min_pass_rate: Rate | None = None
    min_pass_rate_by_set: dict[str, Rate] = Field(default={})
    max_drop: Rate | None = Field(
        default=None, description="The largest observed drop of the pass rate. 0.02 is 2 points."
    )
    margin: Annotated[float, Field(gt=0, le=1, strict=True)] | None = Field(
        default=None, description="A drop of the pass rate that the interval must rule out."
    )
    no_regressions: bool = Field(
        default=False, description="Any regressed case blocks. For deterministic suites."
    )
    scores: dict[str, ScoreRule] = Field(default={})
    known_failures: list[KnownFailure] = Field(default=[])
    max_cost: Amount | None = Field(default=None, description="Of the candidate's whole run.")
    max_cost_growth: Amount | None = Field(
        default=None, description="Of the mean cost of a trial. 0.2 is 20% more."
    )
    max_p95_latency_ms: Amount | None = None
    max_latency_growth: Amount | None = Field(default=None, description="Of the 95th percentile.")
    max_incomplete: int = Field(
        default=0, ge=0, strict=True, description="Incomplete cases tolerated, never for a hard check."
    )
    require_review: bool | str = Field(
        default=False, description="A decided blind review: true, or the rubric's name."
    )
    judges: JudgeRule | None = None


class Stage(Rules):
    """Its rules replace the policy's rules of the same name, except that lists and maps are added to."""

    sets: list[str] | None = None


def _refined(general: ScoreRule | None, own: ScoreRule) -> ScoreRule:
    """A stage that tightens one limit keeps the score's direction and its other limits."""
    return general.model_copy(update=own.model_dump(exclude_unset=True)) if general else own


class Policy(Rules):
    stages: dict[str, Stage] = Field(default={})

    @property
    def digest(self) -> str:
        return digest(self.to_json())

    def to_json(self) -> dict[str, Any]:
        # A stage can set a rule back to its default, so what it spells out is kept.
        stages = {
            name: stage.model_dump(mode="json", exclude_unset=True) for name, stage in self.stages.items()
        }
        return self.model_dump(mode="json", exclude_defaults=True) | ({"stages": stages} if stages else {})

    def at(self, stage: str | None) -> Stage:
        """The sets and the rules in force at a stage."""
        rules: dict[str, Any] = {name: getattr(self, name) for name in Rules.model_fields}
        if stage is None:
            return Stage(**rules)
        if stage not in self.stage_names:
            raise PromptregError(
                f'There is no stage "{stage}". The stages are: {", ".join(self.stage_names)}.'
            )
        rules["sets"] = DEFAULT_STAGES.get(stage)
        own = self.stages.get(stage, Stage())
        for name in own.model_fields_set:
            value = getattr(own, name)
            if name == "scores":
                value = {score: _refined(self.scores.get(score), rule) for score, rule in value.items()}
            if name != "sets" and isinstance(value, list | dict):
                value = rules[name] + value if isinstance(value, list) else rules[name] | value
            rules[name] = value
        return Stage(**rules)

    def hard_at_any_stage(self) -> Stage:
        every = [self, *self.stages.values()]
        return Stage(
            hard_checks=sorted({name for rules in every for name in rules.hard_checks}),
            hard_sets=sorted({name for rules in every for name in rules.hard_sets}),
            known_failures=[known for rules in every for known in rules.known_failures],
        )

    @property
    def stage_names(self) -> list[str]:
        return list(DEFAULT_STAGES | self.stages)
