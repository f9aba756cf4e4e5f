"""Blind reviews and their labels."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from promptreg.cli import options as o
from promptreg.cli.output import say, say_json, say_table
from promptreg.errors import PromptregError

if TYPE_CHECKING:
    from promptreg.model.review import Review
    from promptreg.review.board import Board
    from promptreg.review.calibration import Calibration
    from promptreg.review.items import Subject
    from promptreg.review.status import ReviewStatus

app = typer.Typer(
    help="Start a blind review, see where it stands, and move labels in and out.", no_args_is_help=True
)

Runs = Annotated[
    list[str], Argument(metavar="[BASELINE] CANDIDATE", help="Two runs, or one that is graded alone.")
]
RubricName = Annotated[
    str | None,
    Option("--rubric", help="A rubric's name or file. Default: the live review's, else overall-preference."),
]


def subject_from(runs: list[str], workspace: Path | None) -> "Subject":
    from promptreg.review.items import Subject

    if len(runs) not in (1, 2):
        raise PromptregError("Name a baseline and a candidate, or one run to grade alone.")
    project = o.project_at(workspace)
    return (
        Subject(project.workspace, *project.pair(runs[0], runs[1]))
        if runs[1:]
        else Subject(project.workspace, None, project.run(runs[0]))
    )


def _live(runs: list[str], rubric: str | None, workspace: Path | None) -> "tuple[Board, Review]":
    from promptreg.review.board import board_for

    board = board_for(subject_from(runs, workspace), rubric)
    if board.review is None:
        raise PromptregError(
            f'These runs have no review by {board.rubric.name}. Start one with "promptreg review start".'
        )
    return board, board.review


@app.command()
def start(
    runs: Runs,
    rubric: Annotated[
        str | None, Option(help="A rubric's name or file. Default: overall-preference.")
    ] = None,
    cases: Annotated[str, Option(help="all, ungraded or regressed.")] = "all",
    set_: Annotated[str | None, Option("--set", help="Only this set's cases.")] = None,
    sample: Annotated[int | None, Option(help="Only this many of them, drawn at random.")] = None,
    raters: Annotated[int, Option(help="How many people label each item.")] = 1,
    question: Annotated[str, Option(help="better, or no-worse than the margin.")] = "no-worse",
    margin: Annotated[float, Option(help="For no-worse: how far below one half the win rate may be.")] = 0.05,
    judge: Annotated[
        str | None, Option(help="Use this judge's verdicts, as they stand now, to stop sooner.")
    ] = None,
    by: Annotated[str | None, Option(help="Who starts it.")] = None,
    as_json: o.Json = False,
    workspace: o.Workspace = None,
) -> None:
    """Start a blind review. It supersedes any earlier one of these runs by the same rubric."""
    from promptreg.model.review import ReviewChoices
    from promptreg.model.validation import validated
    from promptreg.review.board import Board
    from promptreg.review.reviews import start_review
    from promptreg.review.rubric_library import find_rubric
    from promptreg.review.status import ReviewStatus

    subject = subject_from(runs, workspace)
    given = {
        "cases": cases,
        "set": set_,
        "sample": sample,
        "raters": raters,
        "question": question,
        "margin": margin,
        "judge": judge,
    }
    chosen = find_rubric(subject, rubric)
    review = start_review(subject, chosen, validated(ReviewChoices, given, "The review"), by)
    started = ReviewStatus(Board(subject, chosen, review))
    if as_json:
        say_json(started.to_json())
        return
    _say_status(started)
    say(f'Reviewers label it in "promptreg ui", at /review?review={review.id}')


@app.command()
def status(
    runs: Runs, rubric: RubricName = None, as_json: o.Json = False, workspace: o.Workspace = None
) -> None:
    """Show the tally, the decision, agreement, each reviewer's lean, and how judges compare with people."""
    from promptreg.review.board import board_for, boards_of
    from promptreg.review.check_calibration import CheckJudges
    from promptreg.review.status import ReviewStatus

    subject = subject_from(runs, workspace)
    boards = (boards_of(subject) if rubric is None else []) or [board_for(subject, rubric)]
    first, *others = map(ReviewStatus, boards)
    of_checks = CheckJudges(subject.workspace).of(subject.candidate)
    if as_json:
        figures = first.to_json()
        figures["judges"] += [judged.to_json() for judged in of_checks]
        say_json(figures | ({"others": [other.to_json() for other in others]} if others else {}))
        return
    _say_status(first)
    for other in others:
        say()
        _say_status(other)
    for judged in of_checks:
        say_judge(judged.calibration, f' on the check "{judged.check}"')


def say_judge(judge: "Calibration", what: str = "") -> None:
    say(f"\nJudge {judge.name}{what}: {judge.verdicts_in_words()}; {judge.in_words()}.")
    for measure, figure in judge.figures().items():
        say(f"  {measure}: {figure}")


def _say_status(status: "ReviewStatus") -> None:
    from promptreg.phrases import share

    say(f"{status.deciding.in_words()}; {status.deciding.interval_in_words()}.")
    for line in filter(None, (status.outcome.sentence, status.terms(), *status.left_out(), status.hold_up())):
        say(line)
    for title, tallies in (("Criterion", status.tallies), ("Slice", status.slices)):
        if len(tallies) > 1 and status.people:
            say()
            say_table(
                [
                    {title: name, "Labels": t.in_words(), "Interval": t.interval_in_words()}
                    for name, t in tallies.items()
                ]
            )
    if status.people:
        say()
        holding = status.holding
        say_table(
            [
                {
                    "Reviewer": rater.name,
                    "Labelled": f"{rater.labelled:,} of {len(status.board.items):,}",
                    "Holding": len(holding.get(rater.name, ())),
                    "Not blind": rater.saw_sides,
                    "Chose the left side": share(rater.lean.left.count, rater.lean.left.of),
                    "Chose the longer answer": share(rater.lean.longer.count, rater.lean.longer.of),
                }
                for rater in status.people
            ]
        )
    for line in status.agreement.in_words():
        say(line)
    for judge in status.judges:
        say_judge(judge)
    for remark in status.remarks[:50]:
        say(
            f"{remark.case_id}, {remark.rater} ({remark.answers}){', flagged' * remark.flagged}: {remark.comment or ''}"
        )


@app.command("import")
def import_(
    arguments: Annotated[
        list[str],
        Argument(
            metavar="[BASELINE] CANDIDATE FILE", help="The runs, then a table of labels or a filled workbook."
        ),
    ],
    mapping: o.Mapping = None,
    rubric: RubricName = None,
    choices: Annotated[
        str | None, Option(metavar="B,C,T", help="The file's own words for baseline, candidate and tie.")
    ] = None,
    rater: Annotated[str | None, Option(help="The rater's name, where the file has none.")] = None,
    judge: Annotated[
        bool, Option("--judge", help="The rater is a judge model, where the file does not say.")
    ] = False,
    encoding: o.Encoding = None,
    as_json: o.Json = False,
    workspace: o.Workspace = None,
) -> None:
    """Bring labels in. They count in tallies, and decide only a review that was started beforehand."""
    from promptreg.importers.layout import parse_mapping
    from promptreg.importers.source import Source
    from promptreg.review.board import rubric_for
    from promptreg.review.label_files import LABEL_FIELDS, LabelOptions, import_labels
    from promptreg.review.workbook import is_blinded_workbook, read_workbook

    source = Source(arguments[-1], encoding=encoding)
    if is_blinded_workbook(source):
        imported = read_workbook(o.project_at(workspace).workspace, source)
    else:
        subject = subject_from(arguments[:-1], workspace)
        words = choices.split(",") if choices else []
        if choices and len(words) != 3:
            raise PromptregError(
                "--choices takes three words, for baseline, candidate and tie, such as 1,2,0."
            )
        given = LabelOptions(parse_mapping(mapping or (), LABEL_FIELDS), words, rater, judge)
        imported = import_labels(subject, rubric_for(subject, rubric), source, given)
    say_json(vars(imported)) if as_json else say(imported.in_words())


@app.command()
def export(runs: Runs, output: o.Output, rubric: RubricName = None, workspace: o.Workspace = None) -> None:
    """Write the labels as a table that names the sides: .csv, .json, .jsonl, .parquet or .xlsx."""
    from promptreg.phrases import plural
    from promptreg.reports.tables import batch_of, write_table
    from promptreg.review.board import board_for
    from promptreg.review.label_files import label_rows

    board = board_for(subject_from(runs, workspace), rubric)
    if not (rows := list(label_rows(board))):
        raise PromptregError(f"These runs have no labels by {board.rubric.title}.")
    write_table(output, batch_of(rows))
    say(f"Wrote {plural(len(rows), 'label')} to {output}.")


@app.command()
def workbook(
    runs: Runs,
    rater: Annotated[str, Option(help="Whose workbook it is.")],
    output: o.Output,
    items: Annotated[int, Option(min=1, help="At most this many items.")] = 50,
    rubric: RubricName = None,
    workspace: o.Workspace = None,
) -> None:
    """Write a blinded .xlsx workbook for a colleague. "review import" takes it back."""
    from promptreg.reports.tables import replacing
    from promptreg.review.workbook import write_workbook

    with replacing(output) as file:
        file.write(write_workbook(*_live(runs, rubric, workspace), rater, items))
    say(f"Wrote {output}. Its items are held for {rater} for a week.")


@app.command()
def reassign(
    runs: Runs,
    holder: Annotated[str, Option("--from", help="Who holds the items now.")],
    to: Annotated[str | None, Option(help="Who gets them. Default: the queue.")] = None,
    rubric: RubricName = None,
    workspace: o.Workspace = None,
) -> None:
    """Take back the items that someone holds."""
    from promptreg.phrases import plural
    from promptreg.review.queue import Queue

    count = Queue(*_live(runs, rubric, workspace)).reassign(holder, to)
    say(f"Moved {plural(count, 'item')} from {holder} to {to or 'the queue'}.")


@app.command()
def close(
    runs: Runs,
    rubric: RubricName = None,
    by: Annotated[str | None, Option(help="Who closes it.")] = None,
    workspace: o.Workspace = None,
) -> None:
    """End a review as it stands. Its labels are kept."""
    from promptreg.review.reviews import close_review

    board, review = _live(runs, rubric, workspace)
    close_review(board.subject.workspace, review, by)
    say(f"Closed the review by {board.rubric.title}.")
