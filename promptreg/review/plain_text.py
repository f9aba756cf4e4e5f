"""A blinded item as plain text, for a workbook's cell or a judge's prompt."""

from promptreg.importers.json_text import json_or_text
from promptreg.importers.transcripts import as_conversation, as_text
from promptreg.model.trial import Message
from promptreg.phrases import tool_call
from promptreg.review.blinding import BlindItem, BlindOutput


def _conversation(messages: list[Message]) -> str:
    turns = (
        "\n".join(
            filter(None, [f"[{m['role']}]", m.get("content"), *map(tool_call, m.get("tool_calls", ()))])
        )
        for m in messages
    )
    return "\n\n".join(turns)


def case_as_text(item: BlindItem) -> str:
    turns = as_conversation(json_or_text(item.input or ""))
    parts = {
        "Context": item.context,
        "Documents": item.documents and as_text(item.documents),
        "Reference": item.expected,
    }
    given = _conversation(turns) if turns else item.input
    return "\n\n".join(filter(None, [given, *(f"{name}:\n{text}" for name, text in parts.items() if text)]))


def output_as_text(output: BlindOutput) -> str:
    if output.messages:
        return _conversation(output.messages)
    return "\n".join(filter(None, [output.text, *map(tool_call, output.tool_calls)])) or "(empty)"
