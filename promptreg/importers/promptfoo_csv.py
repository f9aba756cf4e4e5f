"""promptfoo's CSV exports, which have the variables and then a column of outputs for each prompt and provider.

Today's follow each of those with Status, Score and more. Older ones put the result inside the output's cell.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from promptreg.errors import FileError
from promptreg.importers import cells, transcripts
from promptreg.importers.cases import id_from, unshared_ids, variables_as_text
from promptreg.importers.headers import meaning
from promptreg.importers.json_text import json_or_text
from promptreg.importers.promptfoo import RATER, run_names
from promptreg.importers.promptfoo_checks import CRASHED
from promptreg.importers.reading import Importer, Rating, Reading, Trials
from promptreg.importers.source import Source
from promptreg.importers.tables.formats import first_row, open_table
from promptreg.importers.tables.table import unguarded
from promptreg.model.digests import canonical_json
from promptreg.model.run import RunDraft
from promptreg.model.trial import CheckResult, Trial

Row = dict[str, Any]
_DETAILS = ("Status", "Score", "Named Scores", "Grader Reason", "Comment", "Latency (ms)")
_REPEAT = re.compile(r" \(\d+\)\Z")
_PROVIDER = re.compile(r"\[(?!(?:PASS|FAIL|ERROR)\])([^\]\n]+)\] (.*)", re.DOTALL)
_MARKED = re.compile(r"\[(PASS|FAIL|ERROR)\](?: \((-?[\d.]+)(?:, (.*?\d))?\)(?:\n\n| |\n?\Z)| |\Z)")
_REASON = re.compile(r"(?:\n\n|\A)(?:Pass|Fail) Reason: ")
_JUDGE_FAILED = re.compile(
    r"API (call )?error|Could not (extract|parse) JSON|Error parsing output|No output$"
)


@dataclass
class _Column:
    header: str
    details: dict[str, str] = field(default_factory=dict)  # from a detail to the column that holds it


def _is_header(name: str) -> bool:
    return name in (*_DETAILS, "Description") or bool(_PROVIDER.match(name))


def _is_marked(header: str, cell: Any) -> bool:
    """A plain table can say [PASS] too, in a column of results and with nothing after it."""
    marker = _MARKED.match(cell) if isinstance(cell, str) else None
    return marker is not None and marker[0] != cell and meaning(header) is None


def _columns(row: Row) -> tuple[list[str], list[_Column]]:
    """The variables' columns, and the outputs'."""
    variables: list[str] = []
    outputs: list[_Column] = []
    for header, following in pairwise([*row, ""]):
        plain = _REPEAT.sub("", header)
        has_status = bool(_PROVIDER.match(header)) and _REPEAT.sub("", following) == "Status"
        if outputs and plain in _DETAILS:
            outputs[-1].details[plain] = header
        elif has_status or _is_marked(header, row[header]) or _names_a_prompt(plain, row[header]):
            outputs.append(_Column(header))
        elif not outputs or not outputs[-1].details:  # the oldest have the variables last
            variables.append(header)
    return variables, outputs


def _names_a_prompt(header: str, cell: Any) -> bool:
    is_a_result = cell == "" or bool(_MARKED.match(str(cell)))
    return header.startswith('{"raw"') or (is_a_result and bool(_PROVIDER.match(header)))


def _recognises(source: Source) -> bool:
    if source.is_json or not any(map(source.mentions, ("Status", "[PASS]", "[FAIL]", "[ERROR]"))):
        return False
    return bool(_columns(first_row(source, _is_header))[1])


def _read(reading: Reading) -> Trials:
    table = open_table(reading.source, _is_header)
    numbered = list(table.rows())
    reading.notes += table.notes
    variable_columns, outputs = _columns(
        {header: _telling_cell(numbered, header) for header in numbered[0][1]}
    )
    is_guarded = "Status" in outputs[0].details
    if not is_guarded and not any(_REASON.search(str(cell)) for cell in numbered[0][1].values()):
        reading.note(
            "This older CSV does not say which cases had assertions, so a pass is taken at its word."
        )
    if is_guarded:
        numbered = [
            (n, {k: unguarded(v) if isinstance(v, str) else v for k, v in row.items()}) for n, row in numbered
        ]
    cases = [_case(row, variable_columns) for _, row in numbered]
    ids = unshared_ids(
        [[name, id_from(canonical_json(v)), id_from(canonical_json([name, v]))] for name, v in cases]
    )
    statuses: Counter[str] = Counter()
    for column, draft in zip(outputs, _drafts(outputs), strict=True):
        attempts: Counter[str] = Counter()
        for (number, row), (description, variables), case_id in zip(numbered, cases, ids, strict=True):
            attempts[case_id] += 1
            trial: Trial = {
                "case_id": case_id,
                "trial": attempts[case_id],
                "source_row": number,
                "description": description or "",
                "input": variables_as_text(variables),
            }
            try:
                cell = _cell(row, column)
                _describe_reply(trial, cell, reading, draft)
            except ValueError as error:
                raise FileError(
                    reading.source.name, str(error), row=number, column=column.header[:60]
                ) from None
            statuses[cell["Status"]] += 1
            yield draft, trial
    reading.note(
        f"promptfoo counts {statuses['PASS']:,} pass, {statuses['FAIL']:,} fail, {statuses['ERROR']:,} errored. Here a "
        "reply that is empty or has no assertion, or whose judge failed, is incomplete. The CSV has one result for "
        "all of a case's assertions, and does not say which replies were cut off: promptfoo's JSON does."
    )


def _telling_cell(numbered: list[tuple[int, Row]], header: str) -> Any:
    return next((row[header] for _, row in numbered if row.get(header)), "")


def _case(row: Row, columns: list[str]) -> tuple[str | None, dict[str, str]]:
    variables = {c: cells.text(row.get(c)) for c in columns if c != "Description" and not c.startswith("_")}
    return cells.name(row.get("Description")), {name: text for name, text in variables.items() if text}


def _drafts(outputs: list[_Column]) -> list[RunDraft]:
    labels, variants = [], []
    for column in outputs:
        header = _REPEAT.sub("", column.header)
        if isinstance(prompt := json_or_text(header), dict) and "raw" in prompt:
            label = str(prompt.get("label") or prompt.get("display") or prompt["raw"])
            provider, template = prompt.get("provider"), prompt["raw"]
        else:
            provider, label = match.groups() if (match := _PROVIDER.match(header)) else (None, header)
            template = label if "{{" in label else None
        labels.append((label, provider))
        variants.append({"prompt": template, "model": provider})
    return [RunDraft(name, variant) for name, variant in zip(run_names(labels), variants, strict=True)]


def _cell(row: Row, column: _Column) -> Row:
    """In today's shape, whichever the file has."""
    text = cells.text(row.get(column.header)) or ""
    cell = {detail: row.get(header) for detail, header in column.details.items()} | {"output": text}
    if "Status" in column.details:
        return cell | {"Status": (cells.name(cell["Status"]) or "").upper()}
    if not (marker := _MARKED.match(text)):
        return cell | {"Status": ""}
    status, score, named = marker.groups()
    text, *reasons = _REASON.split(text[marker.end() :], maxsplit=1)
    reason = reasons[0].strip() if reasons else cell.get("Grader Reason")
    if status == "FAIL":
        # A failure's text is its reason, a rule, and the reply. An error has no reply, and no grader's reason.
        before, rule, reply = text.partition("\n---\n" if "\n---\n" in text else "\n---")
        text, reason = (reply, reason or before) if rule else (text, reason)
        if rule and not reply and not reasons:
            status, text = "ERROR", before
        elif score and not reason:
            status = "ERROR"
    named_scores = dict(re.findall(r"(?:^|, )(.+?): (-?[\d.]+)", named or ""))
    return cell | {
        "Status": status,
        "Score": score,
        "Named Scores": named_scores,
        "Grader Reason": reason,
        "output": text,
    }


def _describe_reply(trial: Trial, cell: Row, reading: Reading, draft: RunDraft) -> None:
    status, reason, output = cell["Status"], cells.text(cell.get("Grader Reason")) or "", cell["output"]
    if status == "ERROR":
        trial["output"], trial["error"] = None, output.strip() or reason or "promptfoo recorded an error."
        return
    trial["output"] = output if output or status else None
    if '"function"' in output or '"tool_use"' in output:
        calling: Trial = {"case_id": trial["case_id"]}
        transcripts.set_reply(calling, json_or_text(output))
        trial |= calling if "tool_calls" in calling else trial
    if (latency := cells.number(cell.get("Latency (ms)"))) is not None:
        trial["latency_ms"] = latency
    result = cells.result(status)
    check: CheckResult = {
        "name": "assertions",
        "result": result,
        "reason": None if result == "pass" else reason,
    }
    if reason.startswith("Manual result"):
        comment = cells.text(cell.get("Comment"))
        rater = reading.scoring.rater or RATER
        reading.ratings.append(
            Rating(draft, trial["case_id"], trial["trial"], rater, result, comment=comment)
        )
        check |= {"result": "incomplete", "reason": "A person's rating replaced this result in the CSV."}
    elif result == "fail" and (_JUDGE_FAILED.match(reason) or reason.startswith(CRASHED)):
        check["result"] = "incomplete"
    else:
        check["score"] = cells.number(cell.get("Score"), cells.only_mark)
    named = cells.loose_structure(cell.get("Named Scores")) or {}
    if not isinstance(named, dict):
        raise ValueError('its Named Scores should be an object such as {"tone": 0.5}.')
    trial["checks"] = [] if reason == "No assertions" else [check]
    trial["checks"] += [
        {"name": name, "score": score}
        for name, v in named.items()
        if (score := cells.number(v)) is not None and name != "assertions"
    ]


IMPORTER = Importer("promptfoo CSV", _recognises, _read)
