"""A comparison's items under one rubric, with their labels, kept up to date as labels arrive."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable
from fractions import Fraction

from promptreg.errors import PromptregError
from promptreg.model.review import UNREADABLE, Review
from promptreg.model.rubric import Criterion, Rubric
from promptreg.phrases import listed
from promptreg.review.items import Item, Subject, population
from promptreg.review.reviews import live_reviews
from promptreg.review.rubric_library import find_rubric, saved_rubrics
from promptreg.review.stopping import StoppingRule, Worth
from promptreg.review.votes import LABELLED, NO_OPINION, Vote, label_subject, sides_of, votes_in
from promptreg.store.ledger import Event

WORTH = {"candidate": Fraction(1), "tie": Fraction(1, 2), "baseline": Fraction(0)}


class Board:
    """Items are known by position. The first `size` are the review's, shuffled; any others only have labels."""

    def __init__(self, subject: Subject, rubric: Rubric, review: Review | None) -> None:
        self.subject, self.rubric, self.review = subject, rubric, review
        self.criteria = [c for c in rubric.criteria if subject.baseline or c.per_output]
        if not self.criteria:
            raise PromptregError(
                f"{rubric.name} only compares two outputs. To grade one run, choose a rubric such as factuality."
            )
        self.deciding: Criterion = rubric.deciding if rubric.deciding in self.criteria else self.criteria[0]
        self.raters_per_item = review.plan.choices.raters if review else 1
        self.population = population(
            subject, review.plan.case_ids if review else None, review.plan.seed if review else ""
        )
        self.size = len(self.population.items)
        self.lock = threading.RLock()
        self._ledger = subject.workspace.ledger
        self._load()

    def _load(self) -> None:
        self._read_up_to = self._ledger.last_number()
        prefix = f"{self.rubric.revision}/"
        labelled = {subject for subject in self._ledger.subjects(LABELLED) if subject.startswith(prefix)}
        self.items: list[Item] = self.population.items + self._labelled_outside(labelled)
        self._positions = {
            label_subject(self.rubric, item): position for position, item in enumerate(self.items)
        }
        self.events: dict[int, list[Event]] = defaultdict(list)
        self.votes: dict[int, list[Vote]] = {}
        self.done_by: dict[str, set[int]] = defaultdict(set)
        self.imbalance: Counter[str] = (
            Counter()
        )  # each rater's labels with the candidate first, less the others
        self.full: set[int] = set()
        self.disputed: set[int] = set()
        self._latest: Event | None = None
        self.stopping: StoppingRule | None = None
        events = self._ledger.events_about(LABELLED, labelled & self._positions.keys())
        events = [event for event in events if event.number <= self._read_up_to]
        earlier = [event for event in events if not self.review or event.at <= self.review.started_at]
        self._take(earlier)
        self._start_stopping_rule()
        self._take(events[len(earlier) :])

    def _labelled_outside(self, labelled: set[str]) -> list[Item]:
        if not self.review or self.review.plan.case_ids is None:
            return []
        others = {subject.split("/", 2)[2] for subject in labelled} - set(self.review.plan.case_ids)
        items = population(self.subject, others).items if others else []
        return [item for item in items if label_subject(self.rubric, item) in labelled]

    def _start_stopping_rule(self) -> None:
        if not self.review or self.deciding.per_output:
            return
        choices = self.review.plan.choices
        hints = (
            [self._hint(position, choices.judge) for position in range(self.size)] if choices.judge else None
        )
        self.stopping = StoppingRule(self.size, choices.threshold, hints)
        for position in self.votes:
            if position < self.size:
                self.stopping.set(position, self._worth(position))
        self.stopping.advance()

    def _hint(self, position: int, judge: str) -> float:
        verdicts = [
            v.value for v in self.votes_on(position, self.deciding) if v.is_judge and v.rater == judge
        ]
        return float(WORTH.get(verdicts[-1], 0.5)) if verdicts else 0.5

    def refresh(self) -> None:
        with self.lock:
            arrived = self._ledger.events_after(LABELLED, self._read_up_to)
            self._read_up_to = max((event.number for event in arrived), default=self._read_up_to)
            events = [event for event in arrived if event.subject in self._positions]
            known_until = max(
                (t for t in (self._latest and self._latest.at, self.review and self.review.started_at) if t),
                default=None,
            )
            # A merge can bring labels older than those already counted.
            if events and known_until and events[0].at <= known_until:
                self._load()
            else:
                self._take(events)

    def _take(self, events: Iterable[Event]) -> None:
        """Until the review is decided, labels are counted one by one, as they came. After that, in bulk."""
        touched = set()
        for event in events:
            position = self._positions[event.subject]
            self.events[position].append(event)
            self._note_sides(position, event)
            self._latest = event
            touched.add(position)
            is_late = self.review and self.review.ended_at and event.at > self.review.ended_at
            if self.stopping and not self.stopping.winner and position < self.size and not is_late:
                self.votes[position] = votes_in(self.items[position], self.events[position])
                self.stopping.set(position, self._worth(position))
                self.stopping.advance()
        for position in touched:
            self.votes[position] = votes_in(self.items[position], self.events[position])
            if position < self.size:
                self._note_progress(position)

    def _note_sides(self, position: int, event: Event) -> None:
        undone = [earlier for earlier in self.events[position] if earlier.id == event.body.get("supersedes")]
        for label, sign in ((event, 1), *((earlier, -1) for earlier in undone)):
            if label.body.get("answers") and (first := self.shown_first(position, label)):
                self.imbalance[label.body["rater"]] += sign if first == "candidate" else -sign

    def _note_progress(self, position: int) -> None:
        blind, sighted = self.first_raters(position)
        votes = self.votes_on(position, self.deciding)
        answers = {
            (v.side, v.value) for ballot in blind.values() for v in ballot if v.value not in NO_OPINION
        }
        raters = {event.body["rater"] for event in self.events[position]}
        is_full = len(blind) >= self.raters_per_item
        disagree = len(answers) > len({side for side, _ in answers})
        for members, belongs in (
            *((self.done_by[rater], rater in blind or rater in sighted) for rater in raters),
            (self.full, is_full),
            (
                self.disputed,
                is_full and disagree and not any(v.adjudicates and v.is_blind_person for v in votes),
            ),
        ):
            members.add(position) if belongs else members.discard(position)

    def votes_on(self, position: int, criterion: Criterion) -> list[Vote]:
        return [vote for vote in self.votes.get(position, ()) if vote.criterion == criterion.name]

    def may_decide(self, vote: Vote) -> bool:
        """Labels imported before the review started could have been picked with their outcome known."""
        imported_first = (
            self.review
            and vote.event.body.get("origin") == "import"
            and vote.event.at <= self.review.started_at
        )
        return not (vote.is_judge or imported_first or vote.value == UNREADABLE)

    def first_raters(self, position: int) -> tuple[dict[str, list[Vote]], set[str]]:
        """Who has answered the deciding question in full: the blind with their votes, in order, and the rest."""
        ballots: dict[str, list[Vote]] = defaultdict(list)
        for vote in self.votes_on(position, self.deciding):
            if self.may_decide(vote) and not vote.adjudicates:
                ballots[vote.rater].append(vote)
        needed = len(self.subject.runs) if self.deciding.per_output else 1
        complete = {rater: votes for rater, votes in ballots.items() if len(votes) == needed}
        sighted = {rater for rater, votes in complete.items() if any(vote.saw_sides for vote in votes)}
        return {rater: votes for rater, votes in complete.items() if rater not in sighted}, sighted

    def _worth(self, position: int) -> Worth | None:
        """A label made with the sides known holds its place for neither side, until a blind one takes it."""
        blind, sighted = self.first_raters(position)
        if len(blind) + len(sighted) < self.raters_per_item:
            return None
        choices = Counter(votes[0].value for votes in list(blind.values())[: self.raters_per_item])
        halves = choices["tie"] / 2
        return (choices["candidate"] + halves) / self.raters_per_item, (
            choices["baseline"] + halves
        ) / self.raters_per_item

    def shown_first(self, position: int, event: Event) -> str | None:
        return sides_of(self.items[position]).get(event.body.get("first", ""))


def boards_of(subject: Subject) -> list[Board]:
    """One for each live review, then one for each other rubric that has labels on these outputs."""
    workspace = subject.workspace
    boards = [Board(subject, review.plan.rubric, review) for review in live_reviews(subject)]
    labelled: dict[str, set[str]] = defaultdict(set)
    for label in workspace.ledger.subjects(LABELLED):
        labelled[label.partition("/")[0]].add(label)
    for revision, rubric in saved_rubrics(workspace).items() if labelled else ():
        reviewed = any(board.rubric.revision == revision for board in boards)
        if revision in labelled and not reviewed:
            items = population(subject, {label.split("/", 2)[2] for label in labelled[revision]}).items
            if any(label_subject(rubric, item) in labelled[revision] for item in items):
                boards.append(Board(subject, rubric, None))
    return boards


def rubric_for(subject: Subject, reference: str | None) -> Rubric:
    """A live review's own version of the rubric comes before the latest one."""
    live = [review.plan.rubric for review in live_reviews(subject)]
    if reference is None and len(live) > 1:
        raise PromptregError(
            f"These runs have reviews by {listed([rubric.name for rubric in live])}. Choose one with --rubric."
        )
    if reviewed := next((rubric for rubric in live if reference in (None, rubric.name)), None):
        return reviewed
    return find_rubric(subject, reference)


def board_for(subject: Subject, reference: str | None) -> Board:
    """By the rubric named; else by the one that these runs' review or labels use."""
    if reference is None and len(boards := boards_of(subject)) == 1:
        return boards[0]
    rubric = rubric_for(subject, reference)
    return Board(
        subject,
        rubric,
        next((r for r in live_reviews(subject) if r.plan.rubric.revision == rubric.revision), None),
    )
