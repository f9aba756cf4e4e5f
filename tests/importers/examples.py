"""A small file of each format, written for these tests."""

import csv
import io
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

from promptreg.importers.documents import to_yaml
from promptreg.store.trials import trials_at
from tests.builders import add_run, jsonl, source, trials

SHEET = [
    ["id", "question", "answer", "result", "score"],
    ["007", "退款多久到账？", "三到五个工作日，\n请耐心等待。", "PASS", 4.5],
    ["1e3", "Where is it?", 'It says "late"; sorry', "fail", 2],
    ["#2", "Hello", "=1+1", "✓", 3.25],
    ["NA", "Bye", "no", "不通过", 1],
    ["no", "Again", "yes", "", 5],
    [7, "Seven", "7", "true", 4],
]


def as_csv(lines, delimiter=",", ending="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=ending).writerows(lines)
    return text.getvalue()


def as_records(lines):
    return [dict(zip(lines[0], line, strict=True)) for line in lines[1:]]


def as_xlsx(*sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, "strings_to_formulas": False}) as book:
        for lines in sheets:
            sheet = book.add_worksheet()
            for number, line in enumerate(lines):
                sheet.write_row(number, 0, line)
    return content.getvalue()


def as_parquet(records):
    content = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), content)
    return content.getvalue()


def as_zip(members, method=zipfile.ZIP_DEFLATED, module=zipfile):
    content = io.BytesIO()
    with module.ZipFile(content, "w", method) as archive:
        for name, value in members:
            archive.writestr(name, value if isinstance(value, bytes) else json.dumps(value))
    return content.getvalue()


def imported(project, name, content, **options):
    return project.import_runs(
        source(name, content if isinstance(content, str | bytes) else json.dumps(content)), **options
    )


def decided_pair(project):
    runs = add_run(project, trials("pf"), "old"), add_run(project, trials("pp"), "new")
    project.verdict(*runs, "keep", by="Ana", reason="Better")


def counts(run):
    counted = run.manifest.summary.trials
    return counted.passed, counted.failed, counted.incomplete


def stored(project, run):
    """By case id and trial number."""
    found = trials_at(project.workspace, run.revision, range(run.manifest.summary.trials.total)).values()
    return {(trial.case_id, trial.trial): trial for trial in found}


def promptfoo_cell(prompt, name, output, *components, **fields):
    assertions = [c["assertion"] for c in components if c["assertion"]["type"] != "human"]
    return {
        "promptIdx": prompt,
        "testIdx": ord(name[0]),
        "prompt": {"label": ("old", "new")[prompt], "raw": "Help with {{q}}"},
        "provider": {"id": "openai:small"},
        "testCase": {"description": name, "vars": {"q": f"about {name}"}, "assert": assertions},
        "response": {"output": output},
        "gradingResult": {"pass": all(c["pass"] for c in components), "componentResults": list(components)},
        "success": all(c["pass"] for c in components),
        "latencyMs": 40,
    } | fields


def component(kind, passes, **fields):
    return {"pass": passes, "score": int(passes), "reason": "because", "assertion": {"type": kind}} | fields


def promptfoo():
    cells = [
        promptfoo_cell(0, "limit", "Escalated.", component("contains", True)),
        promptfoo_cell(
            1,
            "limit",
            "Refunded.",
            component("contains", False),
            component("human", True, comment="fine"),
            success=True,
        ),
        promptfoo_cell(0, "tone", "Sorry.", component("llm-rubric", True)),
        promptfoo_cell(1, "tone", "Tough.", component("llm-rubric", False, metadata={"graderError": True})),
    ]
    return {
        "evalId": "e",
        "results": {"version": 3, "timestamp": "2026-03-01T10:00:00Z", "stats": {}, "results": cells},
        "config": {},
    }


PROMPTFOO_CSV = [
    [
        "Description",
        "q",
        *["[openai:small] old", "Status", "Score", "Named Scores", "Grader Reason", "Comment"],
        *["[openai:small] new", "Status", "Score", "Named Scores", "Grader Reason", "Comment"],
    ],
    [
        "limit",
        "a",
        "Escalated.",
        "PASS",
        "1.00",
        '{"tone": 0.5}',
        "All assertions passed",
        "",
        "'=Refunded.",
        "FAIL",
        "0.00",
        "",
        "Expected more",
        "",
    ],
    ["judge", "b", "Sorry.", "FAIL", "0.00", "", "API error: 500", "", "", "ERROR", "0.00", "", "", ""],
    [
        "bare",
        "c",
        "Hi.",
        "PASS",
        "1.00",
        "",
        "No assertions",
        "",
        "Hello.",
        "PASS",
        "1.00",
        "",
        "Manual result (overrides all other grading results)",
        "nice",
    ],
]


def inspect_sample(id_, epoch, value, **fields):
    reply = {"role": "assistant", "content": f"Reply {id_}", "source": "generate"}
    return {
        "id": id_,
        "epoch": epoch,
        "input": f"Question {id_}",
        "target": "yes",
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": f"Question {id_}", "source": "input"},
            reply,
        ],
        "output": {
            "model": "small-1",
            "choices": [{"message": reply, "stop_reason": "stop"}],
            "time": 0.25,
            "usage": {"input_tokens": 30, "input_tokens_cache_read": 10, "output_tokens": 5},
        },
        "scores": {"model_graded_qa": {"value": value, "explanation": "because"}},
    } | fields


def inspect_log(samples=None, ids=(1, "two"), epochs=2, status="success"):
    spec = {
        "task": "support",
        "model": "openai/small",
        "created": "2026-03-01T10:00:00+00:00",
        "dataset": {"sample_ids": list(ids)},
        "config": {"epochs": epochs},
        "revision": {"commit": "abc123"},
        "scorers": [{"name": "model_graded_qa", "options": {"model": "openai/judge"}}],
    }
    usual = [
        inspect_sample(1, 1, "C"),
        inspect_sample(1, 2, "P"),
        inspect_sample("two", 1, "C", error={"message": "HTTP 500"}, scores={}),
    ]
    return {
        "version": 2,
        "status": status,
        "eval": spec,
        "plan": {"config": {"temperature": 0}},
        "samples": samples or usual,
    }


def inspect_members(log, header="header.json"):
    members = [(f"samples/{s['id']}_epoch_{s['epoch']}.json", s) for s in log["samples"]]
    return [(header, {key: value for key, value in log.items() if key != "samples"}), *members]


def deepeval():
    def metric(success, **fields):
        return {"name": "Relevancy", "success": success, "score": 0.75, "evaluationModel": "judge-1"} | fields

    return {
        "testCases": [
            {
                "name": "limit",
                "input": "Refund $600",
                "actualOutput": "Done",
                "toolsCalled": [{"name": "refund", "inputParameters": {"usd": 600}}],
                "completionTime": 0.5,
                "tokenCost": 0.01,
                "runDuration": 9,
                "evaluationCost": 9,
                "success": False,
                "metricsData": [metric(False)],
            },
            {
                "name": "test_case_1",
                "input": "Hello",
                "actualOutput": "Hi",
                "success": True,
                "metricsData": [metric(True)],
            },
            {
                "name": "crash",
                "input": "Why?",
                "actualOutput": "So",
                "success": False,
                "metricsData": [metric(False, error="timeout")],
            },
            {"name": "silent", "input": "Anyone?", "success": True, "metricsData": [metric(True)]},
        ],
        "conversationalTestCases": [
            {
                "name": "chat",
                "scenario": "A late parcel",
                "success": True,
                "metricsData": [metric(True)],
                "turns": [{"role": "user", "content": "Late!"}, {"role": "assistant", "content": "Sorry."}],
            }
        ],
        "hyperparameters": {"model": "small", "prompt": "Be brief.", "temperature": 0},
    }


def pydantic_evals():
    def case(name, repeat, passes, **fields):
        return {
            "name": f"{name} [{repeat}/2]",
            "source_case_name": name,
            "inputs": {"question": f"about {name[:4]}"},
            "output": {"answer": 4},
            "assertions": {
                "Contains": {"name": "Contains", "value": True},
                "Contains_2": {"name": "Contains", "value": passes},
            },
            "scores": {"brevity": {"value": 0.5}},
            "task_duration": 0.25,
        } | fields

    crashed = [{"name": "Judge", "error_message": "no verdict", "error_stacktrace": "/home/someone/judge.py"}]
    return {
        "name": "task",
        "cases": [
            case("limit", 2, False),
            case("Case 2", 1, True),
            case("Case 2", 2, True, evaluator_failures=crashed),
        ],
        "failures": [
            {
                "name": "limit [1/2]",
                "source_case_name": "limit",
                "inputs": {"question": "about limi"},
                "error_message": "Timeout",
            }
        ],
    }


def comparator():
    scores = {"one": 1.5, "two": -0.5, "three": -1, "four": 0, "five": None}
    examples = [
        {
            "input_text": word,
            "tags": ["t"],
            "output_text_a": f"A {word}",
            "output_text_b": f"B {word}",
            "score": score,
            "individual_rater_scores": [],
        }
        for word, score in scores.items()
    ]
    return {"metadata": {}, "models": [{"name": "old"}, {"name": "new"}], "examples": examples}


def batch():
    """Requests, outputs and errors."""

    def reply(id_, message, finish_reason="stop"):
        body = {
            "model": "small-1",
            "choices": [{"message": message, "finish_reason": finish_reason}],
            "usage": {"prompt_tokens": 9, "completion_tokens": 3},
        }
        return {
            "id": f"batch_req_{id_}",
            "custom_id": id_,
            "response": {"status_code": 200, "body": body},
            "error": None,
        }

    requests = [
        {
            "custom_id": id_,
            "method": "POST",
            "url": "/v1/chat/completions",
            "body": {
                "model": "small",
                "temperature": 0,
                "messages": [
                    {"role": "system", "content": "Be brief."},
                    {"role": "user", "content": f"Question {id_}"},
                ],
            },
        }
        for id_ in "abcde"
    ]
    call = {"id": "c", "type": "function", "function": {"name": "refund", "arguments": '{"usd": 6}'}}
    outputs = [
        reply("b", {"role": "assistant", "content": None, "tool_calls": [call]}),
        reply("a", {"role": "assistant", "content": "Half a"}, "length"),
    ]
    errors = [
        {"custom_id": "c", "response": None, "error": {"code": "batch_expired", "message": "Expired"}},
        {
            "custom_id": "d",
            "response": {"status_code": 400, "body": {"error": {"message": "Too long"}}},
            "error": None,
        },
    ]
    return requests, outputs, errors


def langsmith():
    def row(example, output, correct, error=None):
        return {
            "inputs.question": f"about {example}",
            "outputs.answer": output,
            "error": error,
            "reference.answer": "yes",
            "feedback.correct": correct,
            "feedback.brevity": 0.125,
            "execution_time": 1.234,
            "example_id": example,
            "id": f"run-{example}-{output}",
        }

    return [
        row("e1", "yes", True),
        row("e1", "no", False),
        row("e2", None, None, "Timeout"),
        row("e3", "maybe", None),
    ]


def langfuse():
    def item(experiment, id_, value, **fields):
        scores = [
            {"name": "correct", "value": value, "dataType": "BOOLEAN"},
            {"name": "tone", "value": 0.5, "dataType": "NUMERIC"},
            {"name": "mood", "value": "calm", "dataType": "CATEGORICAL"},
        ]
        return {
            "id": f"{experiment}-{id_}",
            "experimentName": experiment,
            "experimentItemId": id_,
            "input": {"question": id_},
            "output": f"{experiment} {id_}",
            "expectedOutput": "yes",
            "startTime": "2026-03-01T10:00:00Z",
            "endTime": "2026-03-01T10:00:02Z",
            "level": "DEFAULT",
            "scores": scores,
        } | fields

    return {
        "data": [
            item("v1", "a", True),
            item("v1", "b", 1),
            item("v2", "a", False),
            item("v2", "b", True, scores=[]),
        ],
        "meta": {},
    }


def native():
    checks = [
        {
            "name": "escalates",
            "result": "fail",
            "hard": True,
            "reason": "It refunded.",
            "score": 0.5,
            "judge": "judge-1",
        }
    ]
    call = {"name": "refund", "arguments": {"usd": 600}}
    return [
        {
            "case_id": "a",
            "trial": 1,
            "input": "Refund",
            "output": "Done",
            "tool_calls": [call],
            "checks": checks,
            "set": "golden",
            "priority": 1,
            "tags": ["z", "refund"],
            "error": None,
            "model": "small-1",
            "latency_ms": 840,
            "cost": 0.002,
            "currency": "USD",
        },
        {
            "case_id": "b",
            "input": "Hello",
            "output": "Hi",
            "result": "pass",
            "expected": "Hi",
            "finish_reason": "stop",
        },
    ]


def _line(cells):
    return cells if isinstance(cells, list) else [cells]


def _text_parquet(lines):
    header, *rest = (
        [
            ascii(cell).strip("'") if not isinstance(cell, str) else cell.encode(errors="replace").decode()
            for cell in _line(line)
        ]
        for line in lines
    )
    return as_parquet([dict(zip(header, line, strict=False)) for line in rest])


# A file's name, its data, and how the data becomes its content.
EVERY_FORMAT = {
    "promptfoo.json": (promptfoo(), json.dumps),
    "promptfoo.jsonl": (promptfoo()["results"]["results"], jsonl),
    "promptfoo.csv": (PROMPTFOO_CSV, lambda lines: as_csv(map(_line, _line(lines)))),
    "inspect.json": (inspect_log(), json.dumps),
    "inspect.eval": (dict(inspect_members(inspect_log())), lambda members: as_zip(members.items())),
    "deepeval.json": (deepeval(), json.dumps),
    "pydantic.json": (pydantic_evals(), json.dumps),
    "comparator.json": (comparator(), json.dumps),
    "batch.jsonl": ([line for lines in batch() for line in lines], jsonl),
    "langsmith.json": (langsmith(), json.dumps),
    "langfuse.json": (langfuse(), json.dumps),
    "native.jsonl": (native(), jsonl),
    "sheet.csv": (SHEET, lambda lines: as_csv(map(_line, lines))),
    "sheet.xlsx": (
        SHEET,
        lambda lines: as_xlsx(
            [[ascii(c) if isinstance(c, list | dict) or c != c else c for c in _line(line)] for line in lines]
        ),
    ),
    "sheet.yaml": (as_records(SHEET), to_yaml),
    "sheet.parquet": ([[str(cell) for cell in line] for line in SHEET], _text_parquet),
}
