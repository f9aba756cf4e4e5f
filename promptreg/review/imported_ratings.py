"""Ratings that came in with a run's file, saved as labels.

A label belongs to an item, so a rating goes to each pair that its run forms with the runs imported beside it.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import combinations
from typing import TYPE_CHECKING, Literal

from promptreg.model.review import TIE, UNREADABLE, Answer, Label
from promptreg.model.rubric import Criterion, Rubric
from promptreg.phrases import listed, plural
from promptreg.redaction import without_keys
from promptreg.review.items import Item, Subject, population
from promptreg.review.rubric_library import DEFAULT_RUBRIC, save_rubric, shipped_rubrics
from promptreg.review.votes import label_event
from promptreg.store.ledger import Event
from promptreg.store.workspace import Workspace

if TYPE_CHECKING:
    from promptreg.importers.importing import Imported
    from promptreg.importers.reading import Rating

_MOST_RUNS_ALL_PAIRED = 6


def save_ratings(workspace: Workspace, imported: "Imported") -> None:
    """Adds a note on what became of them."""
    if not imported.ratings:
        return
    placing = _Placing(workspace, imported)
    runs = list({run.revision: run for run in imported.runs}.values())
    pairs = combinations(runs, 2) if len(runs) <= _MOST_RUNS_ALL_PAIRED else ((runs[0], r) for r in runs[1:])
    events = [event for pair in pairs for event in placing.events(Subject(workspace, *pair))]
    events += [event for run in runs for event in placing.events(Subject(workspace, None, run))]
    for rubric in placing.rubrics.values():
        save_rubric(workspace, rubric)
    workspace.ledger.append(events)
    if placed := len(placing.placed):
        raters = listed(sorted({rating.rater for rating in placing.placed}))
        imported.notes.append(
            f'Saved as labels: {plural(placed, "rating")} by {raters}. "promptreg review status" counts them.'
        )
    if left := len(set(imported.ratings)) - placed:
        imported.notes.append(
            f"Not saved as labels: {plural(left, 'rating')} with no item to label, as where an output is missing, "
            "both are the same, or review draws another of the case's repeats."
        )


class _Placing:
    def __init__(self, workspace: Workspace, imported: "Imported") -> None:
        self.placed: set[Rating] = set()
        self.rubrics: dict[str, Rubric] = {}
        self._run_of = imported.run_of
        self._by_run: dict[str, list[Rating]] = defaultdict(list)
        for rating in imported.ratings:
            self._by_run[imported.run_of[rating.run].revision].append(rating)
        self._outputs = {
            (revision, case_id, trial): output
            for revision in self._by_run
            for case_id, trial, output in workspace.db.rows(
                f"SELECT case_id, trial, output_digest FROM {workspace.tables(revision).outcomes}"
            )
        }
        scores = [
            rating.value
            for rating in imported.ratings
            if isinstance(rating.value, float) and not rating.rival
        ]
        self._points = _points(
            scores, [scale for run in imported.runs for scale in run.listing.score_scales.values()]
        )

    def events(self, subject: Subject) -> Iterator[Event]:
        waiting = [
            (run, rating)
            for run in subject.runs
            for rating in self._by_run.get(run.revision, ())
            if subject.baseline or rating not in self.placed
        ]
        cases = {rating.case_id for _, rating in waiting}
        items = {item.case_id: item for item in population(subject, cases).items} if cases else {}
        questions: dict[tuple[str, str, str], dict[str, Rating]] = defaultdict(dict)
        for run, rating in waiting:
            output = self._outputs[run.revision, rating.case_id, rating.trial]
            item = items.get(rating.case_id)
            is_drawn = item is not None and output == item.outputs[subject.runs.index(run)]
            if is_drawn and (rating.rival is None or self._run_of[rating.rival] in subject.runs):
                questions[rating.case_id, rating.rater, rating.criterion][output] = rating
        for (case_id, _, _), by_output in questions.items():
            item = items[case_id]
            for rubric, answer, ratings in self._answers(item, by_output):
                rubric = self.rubrics.setdefault(rubric.name, rubric)
                self.placed.update(ratings)
                label = Label(
                    rater=ratings[0].rater,
                    kind="judge" if ratings[0].is_judge else "human",
                    answers=[answer],
                    comment=without_keys(ratings[0].comment),
                    origin="import",
                )
                yield label_event(rubric, item, label, [rubric.revision, item.key, label.model_dump()])

    def _answers(
        self, item: Item, by_output: "dict[str, Rating]"
    ) -> "Iterator[tuple[Rubric, Answer, list[Rating]]]":
        for output, rating in by_output.items():
            value, other = rating.value, next((o for o in item.outputs if o != output), "")
            if rating.rival:
                rubric = shipped_rubrics()[DEFAULT_RUBRIC]
                choice = _preferred(value, output, other) if isinstance(value, float) else UNREADABLE
                yield rubric, Answer(criterion=rubric.decides, value=choice), [rating]
            elif isinstance(value, str):
                rubric = _rubric(rating.criterion, "pass_fail")
                yield rubric, Answer(criterion=rubric.decides, value=value, output=output), [rating]
            elif value is not None and self._points:
                rubric = _rubric(rating.criterion, "scale", self._points)
                yield rubric, Answer(criterion=rubric.decides, value=int(value), output=output), [rating]
            elif (
                value is not None
                and output < other
                and isinstance(theirs := getattr(by_output.get(other), "value", None), float)
            ):
                rubric = _rubric(rating.criterion, "preference")
                answer = Answer(criterion=rubric.decides, value=_preferred(value - theirs, output, other))
                yield rubric, answer, [rating, by_output[other]]


def _preferred(lead: float, output: str, other: str) -> str:
    return output if lead > 0 else other if lead < 0 else TIE


def _points(scores: list[float], scales: list[tuple[float, float]]) -> range | None:
    """A rubric's scale has whole points from 0 to 9. Other scores become a preference for the higher one."""
    if not scales or not all(n.is_integer() and 0 <= n <= 9 for n in (*scores, *scales[0])):
        return None
    return range(int(scales[0][0]), int(scales[0][1]) + 1)


@cache
def _rubric(
    subject: str, kind: Literal["pass_fail", "scale", "preference"], points: range = range(0)
) -> Rubric:
    """Apart from the rubrics of blind reviews, since these raters could see which side was which."""
    name = "overall" if subject in ("score", "result") else subject[:60]
    form = f"{points[0]}-to-{points[-1]}" if points else kind.replace("_", "-")
    criterion = Criterion(
        name=name,
        type=kind,
        question="As rated in the imported file.",
        points={point: str(point) for point in points},
    )
    return Rubric(name=f"imported-{name}-{form}", criteria=[criterion], decides=name)
