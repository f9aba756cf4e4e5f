"""Starting, finding and closing reviews."""

import secrets

from promptreg.compare.comparison import Comparison
from promptreg.errors import PromptregError
from promptreg.model.review import Review, ReviewChoices, ReviewPlan
from promptreg.model.rubric import Rubric
from promptreg.phrases import listed
from promptreg.review.items import Subject, population
from promptreg.review.rubric_library import save_rubric
from promptreg.review.votes import LABELLED, NO_OPINION, label_subject, standing
from promptreg.store.catalog import Catalog
from promptreg.store.ledger import Event
from promptreg.store.workspace import Workspace

_STARTED, _CLOSED = "review_started", "review_closed"


def list_reviews(workspace: Workspace, subject_key: str | None = None) -> list[Review]:
    """Newest first. Of a comparison's reviews by one rubric, in any version, only the newest is live."""
    closings = {event.subject: event.at for event in reversed(workspace.ledger.events(_CLOSED))}
    successors: dict[tuple[str, str], Event] = {}
    reviews = []
    for event in reversed(workspace.ledger.events(_STARTED, subject_key)):
        plan = ReviewPlan.model_validate(event.body)
        successor = successors.get((event.subject, plan.rubric.name))
        ended_at = closings.get(event.id) or (successor.at if successor else None)
        reviews.append(Review(event.id, plan, event.at, ended_at, is_superseded=successor is not None))
        successors[event.subject, plan.rubric.name] = event
    return reviews


def live_reviews(subject: Subject) -> list[Review]:
    return [review for review in list_reviews(subject.workspace, subject.key) if not review.is_superseded]


def subject_of(workspace: Workspace, review: Review) -> Subject:
    catalog, plan = Catalog(workspace), review.plan
    baseline = catalog.by_revision(plan.baseline, plan.suite) if plan.baseline else None
    return Subject(workspace, baseline, catalog.by_revision(plan.candidate, plan.suite))


def start_review(subject: Subject, rubric: Rubric, choices: ReviewChoices, by: str | None = None) -> Review:
    workspace = subject.workspace
    if subject.baseline is None and not any(criterion.per_output for criterion in rubric.criteria):
        raise PromptregError(
            f"{rubric.name} only compares two outputs. To grade one run, choose a rubric such as factuality."
        )
    if choices.judge and (rubric.deciding.per_output or subject.baseline is None):
        raise PromptregError(
            "A judge can shorten only a review that is decided by a preference between two runs."
        )
    if choices.judge:
        _require_verdicts(subject, rubric, choices.judge)
    if any(run.manifest.purged for run in subject.runs):
        raise PromptregError("The text of one of these runs was purged, so there is nothing to label.")
    seed = secrets.token_hex(16)
    case_ids = _chosen_cases(subject, choices)
    found = population(subject, case_ids, seed)
    if not found.items and not found.identical:
        raise PromptregError("None of these cases has an output that can be labelled. Choose other cases.")
    if choices.sample and choices.sample < len(found.items):
        case_ids = sorted(item.case_id for item in found.items[: choices.sample])
    plan = ReviewPlan(
        suite=subject.candidate.suite,
        baseline=subject.baseline.revision if subject.baseline else None,
        candidate=subject.candidate.revision,
        rubric=rubric,
        choices=choices,
        case_ids=case_ids,
        seed=seed,
        by=by,
    )
    with workspace.ledger.transaction():
        save_rubric(workspace, rubric)
        # Defaults are written out, so that a later release with other defaults reads the same plan.
        event = Event.of(_STARTED, subject.key, plan.model_dump(mode="json"))
        workspace.ledger.append([event])
    return Review(event.id, plan, event.at, ended_at=None, is_superseded=False)


def _require_verdicts(subject: Subject, rubric: Rubric, judge: str) -> None:
    items = {label_subject(rubric, item) for item in population(subject).items}
    known = {
        event.body["rater"]
        for event in standing(subject.workspace.ledger.events_about(LABELLED, items))
        for answer in event.body.get("answers", ())
        if event.body.get("kind") == "judge"
        and answer["criterion"] == rubric.decides
        and answer["value"] not in NO_OPINION
    }
    if judge not in known:
        others = f"These have: {listed(sorted(known))}." if known else 'Run "promptreg judge" first.'
        raise PromptregError(f'No judge "{judge}" has verdicts on these runs by {rubric.title}. {others}')


def _chosen_cases(subject: Subject, choices: ReviewChoices) -> list[str] | None:
    if choices.cases == "all" and choices.set is None:
        return None
    comparison = Comparison(subject.workspace, subject.runs[0], subject.candidate)
    return comparison.case_ids(
        """($group = 'all' OR "group"::VARCHAR = $group) AND ($name IS NULL OR lower("set") = lower($name))""",
        group=choices.cases,
        name=choices.set,
    )


def close_review(workspace: Workspace, review: Review, by: str | None = None) -> None:
    workspace.ledger.append([Event.of(_CLOSED, review.id, {"by": by}, key=review.id)])
