import json

import pyarrow.parquet as pq
import pytest

from promptreg.redaction import without_keys
from promptreg.store.secrets import holds_a_key
from tests.builders import jsonl, trial
from tests.importers import examples
from tests.importers.examples import imported, stored

KEY = "sk-" + "a1B2" * 6
OPAQUE = "zq81" * 5


def everything_in(workspace):
    files = [file for file in workspace.path.rglob("*") if file.is_file()]
    return "".join(
        str(pq.read_table(f).to_pylist() if f.suffix == ".parquet" else f.read_bytes()) for f in files
    )


def test_no_key_reaches_the_workspace(project):
    connection = {
        "apiKey": OPAQUE,
        "headers": {"X-Own": OPAQUE},
        "url": f"https://example.test/v1?key={OPAQUE}",
    }
    export = examples.promptfoo()
    export["config"] = {
        "env": {"OPENAI_API_KEY": KEY},
        "providers": [
            {"id": "openai:small", "config": connection | {"tools": [{"type": "mcp"} | connection]}}
        ],
    }
    for cell in export["results"]["results"]:
        cell["response"]["metadata"] = {"http": {"headers": {"authorization": f"Bearer {OPAQUE}"}}}
        cell["testCase"]["metadata"] = {"api_key": OPAQUE, "note": KEY}
        cell["testCase"]["vars"]["api_key"] = OPAQUE
        cell["testCase"]["assert"][0] |= {
            "provider": f"https://me:{OPAQUE}@example.test",
            "value": connection,
        }
        cell["gradingResult"]["comment"] = f"Try {KEY}"
        cell["gradingResult"]["componentResults"][0]["reason"] = f"401 for Authorization: Bearer {OPAQUE}"
    imported(project, "out.json", export)
    check = {"name": "a", "result": "fail", "reason": KEY, "judge": f"https://example.test?api_key={OPAQUE}"}
    row = trial(
        "a",
        None,
        checks=[check],
        error=KEY,
        fixtures=connection,
        settings=connection,
        system_prompt=f"Use {KEY}",
    )
    imported(project, "native.jsonl", jsonl([row]))
    content = everything_in(project.workspace)
    assert "Refunded." in content and KEY not in content and OPAQUE not in content


def test_a_schema_a_variable_and_a_leak_in_an_output_are_kept(project):
    tools = [{"name": "log_in", "parameters": {"properties": {"password": {"type": "string"}}}}]
    row = trial("a", output=f"The key is {KEY}", tools=tools, variables={"key": "C major"})
    (run,) = imported(project, "a.json", json.dumps([row])).runs
    kept = stored(project, run)["a", 1]
    assert (run.manifest.variant.tools, kept.declared, kept.output) == (
        tools,
        {"variables": {"key": "C major"}},
        row["output"],
    )


@pytest.mark.parametrize(
    "text",
    [
        KEY,
        "AKIA" + "A" * 16,
        "xoxb-1234567890",
        "Bearer abcdef.ghijkl",
        "http://a:b@c",
        "?key=x",
        "api key: hunter2",
        "-----BEGIN PRIVATE KEY-----\nab",
    ],
)
def test_the_quick_search_misses_no_form_of_key(text):
    assert without_keys(text) != text and holds_a_key("note", text)


def test_a_key_under_any_usual_name_goes_and_plain_settings_stay():
    keys = {"openai_key": OPAQUE, "hf_token": OPAQUE, "azureKey": OPAQUE, "api_keys": [OPAQUE]}
    plain = {
        "eos_token": "</s>",
        "sort_key": "date",
        "max_tokens": 9,
        "prompt_key": "support-prompt-v2",
        "hint": "Forgot your password: choose Reset",
        "prompt_cache_key": OPAQUE,
    }
    assert without_keys(keys | plain) == plain
    assert (
        without_keys(f"Unexpected token: lambda; token={OPAQUE}")
        == "Unexpected token: lambda; token=[removed]"
    )
