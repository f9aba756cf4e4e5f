"""Labels as tables that name the sides, for moving them in and out."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from promptreg.errors import FileError
from promptreg.importers import cells
from promptreg.importers.headers import meaning
from promptreg.importers.layout import UnclearColumns, find_column
from promptreg.importers.source import Source
from promptreg.importers.tables.formats import open_table
from promptreg.importers.tables.table import header_key
from promptreg.model.review import CANNOT_JUDGE, TIE, UNREADABLE, Answer, Label
from promptreg.model.rubric import Criterion, Rubric
from promptreg.phrases import listed, plural
from promptreg.review.board import Board
from promptreg.review.items import Item, Subject, population
from promptreg.review.rubric_library import save_rubric
from promptreg.review.votes import label_event, sides_of, votes_in

LABEL_FIELDS = (
    *("case_id", "rater", "choice", "kind", "criterion", "comment", "first", "side", "value"),
    *("flagged", "adjudicates", "saw_sides"),
)
_SYNONYMS = {
    "reviewer": "rater",
    "annotator": "rater",
    "评审人": "rater",
    "标注人": "rater",
    "选择": "choice",
    "备注": "comment",
}
_CHOICES = {
    "baseline": "baseline",
    "基线": "baseline",
    "candidate": "candidate",
    "候选": "candidate",
    "tie": TIE,
    "平局": TIE,
    "持平": TIE,
    "cannotjudge": CANNOT_JUDGE,
    "无法判断": CANNOT_JUDGE,
}


@dataclass(frozen=True)
class LabelOptions:
    mapping: Sequence[tuple[str, str]] = ()
    choices: Sequence[str] = ()  # the file's words for baseline, candidate and tie
    rater: str | None = None
    judge: bool = False


@dataclass
class LabelsImported:
    read: int = 0
    added: int = 0
    notes: list[str] = field(default_factory=list)

    def in_words(self) -> str:
        return " ".join([f"Read {plural(self.read, 'label')}, of which {self.added:,} new.", *self.notes])


def _field_of(header: str) -> str | None:
    key = header_key(header)
    if meaning(header) == ("case_id", None):
        return "case_id"
    return next((name for name in LABEL_FIELDS if header_key(name) == key), _SYNONYMS.get(key))


def _rows(source: Source, options: LabelOptions) -> Iterator[tuple[int, dict[str, Any], dict[str, str]]]:
    """Each label's row number, fields and their columns. With several choice columns, each is a rater."""
    mapped = {header_key(column) for _, column in options.mapping}
    rows = list(open_table(source, lambda name: bool(_field_of(name)) or header_key(name) in mapped).rows())
    if not rows:
        raise FileError(source.name, "holds no labels.")
    headers = list({column: None for _, row in rows for column in row})
    columns = {name: column for column in reversed(headers) if (name := _field_of(column))}
    columns |= {name: column for column in headers for name in LABEL_FIELDS if column == name}
    columns |= {name: find_column(column, headers) for name, column in options.mapping}
    choices = [find_column(column, headers) for name, column in options.mapping if name == "choice"]
    if absent := [column for column in (*columns.values(), *choices) if column and column not in headers]:
        raise FileError(source.name, f'has no column "{absent[0]}". Its columns are: {listed(headers, 40)}.')
    has_rater = "rater" in columns or options.rater or choices
    needs = {
        "case_id": "case_id" in columns,
        "rater": has_rater,
        "choice": columns.keys() & {"choice", "value"},
    }
    if lacking := [name for name, present in needs.items() if not present]:
        raise UnclearColumns(
            source.name, f"it has no {listed(lacking)}.", headers, [(name, "COLUMN") for name in lacking]
        )
    for number, row in rows:
        for choice in choices or [columns.get("choice", "")]:
            used = columns | {"choice": choice}
            fields = {name: row.get(column) for name, column in used.items()}
            if len(choices) > 1 and cells.is_blank(fields["choice"]):
                continue
            if len(choices) > 1 or "rater" not in columns:
                fields["rater"] = choice if len(choices) > 1 else options.rater or choice
            yield number, fields, used


class _LabelReader:
    def __init__(self, rubric: Rubric, options: LabelOptions) -> None:
        self._rubric, self._options = rubric, options
        own = zip(options.choices, ("baseline", "candidate", TIE), strict=False)
        self._own_words = {word.strip().casefold(): choice for word, choice in own}
        self._spellings: dict[str, str] = {}

    def choice(self, value: Any) -> str | None:
        word = cells.name(value) or ""
        return self._own_words.get(word.casefold()) or _CHOICES.get(header_key(word))

    def label(self, item: Item, read: Callable[[str, Callable[[Any], Any]], Any]) -> Label:
        outputs = {side: output for output, side in sides_of(item).items()}

        def output_of(value: Any) -> str | None:
            if cells.name(value) and self.choice(value) not in outputs:
                raise ValueError(f'"{value}" is not a side. Write {" or ".join(sorted(outputs))}.')
            return outputs.get(self.choice(value) or "")

        output = read("side", output_of)
        has_value = read("value", cells.name) is not None
        criterion = read("criterion", lambda name: self._criterion(name, bool(output or has_value)))
        if criterion.per_output:
            output = output or read("side", lambda _: _only(outputs))
            answer = Answer(
                criterion=criterion.name,
                output=output,
                value=read("value", lambda v: self._value(criterion, v)),
            )
        else:
            choice = read("choice", self.choice) or UNREADABLE
            answer = Answer(criterion=criterion.name, value=outputs.get(choice, choice))
        return Label(
            rater=read("rater", self._rater),
            kind=read("kind", self._kind),
            answers=[answer],
            comment=read("comment", cells.name),
            first=read("first", output_of),
            origin="import",
            **{name: read(name, cells.flag) for name in ("flagged", "adjudicates", "saw_sides")},
        )

    def _rater(self, value: Any) -> str:
        if not (name := cells.name(value)):
            raise ValueError("the rater's name is blank.")
        return self._spellings.setdefault(name.casefold(), name)

    def _kind(self, value: Any) -> str:
        kind = (cells.name(value) or ("judge" if self._options.judge else "human")).casefold()
        if kind not in ("human", "judge"):
            raise ValueError(f'"{value}" is not a kind of rater. Write human or judge.')
        return kind

    def _criterion(self, value: Any, per_output: bool) -> Criterion:
        rubric, name = self._rubric, cells.name(value)
        fitting = [criterion for criterion in rubric.criteria if criterion.per_output == per_output]
        if name:
            fitting = [
                criterion for criterion in rubric.criteria if header_key(criterion.name) == header_key(name)
            ]
        elif rubric.deciding in fitting:
            return rubric.deciding
        if len(fitting) != 1:
            criteria = ", ".join(f"{c.name} ({c.type})" for c in rubric.criteria)
            raise ValueError(
                f"no one criterion of {rubric.title} fits. It has {criteria}. Choose another rubric with --rubric."
            )
        return fitting[0]

    def _value(self, criterion: Criterion, value: Any) -> str | int:
        if cells.is_blank(value) or value == UNREADABLE or self.choice(value) == CANNOT_JUDGE:
            return CANNOT_JUDGE if self.choice(value) == CANNOT_JUDGE else UNREADABLE
        if criterion.type == "pass_fail":
            return cells.result(value)
        if (point := cells.whole_number(value)) is None or point not in criterion.points:
            raise ValueError(
                f'"{value}" is not a point of {criterion.name}: {listed([str(p) for p in criterion.points], 10)}.'
            )
        return point


def _only(outputs: dict[str, str]) -> str:
    if len(outputs) > 1:
        raise ValueError("a label on one output needs its side: baseline or candidate.")
    return outputs["candidate"]


def import_labels(subject: Subject, rubric: Rubric, source: Source, options: LabelOptions) -> LabelsImported:
    found = population(subject)
    items = {item.case_id: item for item in found.items}
    passed_over = dict.fromkeys(found.identical, "identical outputs") | dict.fromkeys(
        found.unlabellable, "no output to label"
    )
    reader = _LabelReader(rubric, options)
    labels: dict[tuple[Any, ...], tuple[int, Item, Label]] = {}
    left_out: Counter[str] = Counter()
    for number, fields, columns in _rows(source, options):

        def read(name: str, reading: Callable[[Any], Any]) -> Any:
            try:
                return reading(fields.get(name))  # noqa: B023
            except ValueError as error:
                raise FileError(source.name, str(error), row=number, column=columns.get(name, name)) from None  # noqa: B023

        case_id = cells.name(fields["case_id"]) or ""
        if case_id in passed_over:
            left_out[passed_over[case_id]] += 1
            continue
        if case_id not in items:
            raise FileError(
                source.name, f'these runs have no case "{case_id}".', row=number, column=columns["case_id"]
            )
        label = reader.label(items[case_id], read)
        question = (
            case_id,
            label.rater,
            label.kind,
            label.adjudicates,
            label.answers[0].criterion,
            label.answers[0].output,
        )
        earlier_row, _, earlier = labels.setdefault(question, (number, items[case_id], label))
        if label.kind == "judge" and earlier.first and label.first and earlier.first != label.first:
            labels[question] = (number, items[case_id], both_orders(earlier, label))
        elif earlier.answers != label.answers:
            cause = f'{label.rater} answers case "{case_id}" otherwise on row {earlier_row}. Keep one.'
            raise FileError(source.name, cause, row=number)
    return _save(subject, rubric, [(item, label) for _, item, label in labels.values()], left_out)


def both_orders(one: Label, other: Label) -> Label:
    """A judge's verdicts on a pair in its two orders, as one label. A verdict that changes with the order is a tie."""
    answers, consistent = [], None
    for answer, again in zip(one.answers, other.answers, strict=True):
        value = answer.value
        if UNREADABLE in (value, again.value) or (answer.output and value != again.value):
            value = UNREADABLE
        elif CANNOT_JUDGE in (value, again.value):
            value = CANNOT_JUDGE
        elif not answer.output:
            consistent = consistent is not False and value == again.value
            value = value if value == again.value else TIE
        answers.append(answer.model_copy(update={"value": value}))
    return one.model_copy(update={"answers": answers, "first": None, "consistent": consistent})


def _save(
    subject: Subject, rubric: Rubric, labels: list[tuple[Item, Label]], left_out: Counter[str]
) -> LabelsImported:
    ledger = subject.workspace.ledger
    with ledger.transaction():
        save_rubric(subject.workspace, rubric)
        board = Board(subject, rubric, None)
        # A label that was exported from here, or imported before, says nothing new.
        said = {
            (board.items[position].key, *_gist(vote), vote.event.body.get("comment"))
            for position, votes in board.votes.items()
            for vote in votes
        }
        events = [
            (item, label_event(rubric, item, label, [rubric.revision, item.key, label.model_dump()]))
            for item, label in labels
        ]
        added = ledger.append(
            event
            for item, event in events
            if (item.key, *_gist(votes_in(item, [event])[0]), event.body.get("comment")) not in said
        )
    notes = [f"Left out: {plural(count, 'label')} on cases with {why}." for why, count in left_out.items()]
    if unreadable := sum(label.answers[0].value == UNREADABLE for _, label in labels):
        notes.append(
            f"Incomplete: {plural(unreadable, 'label')} with a choice other than baseline, candidate or tie. "
            "If the file has its own words for them, give them with --choices, such as --choices 1,2,0."
        )
    return LabelsImported(len(labels), added, notes)


def _gist(vote: Any) -> tuple[Any, ...]:
    return (*vote[:4], vote.is_judge, vote.adjudicates)


def label_rows(board: Board) -> Iterator[dict[str, Any]]:
    """A row for each answer in force, which `import_labels` reads back."""
    for position in sorted(board.votes, key=lambda position: board.items[position].case_id):
        for vote in board.votes[position]:
            label = vote.event.body
            yield {
                "case_id": board.items[position].case_id,
                "rater": vote.rater,
                "kind": label.get("kind", "human"),
                "criterion": vote.criterion,
                "choice": None if vote.side else vote.value,
                "side": vote.side,
                "value": str(vote.value) if vote.side else None,
                "comment": label.get("comment"),
                "first": board.shown_first(position, vote.event),
                **{name: label.get(name, False) for name in ("flagged", "adjudicates", "saw_sides")},
                "rubric": board.rubric.title,
                "origin": label.get("origin", "page"),
                "at": vote.event.at.isoformat(),
            }
