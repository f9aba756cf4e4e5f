"""Has a judge model label two runs' pairs, blind and in both orders. Each call is saved as it ends."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from promptreg.errors import PromptregError
from promptreg.judging.judge import Judge
from promptreg.model.digests import short
from promptreg.model.judge import Judgement, JudgeSpec
from promptreg.model.review import UNREADABLE, Label
from promptreg.model.rubric import Rubric
from promptreg.phrases import money
from promptreg.providers.exchange import Reply, Request
from promptreg.providers.provider import Provider
from promptreg.providers.registry import open_provider
from promptreg.review.blinding import Blinder, BlindItem
from promptreg.review.board import Board
from promptreg.review.calibration import Calibration, calibrations
from promptreg.review.items import Item, Subject
from promptreg.review.judgements import judgement_event, judgement_events, judgement_in
from promptreg.review.label_files import both_orders
from promptreg.review.labelling import answers_of, questions_of
from promptreg.review.rubric_library import save_rubric
from promptreg.review.votes import NO_OPINION, label_event, label_subject
from promptreg.runner.scheduling import Progress, each, to_the_end
from promptreg.runner.spending import Budget, Spent, Stopped
from promptreg.store.ledger import Event

_READ_AT_ONCE = 256
_MOST_UNREACHABLE_CALLS = 10


@dataclass(frozen=True)
class JudgingOptions:
    name: str | None = None  # under which its verdicts are kept; by default the model's
    labelled: bool = False  # only the pairs that people have labelled
    sample: int | None = None
    concurrency: int = 8
    max_cost: float | None = None  # of this sitting
    folder: Path = Path()  # where a Python judge's file is looked for


@dataclass
class JudgedPairs:
    rubric: Rubric
    calibration: Calibration  # on all of its verdicts on these runs, earlier ones too
    chosen: int
    identical: int
    unlabellable: int
    judged: int = 0  # of the chosen, those with a readable reply in both orders
    calls: int = 0
    spent: Spent = field(default_factory=Spent)
    problem: str | None = None  # one of those that left a pair incomplete
    stopped: str | None = None

    @property
    def is_complete(self) -> bool:
        return self.judged == self.chosen > 0 or (not self.chosen and self.identical > 0)

    def to_json(self) -> dict[str, Any]:
        rubric = self.rubric
        return {
            "status": "complete" if self.is_complete else "incomplete",
            "rubric": {"name": rubric.name, "version": rubric.version, "revision": rubric.revision},
            "pairs": {
                **{name: getattr(self, name) for name in ("chosen", "judged", "identical", "unlabellable")},
                "incomplete": self.chosen - self.judged,
            },
            "calls": self.calls,
            "cost": self.spent.known,
            "problem": self.problem,
            "stopped": self.stopped,
            "judge": self.calibration.to_json(),
        }


def judge_pairs(
    subject: Subject, rubric: Rubric, spec: JudgeSpec, options: JudgingOptions, progress: Progress
) -> JudgedPairs:
    if any(run.manifest.purged for run in subject.runs):
        raise PromptregError("The text of one of these runs was purged, so there is nothing to judge.")
    if options.concurrency < 1 or (options.sample is not None and options.sample < 1):
        raise PromptregError("The sample and the concurrency must each be at least 1.")
    return to_the_end(_Sitting(Board(subject, rubric, None), spec, options).run(progress))


class _Sitting:
    def __init__(self, board: Board, spec: JudgeSpec, options: JudgingOptions) -> None:
        self._board, self._options = board, options
        self._workspace, runs = board.subject.workspace, board.subject.runs
        self._name = " ".join((options.name or "").split()) or spec.model
        self._judge = Judge(spec, board.rubric, questions_of(board))
        self._under_test = [
            m for run in runs for m in (run.manifest.variant.model, *run.manifest.served_models)
        ]
        self._judge.refuse_own_work(self._under_test)
        # A board without a review is shuffled the same way each time, so a larger sample extends a smaller one.
        self._items = [
            item
            for position, item in enumerate(board.items)
            if not options.labelled or any(vote.is_blind_person for vote in board.votes.get(position, ()))
        ][: options.sample]
        if options.labelled and not self._items:
            raise PromptregError(f"People have labelled none of these pairs by {board.rubric.title}.")
        self._latest: dict[str, dict[str, Event]] = defaultdict(
            dict
        )  # by item, then by the output shown first
        self._served: str | None = None
        self._recall()
        self._blinder, self._budget = Blinder(board.subject), Budget(options.max_cost)
        self._batch = lru_cache(2)(self._read_batch)
        self._to_do = [item for item in self._items if self._orders_left(item)]
        found = board.population
        self._result = JudgedPairs(
            board.rubric,
            Calibration(self._name),
            len(self._items),
            len(found.identical),
            len(found.unlabellable),
        )

    def _recall(self) -> None:
        """Takes up the calls made under this name, unless the name is another judge's."""
        board = self._board
        for event in judgement_events(self._workspace, board.rubric, board.items):
            if event.body["judge"] != self._name:
                continue
            judgement = judgement_in(event)
            if not judgement.problem:
                if judgement.configuration != self._judge.configuration:
                    raise self._name_is_taken("with another model or other settings")
                self._served = judgement.served_model or self._served
            self._latest[event.subject][event.body["first"]] = event
        votes = (vote for votes in board.votes.values() for vote in votes if vote.is_judge)
        if any(vote.rater == self._name and vote.event.body.get("origin") != "judge" for vote in votes):
            raise self._name_is_taken("that were imported")

    def _name_is_taken(self, how: str) -> PromptregError:
        return PromptregError(
            f'"{self._name}" already has verdicts on these runs {how}, and the two cannot be pooled. '
            "Give this judge its own --name."
        )

    def _calls_on(self, item: Item) -> dict[str, Event]:
        return self._latest[label_subject(self._board.rubric, item)]

    def _orders_left(self, item: Item) -> list[str]:
        """The outputs that have yet to be shown first."""
        calls = self._calls_on(item)
        return [first for first in item.outputs if first not in calls or judgement_in(calls[first]).problem]

    async def run(self, progress: Progress) -> JudgedPairs:
        board, result = self._board, self._result
        async with open_provider(self._judge.spec.provider, self._options.folder) as provider:
            save_rubric(self._workspace, board.rubric)
            try:
                await each(
                    range(len(self._to_do)),
                    lambda index: self._judge_pair(provider, index),
                    self._options.concurrency,
                    lambda done, total: progress("Judging", done, total),
                )
            except Stopped as stop:
                result.stopped = str(stop)
        result.judged = len(self._items) - sum(bool(self._orders_left(item)) for item in self._to_do)
        board.refresh()
        result.calibration = next(
            (c for c in calibrations(board) if c.name == self._name), result.calibration
        )
        return result

    def _read_batch(self, number: int) -> list[BlindItem]:
        items = self._to_do[number * _READ_AT_ONCE :][:_READ_AT_ONCE]
        return self._blinder.show([(item, False) for item in items])

    async def _judge_pair(self, provider: Provider, index: int) -> None:
        item, blind = self._to_do[index], self._batch(index // _READ_AT_ONCE)[index % _READ_AT_ONCE]
        for first in self._orders_left(item):
            shown = blind if first == item.outputs[0] else replace(blind, outputs=blind.outputs[::-1])
            judgement = self._judge.read(await self._call(provider, self._judge.request(shown)))
            try:
                self._refuse_stranger(judgement)
            except PromptregError as refusal:
                self._save(item, first, judgement.model_copy(update={"answers": {}, "problem": str(refusal)}))
                raise
            self._save(item, first, judgement)

    async def _call(self, provider: Provider, request: Request) -> Reply:
        if provider.unreachable_calls >= _MOST_UNREACHABLE_CALLS:
            raise Stopped(
                f"Stopped, since {_MOST_UNREACHABLE_CALLS} calls in a row could not reach the judge."
            )
        try:
            await self._budget.admit()
        except Stopped:
            limit = money(self._options.max_cost, "USD")
            raise Stopped(f"Stopped, since another call could pass the limit of {limit}.") from None
        except PromptregError:
            raise PromptregError(
                "--max-cost cannot be kept, because a call's cost is unknown. Give the judge a --price."
            ) from None
        reply = None
        try:
            reply = await provider.complete(request)
        finally:
            self._budget.settle(reply)
        self._result.calls += 1
        self._result.spent.add(reply)
        return reply

    def _refuse_stranger(self, judgement: Judgement) -> None:
        served = judgement.served_model
        self._judge.refuse_own_work(self._under_test, served)
        if served and not judgement.problem:
            if self._served not in (None, served):
                raise self._name_is_taken(f'from the served model "{self._served}", not "{served}"')
            self._served = served

    def _save(self, item: Item, first: str, judgement: Judgement) -> None:
        event = judgement_event(self._board.rubric, item, self._name, first, judgement)
        self._calls_on(item)[first] = event
        self._workspace.ledger.append([event, *self._label_of(item)])
        self._result.problem = self._result.problem or judgement.problem

    def _label_of(self, item: Item) -> Iterator[Event]:
        """Once both orders have been tried."""
        calls, board = self._calls_on(item), self._board
        if len(calls) < 2:
            return
        one, other = (self._in_one_order(item, first) for first in item.outputs)
        said = [
            [a.value for a in label.answers if a.criterion == board.deciding.name] for label in (one, other)
        ]
        consistent = said[0] == said[1] if {*said[0], *said[1]}.isdisjoint(NO_OPINION) else None
        comment = "\n".join(filter(None, (one.comment, other.comment))) or None
        label = both_orders(one, other).model_copy(update={"consistent": consistent, "comment": comment})
        yield label_event(board.rubric, item, label, sorted(call.id for call in calls.values()))

    def _in_one_order(self, item: Item, first: str) -> Label:
        judgement, questions = judgement_in(self._calls_on(item)[first]), self._judge.questions
        shown = item.outputs if first == item.outputs[0] else item.outputs[::-1]
        answers = answers_of(
            questions, [judgement.answers.get(q.title, UNREADABLE) for q in questions], shown
        )
        # The run and not its side, since a label holds when the two are compared the other way round.
        run = self._board.subject.runs[item.outputs.index(first)]
        words = judgement.problem or judgement.reason
        return Label(
            rater=self._name,
            kind="judge",
            origin="judge",
            answers=sorted(answers, key=lambda answer: (answer.criterion, answer.output or "")),
            comment=words and f"With {run.name} ({short(run.revision)}) as A: {words}",
        )
