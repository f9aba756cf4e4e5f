"""An OpenAI batch: its request, output and error files together are one run."""

from typing import Any, NamedTuple

from promptreg.errors import FileError
from promptreg.importers import cells, transcripts
from promptreg.importers.cases import input_text
from promptreg.importers.reading import Importer, Reading, Trials
from promptreg.importers.source import Source
from promptreg.model.run import RunDraft
from promptreg.model.trial import Trial
from promptreg.phrases import listed, plural

Json = dict[str, Any]
_NOT_SETTINGS = ("messages", "input", "prompt", "instructions", "model", "tools", "user", "metadata")


class _Line(NamedTuple):
    source: Source
    number: int
    fields: Json


def _is_request(line: Json) -> bool:
    return {"custom_id", "body"} <= line.keys()


def _is_reply(line: Json) -> bool:
    response = line.get("response")
    if isinstance(response, dict):
        return "custom_id" in line and "body" in response
    return "custom_id" in line and response is None and isinstance(line.get("error"), dict)


def _recognises(source: Source) -> bool:
    return _is_request(source.first_object) or _is_reply(source.first_object)


def _lines(reading: Reading) -> tuple[dict[str, _Line], dict[str, _Line]]:
    requests: dict[str, _Line] = {}
    replies: dict[str, _Line] = {}
    for source in (reading.source, *reading.companions):
        for number, fields in source.json_lines():
            if not isinstance(fields, dict) or not (case_id := cells.name(fields.get("custom_id"))):
                raise FileError(source.name, 'has no "custom_id".', row=number)
            line = _Line(source, number, fields)
            if (
                first := (requests if _is_request(fields) else replies).setdefault(case_id, line)
            ) is not line:
                cause = f'"{case_id}" is on row {first.number} of {first.source.name} too. Import one batch at a time.'
                raise FileError(source.name, cause, row=number)
    return requests, replies


def _read(reading: Reading) -> Trials:
    requests, replies = _lines(reading)
    if not replies:
        raise FileError(
            reading.source.name, "holds only a batch's requests. Import it together with the output file."
        )
    if requests and (unasked := [line for case_id, line in replies.items() if case_id not in requests]):
        cause = "answers a request that is not in the request file. Import the files of one batch."
        raise FileError(unasked[0].source.name, cause, row=unasked[0].number)
    if reading.companions:
        reading.note(
            f"One batch, from {listed([file.path.name for file in (reading.source, *reading.companions)])}."
        )
    # The run takes its name and its digest from the output file, in whatever order the files were given.
    reading.source = max(replies.values(), key=lambda line: _error(line.fields) is None).source
    draft = RunDraft()
    for case_id, line in (requests or replies).items():
        trial: Trial = {"case_id": case_id, "source_row": line.number, "output": None}
        if requests:
            _describe_request(trial, line.fields["body"], reading, draft)
        if case_id in replies:
            _describe_reply(trial, replies[case_id].fields, draft)
        yield draft, trial
    if not requests:
        reading.note(
            "Without the request file, the inputs are unknown, and so are requests that got no reply."
        )
    elif unanswered := len(requests) - len(replies):
        reading.note(
            f"Incomplete: {plural(unanswered, 'request')} with no reply. The error file may say why."
        )


def _describe_request(trial: Trial, body: Json, reading: Reading, draft: RunDraft) -> None:
    trial["input"] = input_text(
        reading, draft, body.get("messages") or body.get("input") or body.get("prompt")
    )
    for part, key in (("prompt", "instructions"), ("model", "model"), ("tools", "tools")):
        reading.describe(draft, part, body.get(key))
    reading.describe(
        draft, "settings", {key: value for key, value in body.items() if key not in _NOT_SETTINGS}
    )


def _error(reply: Json) -> str | None:
    response = reply.get("response") or {}
    status, body = response.get("status_code") or 200, response.get("body") or {}
    return cells.error(reply.get("error") or body.get("error")) or (
        f"HTTP {status}" if status >= 300 else None
    )


def _describe_reply(trial: Trial, reply: Json, draft: RunDraft) -> None:
    if error := _error(reply):
        trial["error"] = error
        return
    body = reply["response"]["body"]
    if choices := body.get("choices"):
        transcripts.set_reply(
            trial, {"role": "assistant", "content": choices[0].get("text")} | choices[0].get("message", {})
        )
        trial["finish_reason"] = choices[0].get("finish_reason") or ""
    elif items := body.get("output"):
        blocks = [block for item in items if item.get("type") == "message" for block in item["content"]]
        trial["output"] = "\n".join(block.get("text") or block.get("refusal") or "" for block in blocks)
        trial["tool_calls"] = [transcripts.tool_call(i) for i in items if i.get("type") == "function_call"]
    if body.get("status") == "incomplete":
        trial["finish_reason"] = "length"
    trial["model"] = body.get("model") or ""
    if usage := body.get("usage"):
        trial["input_tokens"] = usage.get("prompt_tokens") or usage.get("input_tokens") or 0
        trial["output_tokens"] = usage.get("completion_tokens") or usage.get("output_tokens") or 0
    if when := cells.moment(body.get("created") or body.get("created_at")):
        draft.recorded_at = min(when, draft.recorded_at or when)


IMPORTER = Importer("OpenAI Batch", _recognises, _read, reads_files_together=True)
