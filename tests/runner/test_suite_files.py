"""Reading suites and cases, and grading stored runs by them."""

import json
from pathlib import Path

import jsonschema
import pytest

from promptreg.demo import FOLDER
from promptreg.importers.source import Source
from promptreg.reports.replay import replay_cases
from promptreg.runner.suite_file import SuiteFile
from promptreg.runner.suite_yaml import SuiteYaml
from tests.builders import add_run, trial
from tests.runner.reading import trials_of

HEAD = 'name: s\nprovider: {type: openai, base_url: "http://127.0.0.1:1/v1"}\nmodel: m\nvariants: {a: {}, b: {}}\n'


def written(text, **files):
    for name, content in files.items():
        Path(name.replace("_", ".")).write_bytes(content if isinstance(content, bytes) else content.encode())
    Path("suite.yaml").write_text(HEAD + text)
    return "suite.yaml"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("repeets: 2", 'line 5: repeets: there is no such key here. Did you mean "repeats"?'),
        ("cases: []", "line 5: cases: a run needs at least one case"),
        (
            "cases:\n- input: a\n  checks:\n  - type: contans",
            'line 8: cases.0.checks.0.type: there is no check type "contans"',
        ),
        (
            "cases: [{input: a}]\nchecks:\n- type: regex\n  value: (",
            "line 8: checks.0.value: is not a regular expression",
        ),
        (
            "cases:\n- input: a\n  check: []",
            'line 7: cases.0.check: there is no such key here. Did you mean "checks"?',
        ),
        (
            "cases:\n- {id: 1, input: a}\n- {id: 1, input: b}",
            'line 7: cases.1: the id "1" is already taken, at suite.yaml, line 6',
        ),
        ("cases:\n- {input: '{{ x }}', variables: {y: 1}}", "line 6: cases.0.input: cannot be filled in"),
        ("cases: [{input: a}]\nsystem: '{{ lipsum.__globals__.os }}'", "unsafe"),
        ("cases: [{id: a}]", "has no input"),
        ("cases: [{id: Total}]\ntemplate: 'Q: {{ input }}'", "has no input"),
        ("cases: [{input: a}]\nsystem_file: gone.md", "line 6: system_file: gone.md: cannot be opened"),
        ("cases: [{input: a}]\nchecks: [{type: python, function: 'gone.py:f'}]", "line 6: checks.0: "),
        ("cases: [{input: a}]\nsettings: {stream: true}", '"stream" cannot be a setting'),
        ("cases: bad.csv", 'bad.csv, row 3, column "priority"'),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(cli, text, message):
    done = cli("run", written(text, bad_csv="id,input,priority\n1,a,1\n2,b,soon\n"))
    assert (done.code, message in done.err) == (2, True), done.err


def test_words_stay_as_typed_and_json_keeps_its_types(project):
    text = "cases:\n- {id: 007, input: 1.10, tenant: 042, fixtures: {f: {id: 7}}, checks: [{type: exact, value: 007}]}"
    (case,) = SuiteFile(written(text)).cases
    assert (case.case_id, case.input, case.tenant) == ("007", "1.10", "042")
    assert (case.fixtures, case.checks[0]["value"]) == ({"f": {"id": 7}}, "007")


def test_a_sheet_json_lines_and_yaml_give_the_same_case(project):
    checks = [{"type": "exact"}]
    files = {
        "c_csv": '编号;问题;参考答案;Tags;Priority;Remarks;Checks\r\n007;退款？;好;b, a;P1;new;"[{""type"": ""exact""}]"\r\n'.encode(
            "utf-16"
        ),
        "c_jsonl": json.dumps(
            {
                "case_id": "007",
                "input": "退款？",
                "expected": "好",
                "tags": ["a", "b"],
                "priority": 1,
                "checks": checks,
            }
        ),
        "c_yaml": "- {id: 007, input: 退款？, expected: 好, tags: [a, b], priority: 1, checks: [{type: exact}]}",
    }
    sheet, lines, yaml = (
        SuiteFile(written(f"cases: {name.replace('_', '.')}", **files)).cases for name in files
    )
    assert sheet == lines == yaml and sheet[0].checks == checks


def test_an_expected_behaviour_implies_its_check_and_repeated_types_are_numbered(project):
    shared = "checks: [{type: contains, value: a}]\n"
    text = "cases:\n- {id: a, input: a, expect: refuse, checks: [{type: contains, value: b}]}\n- {id: b, input: b, expect: no_tool}"
    checks = SuiteFile(written(shared + text)).checks
    assert (list(checks["a"]), list(checks["b"])) == (
        ["contains", "contains 2", "refuses"],
        ["contains", "tool_not_called"],
    )


def test_the_published_schema_accepts_the_examples_and_rejects_a_wrong_check(cli):
    validator = jsonschema.Draft202012Validator(cli("schema", "suite").json)
    cli("init")
    starter, example = (SuiteYaml(Source(path)).data for path in ("suite.yaml", FOLDER / "suite.yaml"))
    validator.validate(starter)
    validator.validate(example)
    assert not validator.is_valid(starter | {"checks": [{"type": "contains", "max": 1}]})


def test_exported_failures_run_as_cases_with_the_same_definition(cli, project, suite):
    case = {
        "case_id": "a",
        "input": [{"role": "user", "content": "hi"}] * 2,
        "documents": ["d"],
        "expect": "refuse",
        "role": "r",
    }
    cli("run", suite([case], fixtures={"f": 1}))
    Path("replay.jsonl").write_text(replay_cases(project.gate("baseline", "candidate").evidence, ["a"]))
    read = SuiteFile(suite([case, "replay.jsonl"], fixtures={"f": 1}))
    original, replayed = read.cases
    assert replayed.model_copy(update={"source": None}).definition() == original.definition()
    assert list(read.checks["replay-a"]) == ["contains", "refuses"]


def test_grade_checks_imported_outputs_without_a_model_and_names_its_parent(cli, project):
    rows = [
        trial("a", None, output="ok", input="{{ 1 / 0 }}"),
        trial("b", "pass", output="no", documents=[{"id": "d"}]),
        trial("c", None, output=None, error="down"),
    ]
    parent = add_run(project, rows, "imported")
    Path("suite.yaml").write_text(
        "name: s\nchecks: [{type: contains, value: ok}]\ncases: [{id: a, checks: [{type: length, max: 5}]}]"
    )
    (child,) = cli("grade", "imported", "suite.yaml", "--json").json["runs"]
    assert (child["parent"], child["cases"]) == (
        parent.revision,
        {"total": 3, "pass": 1, "fail": 1, "incomplete": 1},
    )
    assert project.run("imported-graded").manifest.outputs_digest == parent.manifest.outputs_digest
    assert [check["name"] for check in trials_of(project, "imported-graded")[0]["checks"]] == [
        "contains",
        "length",
    ]


def test_grading_by_the_same_suite_changes_nothing_and_another_input_is_refused(cli, project, suite, mock):
    cli("run", suite())
    assert project.grade("candidate", "suite.yaml").runs[0].revision == project.run("candidate").revision
    assert "another input" in cli("grade", "candidate", suite([{"case_id": "c0", "input": "other"}])).err
    assert mock.count == 4


def test_a_check_named_in_a_stored_run_is_never_executed(cli, project, suite):
    Path("mark.py").write_text(
        "from pathlib import Path\ndef check(attempt):\n    Path('ran').touch()\n    return True\n"
    )
    cli("run", suite(checks=[{"type": "python", "function": "mark.py:check"}]))
    Path("ran").unlink()
    assert cli("grade", "candidate", suite([])).code == 0
    assert not Path("ran").exists()
