"""The JSON Schema of a suite, with every registered check and provider."""

from typing import Any

from pydantic.json_schema import models_json_schema

from promptreg.checks.registry import CHECKS
from promptreg.model.record import Record
from promptreg.model.suite import Case, Suite
from promptreg.providers.registry import PROVIDERS


def suite_schema() -> dict[str, Any]:
    models: list[type[Record]] = [Suite, Case, *CHECKS.values()]
    references, whole = models_json_schema([(model, "validation") for model in models])
    parts = whole["$defs"]
    for name, kind in CHECKS.items():
        parts[references[kind, "validation"]["$ref"].rpartition("/")[2]]["properties"]["type"] = {
            "const": name
        }
    parts["Check"] = {"oneOf": [references[kind, "validation"] for kind in CHECKS.values()]}
    parts["ProviderSpec"]["properties"]["type"]["enum"] = list(PROVIDERS)
    suite, case = parts.pop("Suite"), parts["Case"]
    suite["properties"]["checks"]["items"] = {"$ref": "#/$defs/Check"}
    case["properties"]["checks"] = {"type": "array", "items": {"$ref": "#/$defs/Check"}}
    # An editor reads the id 7 as a number, which the suite's reader keeps as typed.
    case["properties"]["id"] = case["properties"]["case_id"] = {"type": ["string", "number"]}
    del case["required"]
    file = {"type": "string"}
    suite["properties"]["cases"]["anyOf"] = [
        file,
        {"type": "array", "items": {"anyOf": [file, {"$ref": "#/$defs/Case"}]}},
    ]
    return {**suite, "$defs": parts}
