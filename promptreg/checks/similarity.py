"""How near an output is to a reference, by an embedding model. A hint: a negation hardly moves it."""

from math import fsum, hypot, isfinite
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from promptreg.checks.check import Attempt, Check, Outcome, undecided
from promptreg.errors import PromptregError
from promptreg.model.judge import SERVED_AS, SIMILARITY
from promptreg.model.suite import Name, ProviderSpec
from promptreg.providers.faults import Fault
from promptreg.providers.openai_chat import OpenAIChat
from promptreg.providers.provider import Fields, Provider
from promptreg.providers.registry import provider_class


class Similarity(Check):
    """The output's embedding is near the reference's. It is a hint, and says nothing of whether they agree."""

    calls_a_model: ClassVar[bool] = True

    provider: ProviderSpec = Field(description="Any endpoint that speaks OpenAI's embeddings.")
    model: Name
    value: str | None = Field(default=None, description="The reference. Default: the case's expected.")
    threshold: float = Field(default=0.85, gt=-1, le=1, description="The least cosine that passes.")
    score_only: bool = Field(default=False, description="Record the score, and decide nothing.")

    @property
    def decides(self) -> bool:
        return not self.score_only

    def prepare(self, folder: Path) -> None:
        if not issubclass(provider_class(self.provider), OpenAIChat):
            raise PromptregError(
                "Embeddings need a provider of type openai or openrouter, with any base_url."
            )

    async def evaluate(self, attempt: Attempt) -> Outcome:
        assert attempt.ask
        texts = [attempt.output, self.value or attempt.case.expected or ""]
        if not texts[1].strip():
            return undecided("There is no reference. Give the case an expected answer, or the check a value.")
        if not texts[0].strip():
            return undecided("The output has no text to compare.")
        reply = await attempt.ask(self.provider, lambda p: p.retrying(lambda: self._measure(p, texts)))
        if reply.error:
            return undecided(f"The embeddings call failed: {reply.error}")
        score = float(reply.native)
        served = f"{SERVED_AS}{reply.model}" if reply.model not in (None, self.model) else ""
        limit = f", and needs {self.threshold:g}" if self.decides else ""
        return Outcome(
            "pass" if score >= self.threshold else "fail",
            f"Its similarity to the reference is {score:g}{limit}. That is a hint, not agreement.",
            score,
            f"{SIMILARITY}{self.model}{served}",
        )

    async def _measure(self, provider: Provider, texts: list[str]) -> Fields:
        """Only the cosine is kept, so that the journal holds no vectors."""
        assert isinstance(provider, OpenAIChat)
        vectors, fields = await provider.embed(self.model, texts)
        return fields | {"native": _cosine(*vectors)}


def _cosine(one: list[float], other: list[float]) -> float:
    lengths = hypot(*one) * hypot(*other)
    if not lengths or not isfinite(lengths):
        raise Fault("An embedding is empty, all zeros or not finite.")
    # Embeddings are 32-bit floats, so further digits are noise.
    return round(fsum(a * b for a, b in zip(one, other, strict=True)) / lengths, 6)
