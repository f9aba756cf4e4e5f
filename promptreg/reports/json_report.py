"""The gate as JSON. It holds no text from cases or outputs; people's notes are masked."""

import json
from collections.abc import Sequence
from typing import Any

from promptreg.gate.gate import Gate, worst
from promptreg.gate.verdicts import verdicts_with_news
from promptreg.redaction import Masker


def _one(gate: Gate, mask: Masker) -> dict[str, Any]:
    data = gate.to_json()
    for entry in data["triage"]:
        entry["note"] = mask(entry["note"])
    rules = data["policy"]["rules"]
    for block in (rules, *rules.get("stages", {}).values()):
        for known in block.get("known_failures", ()):
            known["reason"] = mask(known["reason"])
    data["verdicts"] = [
        {
            "id": verdict.id,
            "at": verdict.at.isoformat(),
            "superseded": verdict.is_superseded,
            "since": since,
            **verdict.record.model_dump(include={"choice", "by", "override"}),
            "reason": mask(verdict.record.reason),
        }
        for verdict, since in verdicts_with_news(gate)
    ]
    return data


def gate_json(gates: Sequence[Gate], mask: Masker) -> dict[str, Any]:
    """With several candidates, the top level describes the worst."""
    every = [_one(gate, mask) for gate in gates]
    return (
        every[gates.index(worst(gates))]
        | ({"gates": every} if gates[1:] else {})
        | {"masked": mask.counts.total()}
    )


def dumps(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, indent=2, default=str)
