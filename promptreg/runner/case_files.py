"""Cases from a suite's own lines, a YAML file or any table."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

from pydantic import ValidationError

from promptreg.errors import FileError, PromptregError
from promptreg.importers import cells, transcripts
from promptreg.importers.headers import meaning
from promptreg.importers.json_text import json_or_text
from promptreg.importers.source import Source
from promptreg.importers.tables.formats import open_table
from promptreg.importers.tables.table import header_key
from promptreg.model.digests import canonical_json, digest_text
from promptreg.model.suite import Case
from promptreg.model.validation import explain
from promptreg.runner.suite_yaml import SuiteYaml

Location = tuple[str | int, ...]
Blame = Callable[[Location, str], PromptregError]  # makes the error for a part of one case
_REMARKS = {"note", "notes", "remark", "remarks", "comment", "comments", "备注", "備註"}
_FIELD_OF = {header_key(name): name for name in Case.model_fields} | {
    "conversation": "input",
    "messages": "input",
}


def _input(value: Any) -> Any:
    turns = json_or_text(value) if isinstance(value, str) else value
    return (
        transcripts.messages(turns)
        if isinstance(value, list) or transcripts.is_conversation(turns)
        else cells.text(value)
    )


def _documents(value: Any) -> Any:
    documents = cells.loose_structure(value)
    if documents is None:
        return None
    return [
        {"id": str(number), "text": one} if isinstance(one, str) else _with_text_id(one)
        for number, one in enumerate(documents if isinstance(documents, list) else [documents], 1)
    ]


def _with_text_id(document: Any) -> Any:
    return document | {"id": cells.name(document.get("id"))} if isinstance(document, dict) else document


def _word(value: Any) -> str | None:
    return (name := cells.name(value)) and name.lower().replace(" ", "_")


_READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(Case.model_fields, cells.name),
    **dict.fromkeys(("description", "expected", "context"), cells.text),
    **dict.fromkeys(("variables", "fixtures", "checks"), cells.structure),
    **dict.fromkeys(("type", "expect"), _word),
    "input": _input,
    "documents": _documents,
    "priority": cells.priority,
    "repeats": cells.whole_number,
    "tags": cells.tags,
}


@lru_cache(maxsize=1024)
def _field(header: str) -> str | None:
    usual = meaning(header)
    return _FIELD_OF.get(header_key(header)) or (
        usual[0] if usual and usual[0] in Case.model_fields else None
    )


def case_from(row: Any, blame: Blame) -> Case:
    if not isinstance(row, dict):
        raise blame((), 'a case should be keys with values, such as "input: Hello".')
    fields: dict[str, Any] = {}
    for header, cell in row.items():
        name = _field(header)
        if name is None and header_key(header) in _REMARKS:
            continue
        try:
            value = _READERS[name](cell) if name else cells.name(cell)
        except ValueError as error:
            raise blame((header,), str(error)) from None
        if value is not None:
            if name in fields:
                raise blame((header,), f"gives the case's {name} a second time.")
            fields[name or header] = value
    if "case_id" not in fields and (question := fields.get("input") or fields.get("variables")):
        fields["case_id"] = digest_text(question if isinstance(question, str) else canonical_json(question))[
            :12
        ]
    try:
        return Case.model_validate(fields)
    except ValidationError as error:
        raise blame(*explain(error, Case)) from None


def cases_in(source: Source) -> Iterator[tuple[Case, Blame]]:
    if source.path.suffix.lower() in (".yaml", ".yml"):
        document = SuiteYaml(source)
        wrapped = isinstance(document.data, dict) and "cases" in document.data
        rows = document.data["cases"] if wrapped else document.data
        if not isinstance(rows, list):
            raise FileError(source.name, "should be a list of cases.")
        for index, row in enumerate(rows):
            blame = blame_in(document, ("cases", index) if wrapped else (index,))
            yield case_from(row, blame), blame
        return
    for number, row in open_table(source, lambda header: _field(header) is not None).rows():
        blame = partial(_in_row, source.name, number)
        yield case_from(row, blame), blame


def blame_in(document: SuiteYaml, start: Location) -> Blame:
    return lambda location, cause: document.error_at((*start, *location), cause)


def _in_row(file: str, row: int, location: Location, cause: str) -> PromptregError:
    return FileError(file, cause, row=row, column=".".join(map(str, location)) or None)
