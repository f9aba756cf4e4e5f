import json
from datetime import UTC, datetime

import pytest

from promptreg.errors import PromptregError
from promptreg.importers.archives import zipfile as zstd_zipfile
from promptreg.importers.documents import to_yaml
from tests.builders import jsonl, source
from tests.importers import examples
from tests.importers.examples import (
    as_csv,
    as_zip,
    component,
    counts,
    imported,
    inspect_log,
    inspect_members,
    inspect_sample,
    promptfoo_cell,
    stored,
)


def test_promptfoo_rating_overturns_no_check_and_becomes_a_label(project, cli):
    old, new = imported(project, "out.json", examples.promptfoo()).runs
    assert (counts(old), counts(new)) == ((2, 0, 0), (0, 1, 1))
    (label,) = project.sql("FROM labels").to_dict("records")
    assert (label["rater"], label["value"], label["comment"]) == ("promptfoo rater", "pass", "fine")
    assert "imported-overall-pass-fail" in cli("review", "status", "old", "new").out


def test_promptfoo_yaml_is_the_same_runs_as_its_json(project):
    as_json = imported(project, "out.json", examples.promptfoo()).runs
    as_yaml = imported(project, "out.yaml", to_yaml(examples.promptfoo())).runs
    assert [run.revision for run in as_yaml] == [run.revision for run in as_json]


def test_promptfoo_assertion_that_crashed_decided_nothing(project):
    crashed = component(
        "javascript", False, reason="Custom function threw error: x\n    at f (/home/someone/a.js)"
    )
    (run,) = imported(project, "out.jsonl", jsonl([promptfoo_cell(0, "a", "Hi", crashed)])).runs
    assert counts(run) == (0, 0, 1)
    assert stored(project, run)["a", 1].checks[0]["reason"] == "Custom function threw error: x"


def test_promptfoo_version_1_tells_a_failure_from_an_error(project):
    def result(word, **fields):
        return {"prompt": {"raw": f"Say {word}", "display": "Say {{word}}"}, "vars": {"word": word}} | fields

    results = [
        result("a", success=True, response={"output": "a"}),
        result("b", success=False, response={"output": "x"}, error="Expected b"),
        result("c", success=False, response={"error": "API down"}, error="API down"),
    ]
    (run,) = imported(
        project, "v1.json", {"version": 1, "results": results, "stats": {}, "table": [["x"]]}
    ).runs
    assert (counts(run), run.manifest.variant.prompt) == ((1, 1, 1), "Say {{word}}")


def test_promptfoo_csv_of_today(project):
    result = imported(project, "out.csv", as_csv(examples.PROMPTFOO_CSV))
    old, new = result.runs
    assert [(run.name, counts(run)) for run in result.runs] == [("old", (1, 0, 2)), ("new", (0, 1, 2))]
    assert (old.manifest.variant.model, old.manifest.summary.scores["tone"].mean) == ("openai:small", 0.5)
    assert stored(project, new)["limit", 1].output == "=Refunded."
    assert [rating.comment for rating in result.ratings] == ["nice"]


@pytest.mark.parametrize(
    "cells",
    [
        ("[PASS] Yes (1.00)", "[FAIL] Expected yes\n---\nNo", "[FAIL] API down\n---\n"),
        ("[PASS] (1.00) Yes (1.00)", "[FAIL] (0.00) Expected yes\n---\nNo", "[FAIL] (0.00) API down"),
        (
            "[PASS] (1.00, tone: 0.50)\n\nYes (1.00)\n\nPass Reason: All assertions passed",
            "[FAIL] (0.00)\n\nExpected yes\n---\nNo\n\nFail Reason: Expected yes",
            "[ERROR] (0.00)\n\nAPI down",
        ),
    ],
)
@pytest.mark.parametrize("header", ["Say {{word}}", '{"raw":"Say {{word}}","display":"Say {{word}}"}'])
def test_older_promptfoo_csv_has_the_result_inside_the_cell(project, header, cells):
    lines = [[header, "word"], *zip(cells, "abc", strict=True)]
    (run,) = imported(project, "out.csv", as_csv(lines)).runs
    trials = {trial.input: trial for trial in stored(project, run).values()}
    assert [(t.result, t.output) for t in map(trials.get, "abc")] == [
        ("pass", "Yes (1.00)"),
        ("fail", "No"),
        ("incomplete", None),
    ]
    assert (trials["b"].checks[0]["reason"], trials["c"].error) == ("Expected yes", "API down")
    assert run.manifest.variant.prompt == "Say {{word}}"


def test_inspect_counts_errored_and_absent_samples(project):
    result = imported(project, "log.json", inspect_log())
    (run,) = result.runs
    assert counts(run) == (1, 1, 2)
    assert "1 trial errored and 1 trial absent" in result.notes[1]
    first = stored(project, run)["1", 1]
    assert (first.output, first.model, first.latency_ms, first.input_tokens) == (
        "Reply 1",
        "small-1",
        250,
        40,
    )
    assert run.manifest.judges == {"model_graded_qa": ["openai/judge"]}
    assert run.manifest.summary.scores["model_graded_qa"].mean == 0.75
    assert (run.manifest.variant.prompt, run.manifest.variant.settings) == ("Be brief.", {"temperature": 0})
    assert (run.listing.commit, run.listing.recorded_at) == ("abc123", datetime(2026, 3, 1, 10, tzinfo=UTC))


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_inspect_zips_give_the_same_run_as_the_json(project):
    log = inspect_log()
    replaced = ("samples/1_epoch_1.json", inspect_sample(1, 1, "I"))
    contents = [
        json.dumps(log),
        as_zip(inspect_members(log)),
        as_zip(inspect_members(log), zstd_zipfile.ZIP_ZSTANDARD, zstd_zipfile),
        as_zip([replaced, *inspect_members(log, header="_journal/start.json")]),
    ]
    assert len({imported(project, "log", content).runs[0].revision for content in contents}) == 1


@pytest.mark.parametrize(
    ("ids", "expected"), [(["a", "b", "c"], (1, 0, 2)), ([0, 1, 2], (1, 0, 2)), ([0], (1, 0, 0))]
)
def test_inspect_inventory_may_list_ids_or_positions(project, ids, expected):
    log = inspect_log([inspect_sample("a", 1, "C")], ids=ids, epochs=1, status="cancelled")
    assert counts(imported(project, "log.json", log).runs[0]) == expected


def test_inspect_scorer_that_is_absent_from_a_sample_is_no_pass(project):
    def sample(id_, **more):
        return inspect_sample(
            id_,
            1,
            "C",
            scores={"model_graded_qa": {"value": "C"}} | {k: {"value": v} for k, v in more.items()},
        )

    samples = [
        sample(1, parts={"safe": True, "length": 3}),
        sample(2),
        sample(3, parts={"safe": float("nan")}),
        sample(4, parts={"safe": True}),
    ]
    (run,) = imported(project, "log.json", inspect_log(samples, ids=[1, 2, 3, 4], epochs=1)).runs
    assert [trial.result for trial in stored(project, run).values()] == [
        "pass",
        "incomplete",
        "incomplete",
        "pass",
    ]
    assert run.manifest.summary.scores["parts.length"].n == 1


def test_inspect_keeps_tool_calls_and_resolves_attachments(project):
    sample = inspect_sample(1, 1, "C", input="attachment://9f", attachments={"9f": "The long question"})
    sample["messages"][2:2] = [
        {
            "role": "assistant",
            "content": "",
            "tool_calls": [{"id": "c", "function": "refund", "arguments": {"usd": 6}}],
        },
        {"role": "tool", "content": "", "function": "refund", "error": {"message": "No such order"}},
    ]
    trial = stored(project, imported(project, "log.json", inspect_log([sample], [1], 1)).runs[0])["1", 1]
    assert (trial.input, trial.tool_calls) == (
        "The long question",
        [{"name": "refund", "arguments": {"usd": 6}}],
    )
    assert trial.messages[3] == {"role": "tool", "content": "Error: No such order", "name": "refund"}


def test_deepeval(project):
    (run,) = imported(project, "run.json", {"testRunData": examples.deepeval()}).runs
    trials = stored(project, run)
    assert [trial.result for trial in trials.values()] == ["fail", "pass", "incomplete", "incomplete", "pass"]
    limit = trials["limit", 1]
    assert (limit.latency_ms, limit.cost, limit.tool_calls) == (
        500,
        0.01,
        [{"name": "refund", "arguments": {"usd": 600}}],
    )
    assert (trials["chat", 1].output, len(trials["chat", 1].messages)) == ("Sorry.", 2)
    assert run.manifest.judges == {"Relevancy": ["judge-1"]}
    assert (run.manifest.variant.model, run.manifest.variant.settings) == ("small", {"temperature": 0})


def test_unnamed_cases_pair_by_input_and_not_by_position(project):
    moved = examples.deepeval()
    moved["testCases"][1]["name"] = "test_case_0"
    runs = [
        imported(project, f"{n}.json", data).runs[0] for n, data in enumerate([examples.deepeval(), moved])
    ]
    assert project.compare(*runs).groups["missing"] == 0


def test_pydantic_evals(project):
    (run,) = imported(project, "report.json", examples.pydantic_evals()).runs
    trials = stored(project, run)
    assert (counts(run), run.manifest.summary.cases.total) == ((1, 1, 2), 2)
    assert (trials["limit", 1].error, trials["limit", 2].output, trials["limit", 2].latency_ms) == (
        "Timeout",
        '{"answer": 4}',
        250,
    )
    assert [check["name"] for check in trials["limit", 2].checks] == ["Contains", "Contains_2", "brevity"]


def test_comparator_scores_are_a_judges_labels(project, cli):
    for _ in range(2):
        old, new = imported(project, "sxs.json", examples.comparator()).runs
    assert (old.name, new.name, counts(new)) == ("old", "new", (0, 0, 5))
    cli("review", "export", "old", "new", "--output", "labels.json")
    inputs = {trial.case_id: trial.input for trial in stored(project, old).values()}
    labels = json.loads((project.workspace.path.parent / "labels.json").read_text())
    assert {inputs[label["case_id"]]: label["choice"] for label in labels} == {
        "one": "baseline",
        "two": "candidate",
        "three": "candidate",
        "four": "tie",
        "five": "incomplete",
    }
    status = cli("review", "status", "old", "new", "--json").json
    assert (status["items"]["labelled"], [judge["name"] for judge in status["judges"]]) == (
        0,
        ["LLM Comparator judge"],
    )


def batch_files():
    return [
        source(f"{name}.jsonl", jsonl(lines))
        for name, lines in zip(("in", "out", "err"), examples.batch(), strict=True)
    ]


def test_a_batchs_files_are_one_run_in_any_order(project):
    (run,) = project.import_runs(*batch_files()).runs
    assert project.import_runs(*batch_files()[::-1]).runs == [run]
    trials = stored(project, run)
    assert [(t.problem, t.error) for t in trials.values()] == [
        ("cut off", None),
        ("ungraded", None),
        ("error", "Expired"),
        ("error", "Too long"),
        ("missing output", None),
    ]
    assert (trials["b", 1].input, trials["b", 1].tool_calls) == (
        "Question b",
        [{"name": "refund", "arguments": {"usd": 6}}],
    )
    assert (run.name, run.manifest.variant.prompt, run.manifest.variant.settings) == (
        "out",
        "Be brief.",
        {"temperature": 0},
    )


def test_a_batch_of_the_responses_endpoint(project):
    output = [{"type": "reasoning"}, {"type": "message", "content": [{"type": "output_text", "text": "Hi"}]}]
    line = {
        "custom_id": "a",
        "response": {"status_code": 200, "body": {"status": "completed", "output": output}},
    }
    assert stored(project, imported(project, "out.jsonl", jsonl([line])).runs[0])["a", 1].output == "Hi"


def test_batch_requests_alone_and_two_batches_are_refused(project):
    requests, outputs, _ = batch_files()
    with pytest.raises(PromptregError, match="only a batch's requests"):
        project.import_runs(requests)
    with pytest.raises(PromptregError, match="one batch at a time"):
        project.import_runs(outputs, source("other.jsonl", jsonl(examples.batch()[1])))


def test_langsmith_rows_read_alike_from_json_and_csv(project):
    rows = examples.langsmith()
    (run,) = imported(project, "rows.json", rows).runs
    assert (
        imported(project, "rows.csv", as_csv([rows[0], *(row.values() for row in rows)])).runs[0].revision
        == run.revision
    )
    trials = stored(project, run)
    assert {key: t.result for key, t in trials.items()} == {
        ("e1", 1): "pass",
        ("e1", 2): "fail",
        ("e2", 1): "incomplete",
        ("e3", 1): "incomplete",
    }
    assert (trials["e1", 2].output, trials["e1", 2].expected, trials["e1", 2].latency_ms) == (
        "no",
        "yes",
        1234,
    )


def test_langfuse_experiments_are_runs(project):
    result = imported(project, "items.json", examples.langfuse())
    assert [(run.name, counts(run)) for run in result.runs] == [("v1", (2, 0, 0)), ("v2", (0, 1, 1))]
    assert stored(project, result.runs[0])["a", 1].latency_ms == 2000
    assert any('"mood"' in note for note in result.notes)


def test_one_page_of_langfuses_listing_is_refused(project):
    with pytest.raises(PromptregError, match="one page of a longer listing"):
        imported(project, "items.json", examples.langfuse() | {"meta": {"cursor": "next"}})


@pytest.mark.parametrize("name", examples.EVERY_FORMAT)
def test_an_unmasked_register_gives_back_the_run(project, cli, name):
    data, write = examples.EVERY_FORMAT[name]
    run = imported(project, name, write(data)).runs[-1]
    register = f"register.{('csv', 'json', 'jsonl', 'parquet')[len(name) % 4]}"
    assert cli("export", run.revision, "--no-redact", "--output", register).code == 0
    assert project.import_runs(register).runs[0].revision == run.revision


def test_promptfoo_a_scoring_function_and_a_threshold_of_zero(project):
    export = examples.promptfoo()
    cells = export["results"]["results"] = [
        examples.promptfoo_cell(prompt, name, "Fine.", examples.component("javascript", name == "scored"))
        for name in ("scored", "lenient")
        for prompt in (0, 1)
    ]
    cells[1]["success"] = cells[1]["gradingResult"]["pass"] = False
    for cell in cells[2:]:
        cell["testCase"]["threshold"] = 0
        cell["success"] = cell["gradingResult"]["pass"] = True
    runs = imported(project, "a.json", export).runs
    assert [counts(run) for run in runs] == [(2, 0, 0), (1, 1, 0)]
    assert project.compare(*runs).groups["regressed"] == 1


def test_promptfoo_one_provider_with_two_settings(project):
    export = examples.promptfoo()
    for cell in export["results"]["results"]:
        cell["prompt"]["label"] = "Help with {{q}}"
    export["config"]["providers"] = [{"id": "openai:small", "config": {"temperature": n}} for n in (0, 1)]
    runs = imported(project, "a.json", export).runs
    assert [run.manifest.variant.settings for run in runs] == [{"temperature": 0}, {"temperature": 1}]


def test_deepeval_conversations_that_open_with_one_greeting_are_separate_cases(project):
    greeting = {"role": "assistant", "content": "Hello"}
    chats = [
        {"turns": [greeting, {"role": "user", "content": question}, greeting]}
        for question in ("Where?", "When?")
    ]
    (run,) = imported(
        project, "a.json", examples.deepeval() | {"testCases": [], "conversationalTestCases": chats}
    ).runs
    assert run.manifest.summary.cases.total == 2
