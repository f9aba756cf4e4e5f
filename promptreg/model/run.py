"""A run: one variant on one dataset revision, with its figures."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from promptreg.model.digests import digest, digest_text
from promptreg.model.record import Record

FORMAT_VERSION = 1
DEFAULT_SUITE = "default"


class Variant(Record):
    """What was under test. None is "not recorded", never "unchanged"."""

    prompt: str | None = None
    model: str | None = None
    settings: Any = None
    tools: Any = None
    purged_prompt: str | None = Field(default=None, exclude_if=lambda value: value is None)  # its digest

    @property
    def prompt_digest(self) -> str | None:
        return self.purged_prompt if self.prompt is None else digest_text(self.prompt)


class Counts(Record):
    total: int
    passed: int
    failed: int
    incomplete: int
    ungraded: int  # a part of `incomplete`

    def to_json(self) -> dict[str, int]:
        return {"total": self.total, "pass": self.passed, "fail": self.failed, "incomplete": self.incomplete}


class Estimate(Record):
    """A figure over n cases with its 95% interval, which is None where n is too small to give one."""

    estimate: float
    low: float | None
    high: float | None
    n: int


class ScoreSummary(Record):
    mean: float
    stderr: float | None
    n: int


class Cost(Record):
    total: float
    currency: str | None
    trials: int


class Latency(Record):
    median_ms: float
    p95_ms: float
    trials: int


class Summary(Record):
    cases: Counts
    trials: Counts
    flaky: int
    repeats: int  # the number of trials that most cases have
    pass_rate: Estimate | None
    pass_hat_k: list[float]
    scores: dict[str, ScoreSummary]
    cost: Cost | None
    latency: Latency | None


class Manifest(Record):
    """What a run's content determines. Its name, suite and source are in the ledger."""

    format_version: int = FORMAT_VERSION
    revision: str
    dataset_revision: str
    outputs_digest: str
    variant: Variant
    served_models: list[str]
    judges: dict[str, list[str]]  # for each check that a model graded, the judges that did
    summary: Summary
    purged: dict[str, str] | None = None  # once its text is purged: the SHA-256 of each file that is left

    @property
    def models(self) -> list[str]:
        """The model asked for, or else those that served."""
        return [self.variant.model] if self.variant.model else self.served_models

    @property
    def variant_digest(self) -> str:
        return digest([self.variant.prompt_digest, self.models, self.variant.settings, self.variant.tools])


class Listing(Record):
    """A name under which a run appears in a suite."""

    suite: str
    name: str
    revision: str
    recorded_at: datetime
    role: Literal["run", "pilot", "confirmation"] = "run"
    archived: bool = False
    parent: str | None = None  # the revision that this one graded again or retried
    commit: str | None = None
    source_file: str | None = None
    source_digest: str | None = None
    source_format: str | None = None
    score_scales: dict[str, tuple[float, float]] = Field(default={})  # as "import --scale" gave them

    def score_span(self, name: str) -> float | None:
        return scale[1] - scale[0] if (scale := self.score_scales.get(name)) else None


@dataclass(frozen=True)
class Run:
    id: str
    listing: Listing
    manifest: Manifest

    @property
    def name(self) -> str:
        return self.listing.name

    @property
    def suite(self) -> str:
        return self.listing.suite

    @property
    def revision(self) -> str:
        return self.manifest.revision

    def to_json(self, summary: Summary | None = None) -> dict[str, Any]:
        """The run's figures, or those of the part of it that `summary` covers."""
        summary = summary or self.manifest.summary
        return {
            "name": self.name,
            "suite": self.suite,
            "recorded_at": self.listing.recorded_at.isoformat(),
            "run_revision": self.revision,
            "dataset_revision": self.manifest.dataset_revision,
            "prompt_revision": self.manifest.variant.prompt_digest,
            "model": self.manifest.variant.model,
            "served_models": self.manifest.served_models,
            "cases": summary.cases.to_json(),
            "trials": summary.trials.to_json(),
            "ungraded_cases": summary.cases.ungraded,
            "pass_rate": summary.pass_rate.estimate if summary.pass_rate else None,
            **summary.model_dump(include={"flaky", "pass_hat_k", "scores", "cost", "latency"}),
        }


@dataclass(eq=False)
class RunDraft:
    """What a reader has learnt so far about a run whose trials it is still yielding."""

    name: str | None = None
    variant: dict[str, Any] = field(default_factory=dict)
    recorded_at: datetime | None = None
    commit: str | None = None
