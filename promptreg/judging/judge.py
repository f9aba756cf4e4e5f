"""One judge model with its questions, for a check or for pairs."""

from collections.abc import Iterable, Sequence
from typing import Any

from promptreg.errors import PromptregError
from promptreg.judging.prompt import INSTRUCTIONS, as_data, reply_schema, system_prompt
from promptreg.judging.reading import NoVerdict, read_verdict
from promptreg.model.digests import digest
from promptreg.model.judge import Judgement, JudgeSpec
from promptreg.model.rubric import Rubric
from promptreg.providers.exchange import Reply, Request
from promptreg.providers.registry import provider_class
from promptreg.redaction import without_keys
from promptreg.review.blinding import BlindItem
from promptreg.review.labelling import Question


class Judge:
    def __init__(self, spec: JudgeSpec, rubric: Rubric, questions: Sequence[Question]) -> None:
        self.spec, self.rubric, self.questions = spec, rubric, questions
        self._system = system_prompt(questions)
        given = provider_class(spec.provider).required_settings | spec.settings
        self._sent = given | (self._enforcing(given) if spec.structured_output else {})
        self.settings = without_keys(given | ({"structured_output": True} if spec.structured_output else {}))
        self.configuration = digest([spec.model, self.settings, INSTRUCTIONS])

    def _enforcing(self, settings: dict[str, Any]) -> dict[str, Any]:
        schema = reply_schema(self.questions)
        if self.spec.provider.type == "anthropic":
            form = {"format": {"type": "json_schema", "schema": schema}}
            return {"output_config": settings.get("output_config", {}) | form}
        named = {"name": "verdict", "strict": True, "schema": schema}
        return {"response_format": {"type": "json_schema", "json_schema": named}}

    def request(self, item: BlindItem) -> Request:
        return Request(
            self.spec.model, [{"role": "user", "content": as_data(item)}], self._system, self._sent
        )

    def read(self, reply: Reply) -> Judgement:
        found: dict[str, Any] = {}
        try:
            found["answers"], found["reason"] = read_verdict(reply, self.questions)
        except NoVerdict as problem:
            found["problem"] = str(problem)
        return Judgement(
            asked_model=self.spec.model,
            served_model=reply.model,
            settings=self.settings,
            configuration=self.configuration,
            rubric_revision=self.rubric.revision,
            reply=reply.text,
            cost=reply.cost,
            cost_basis=reply.cost_basis,
            **found,
        )

    def refuse_own_work(self, under_test: Iterable[str | None], served: str | None = None) -> None:
        """`under_test` are the models that were asked or that served; `served` is the one that judged."""
        if self.spec.allow_self_judging:
            return
        own = [name for name in (self.spec.model, served) if name]
        for model in (name for names in under_test if names for name in names.split(" + ")):
            if any(_is_same_model(model, name) for name in own):
                raise PromptregError(
                    f'The judge "{self.spec.model}" is the model under test, "{model}", and models favour their '
                    "own answers. Choose another judge, or set allow_self_judging: true "
                    "(for promptreg judge, --allow-self-judging)."
                )


def _is_same_model(one: str, other: str) -> bool:
    """Tools put a service before the name, as in openai/gpt-4o and openai:chat:gpt-4o."""
    shorter, longer = sorted((name.casefold().rpartition("/")[2] for name in (one, other)), key=len)
    return f":{longer}".endswith(f":{shorter}")
