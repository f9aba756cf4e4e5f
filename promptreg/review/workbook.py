"""A blinded workbook, for a rater who does not have the dashboard."""

from io import BytesIO
from itertools import count
from typing import Any

import xlsxwriter

from promptreg.errors import FileError, PromptregError
from promptreg.importers import cells
from promptreg.importers.source import Source
from promptreg.importers.tables.formats import open_table
from promptreg.importers.tables.table import header_key
from promptreg.model.digests import digest
from promptreg.model.review import CANNOT_JUDGE, Review
from promptreg.phrases import listed, plural
from promptreg.review.blinding import Blinder, review_id_in, seat_for, token_for
from promptreg.review.board import Board
from promptreg.review.label_files import LabelsImported
from promptreg.review.labelling import (
    LETTERS,
    LONGEST_COMMENT,
    Action,
    Question,
    apply,
    event_id_of,
    questions_of,
)
from promptreg.review.plain_text import case_as_text, output_as_text
from promptreg.review.queue import Queue
from promptreg.review.reviews import list_reviews, subject_of
from promptreg.store.workspace import Workspace

_LONGEST_CELL = 32_767  # Excel's limit, in UTF-16 units
_HEADERS = {header_key(name) for name in ("item token", "rater", "comment", "flag")}


def _words(question: Question) -> list[str]:
    return [str(value).replace("_", " ") for value in question.values]


def _column(question: Question) -> str:
    return f"your answer: {question.title}"


def _fit(text: str) -> str:
    if len(text.encode("utf-16-le")) // 2 <= _LONGEST_CELL:
        return text
    return (
        text[: _LONGEST_CELL // 2 - 100]
        + "\n[Too long for a cell. If the rest matters, answer cannot judge.]"
    )


def write_workbook(board: Board, review: Review, rater: str, most: int) -> bytes:
    """Its items are the rater's for a week, so that nobody else takes their slots."""
    seats = Queue(board, review).take(rater, most, "assigned")
    if not seats:
        raise PromptregError(f"No item is left for {rater}: each is labelled or held by someone else.")
    shown = Blinder(board.subject).show([(board.items[seat.position], seat.swapped) for seat in seats])
    questions = questions_of(board)
    texts = ["case", *LETTERS[: len(board.subject.runs)]]
    content = BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        wrapped = book.add_format({"text_wrap": True, "valign": "top"})
        bold = book.add_format({"bold": True, "text_wrap": True, "valign": "top", "bottom": 1})
        sheet = book.add_worksheet("Labels")
        for column, header in enumerate(
            [*texts, *map(_column, questions), "comment", "flag", "rater", "item token"]
        ):
            sheet.write_string(0, column, header, bold)
            sheet.set_column(column, column, 60 if column < len(texts) else 16, wrapped)
        sheet.freeze_panes(1, 0)
        for column, question in enumerate(questions, len(texts)):
            prompt = {"input_message": question.criterion.question[:255]}
            sheet.data_validation(
                1, column, len(seats), column, {"validate": "list", "source": _words(question), **prompt}
            )
        for row, (seat, item) in enumerate(zip(seats, shown, strict=True), 1):
            for column, text in enumerate([case_as_text(item), *map(output_as_text, item.outputs)]):
                sheet.write_string(row, column, _fit(text))
            for column, text in enumerate(
                [rater, token_for(review, rater, seat)], len(texts) + len(questions) + 2
            ):
                sheet.write_string(row, column, text)
        guide = book.add_worksheet("How to label")
        guide.set_column(0, 0, 120, wrapped)
        for row, line in enumerate(_guide(board)):
            guide.write_string(row, 0, line)
    return content.getvalue()


def _guide(board: Board) -> list[str]:
    lines = [
        "Fill in the answer columns of the Labels sheet, save the file and send it back. A row that you leave "
        "blank stays open. Do not change the last two columns. A and B are shuffled on every row.",
    ]
    for criterion in board.criteria:
        lines.append(f"{criterion.name}: {criterion.question}")
        lines += [f"    {point}: {meaning}" for point, meaning in sorted(criterion.points.items())]
    return lines


def _rows(source: Source) -> list[tuple[int, dict[str, Any]]]:
    table = open_table(source, lambda name: header_key(name) in _HEADERS)
    return [(number, {header_key(name): cell for name, cell in row.items()}) for number, row in table.rows()]


def is_blinded_workbook(source: Source) -> bool:
    return any("itemtoken" in row for _, row in _rows(source)[:1])


def read_workbook(workspace: Workspace, source: Source) -> LabelsImported:
    """Takes a filled workbook back: all of its answered rows, or none."""
    rows = _rows(source)
    tokens = [token for _, row in rows if (token := cells.name(row.get("itemtoken")))]
    if not tokens:
        raise FileError(
            source.name, 'has no "item token" column, so it is not a workbook that a review gave out.'
        )
    review = next(
        (review for review in list_reviews(workspace) if review.id == review_id_in(tokens[0])), None
    )
    if review is None:
        raise FileError(source.name, "belongs to a review that is not in this workspace.")
    board = Board(subject_of(workspace, review), review.plan.rubric, review)
    questions = questions_of(board)
    if absent := [_column(q) for q in questions if not any(header_key(_column(q)) in row for _, row in rows)]:
        raise FileError(source.name, f'has lost its column "{absent[0]}".')
    actions, replaced = [], 0
    for number, row in rows:
        given = [row.get(header_key(_column(question))) for question in questions]
        comment = (cells.name(row.get("comment")) or "")[:LONGEST_COMMENT]
        flagged = header_key(cells.name(row.get("flag")) or "no") not in ("no", "false", "0")
        is_answered = any(cells.name(cell) for cell in given)
        if not (is_answered or comment or flagged):
            continue
        rater, token = cells.name(row.get("rater")) or "", cells.name(row.get("itemtoken")) or ""
        if not (seat := seat_for(review, rater, token)):
            raise FileError(
                source.name,
                "the rater or the token was changed. Put both back as they were.",
                row=number,
                column="item token",
            )
        values = (
            [_value(source, number, q, cell) for q, cell in zip(questions, given, strict=True)]
            if is_answered
            else []
        )
        own = [event.id for event in board.events.get(seat.position, ()) if event.body["rater"] == rater]
        # Answers that a later workbook replaced count again when they are sent again, under a new id.
        ids = (digest([values, comment, flagged, attempt]) for attempt in count())
        action_id = next(id_ for id_ in ids if event_id_of(token, id_) not in own[:-1])
        replaced += (
            is_answered
            and rater in board.first_raters(seat.position)[0]
            and event_id_of(token, action_id) not in own
        )
        actions.append(
            Action(
                id=action_id,
                type="label" if is_answered else "skip",
                rater=rater,
                token=token,
                values=values,
                comment=comment,
                flagged=flagged,
            )
        )
    answered = sum(action.type == "label" for action in actions)
    added = apply(board, review, actions, origin="workbook")
    notes = [f"Not answered: {plural(len(rows) - answered, 'row')}."] if answered < len(rows) else []
    notes += [f"Replaced: {plural(replaced, 'earlier answer')}."] if replaced else []
    return LabelsImported(len(actions), added, notes)


def _value(source: Source, number: int, question: Question, cell: Any) -> str | int:
    word = header_key(cells.name(cell) or "")
    word = {
        "平局": "tie",
        "持平": "tie",
        "无法判断": header_key(CANNOT_JUDGE),
        "通过": "pass",
        "不通过": "fail",
    }.get(word, word)
    for value in question.values:
        if header_key(str(value)) == word and (not isinstance(value, int) or cells.name(cell) == str(value)):
            return value
    cause = f'"{cells.name(cell) or ""}" is not one of: {listed(_words(question), 11)}.'
    raise FileError(source.name, cause, row=number, column=_column(question))
