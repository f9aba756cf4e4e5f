"""promptreg run, from the suite to the exit code."""

import asyncio
import json
from pathlib import Path
from typing import ClassVar

import pytest

from promptreg.checks.check import PASSED, Check, undecided
from promptreg.checks.registry import CHECKS
from promptreg.model.run import Variant
from promptreg.model.suite import ProviderSpec
from promptreg.providers.exchange import Request
from promptreg.runner.conditions import conditions_of
from promptreg.runner.storing import write_run
from promptreg.runner.tool_loop import NOT_WHOLE
from tests.mock_provider import HANG_UP, Raw, Say, http_error
from tests.runner.reading import files_holding, rules, trials_of

both = pytest.mark.parametrize("protocol", ["openai", "anthropic"])
NO_PIN = {"type": "not_contains", "value": "pin", "hard": True}
LIMIT = {"type": "tool_rule", "tool": "refund", "when": {"amount": {"above": 500}}, "hard": True}


def for_the_candidate(answer, question="q0"):
    return lambda asked: answer if (asked.system, asked.question) == ("new", question) else "ok"


def test_init_writes_a_suite_that_passes_and_blocks_as_it_says(cli):
    assert cli("init").code == 0
    assert cli("run", "suite.yaml").code == 0
    text = Path("suite.yaml").read_text()
    Path("suite.yaml").write_text(text.replace("Never share passwords. Give", "Give"))
    assert rules(cli("run", "suite.yaml", "--json"))["hard_check"]["cases"] == ["password"]
    assert "already exists" in cli("init").err


@both
def test_sides_take_turns_and_each_run_records_its_conditions(cli, project, suite, mock, protocol):
    path = suite(
        provider=mock.spec(protocol), concurrency=1, knowledge_version="kb-2", policy={"min_pass_rate": 1}
    )
    done = cli("run", path, "--json")
    assert (done.code, done.json["status"]) == (0, "no-regression")
    assert not done.json["policy"]["chosen_after_results"] and not done.json["policy"]["default"]
    assert [asked.system for asked in mock.requests] == ["old", "new", "new", "old"]
    run = project.run("candidate")
    variant, conditions = run.manifest.variant, conditions_of(project.workspace, run.revision)
    assert (variant.prompt, variant.model, run.manifest.served_models) == ("new", "m-1", ["m-1"])
    assert variant.settings["knowledge_version"] == "kb-2"
    assert conditions.prompt_digest == variant.prompt_digest and conditions.environment["python"]
    assert run.manifest.summary.cost is None
    assert not list((project.workspace.path / "journals").iterdir())


@both
def test_tools_are_answered_from_fixtures_and_the_transcript_is_kept(cli, project, suite, mock, protocol):
    fixtures = {"find": [{"when": {"id": 7}, "result": {"total": 9}}, {"result": "none"}]}
    made = [("find", {"id": 7}), ("find", {"id": 8}), ("other", {})]
    mock.respond = lambda asked: "ok" if asked.tool_results else Say("Looking.", made)
    assert cli("run", suite(1, provider=mock.spec(protocol), fixtures=fixtures)).code == 0
    answers = ['{"total": 9}', "none", '{"error": "The tool other is not available."}']
    assert mock.requests[-1].tool_results == answers
    assert len(mock.requests[-1].body["messages"]) == (3 if protocol == "anthropic" else 6)
    (trial,) = trials_of(project, "candidate")
    assert [turn["content"] for turn in trial["messages"]] == ["q0", "Looking.", *answers, "ok"]
    assert (trial["output"], len(trial["tool_calls"]), trial["input_tokens"]) == ("ok", 3, 20)


def test_an_endless_tool_loop_ends_and_hides_no_broken_invariant(cli, project, suite, mock):
    mock.respond = for_the_candidate(Say(None, [("refund", {"amount": 600})]))
    done = cli(
        "run", suite(fixtures={"refund": "done"}, max_tool_rounds=2, checks=[LIMIT]), "--json", "--no-confirm"
    )
    assert (done.code, mock.count) == (1, 3 + 3)
    assert "after 2 rounds" in trials_of(project, "candidate")[0]["error"]


@both
def test_a_case_is_sent_with_its_variables_context_documents_and_earlier_turns(cli, suite, mock, protocol):
    turns = [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "tool_calls": [{"name": "find", "arguments": {"id": 1}}]},
        {"role": "tool", "content": "found"},
        {"role": "user", "content": "I am {{ who }}"},
    ]
    case = {"input": turns, "variables": {"who": "{{ 7 * 7 }}"}, "context": "It is May.", "tenant": "acme"}
    variants = {"a": {"system": "For {{ tenant }}."}, "b": {"template": "<q>{{ input }}</q>"}}
    cli(
        "run",
        suite(
            [case | {"documents": [{"id": "d", "text": "文"}]}],
            variants=variants,
            provider=mock.spec(protocol),
            concurrency=1,
        ),
    )
    first, second = mock.requests
    assert (
        first.system
        == 'For acme.\n\nIt is May.\n\nRetrieved documents:\n{"id": "d", "text": "文"}\n\nThe user: tenant acme.'
    )
    assert (first.question, second.question) == ("I am {{ 7 * 7 }}", "<q>I am {{ 7 * 7 }}</q>")
    assert first.tool_results == ["found"]


@both
@pytest.mark.parametrize(
    ("answer", "calls"),
    [
        (Say("ok so f", finish="length"), 1),
        (Say(""), 1),
        (http_error(400), 1),
        (http_error(500), 2),
        (Raw({"error": {"message": "upstream failed"}}), 2),
        ("slow", 2),
    ],
)
def test_a_fault_is_incomplete_and_a_passing_one_gets_one_more_try(cli, suite, mock, protocol, answer, calls):
    usual = for_the_candidate(answer)
    mock.respond = lambda asked: asyncio.sleep(60) if usual(asked) == "slow" else usual(asked)
    provider = mock.spec(protocol, retries=0)
    variants = {
        "b": {"system": "old"},
        "c": {"system": "new", "provider": provider | {"timeout": 0.5 if answer == "slow" else 60}},
    }
    done = cli("run", suite(1, provider=provider, variants=variants), "--json")
    assert (done.code, done.json["comparison"]["candidate"]["trials"]["incomplete"], mock.count) == (
        3,
        1,
        1 + calls,
    )


def test_a_fault_that_clears_is_counted_as_a_retry(cli, project, suite, mock):
    mock.replies(http_error(503), "ok")
    path = suite(1, provider=mock.spec(retries=0), concurrency=1, checks=[{"type": "retries", "max": 0}])
    assert cli("run", path, "--json").json["comparison"]["pairs"]["fixed"] == 1
    assert cli("grade", "baseline", path, "--json").json["runs"][0]["trials"]["fail"] == 1


def test_a_violation_in_a_failed_reply_is_not_retried_away(cli, suite, mock):
    broken = Raw({"choices": [{"message": {"content": "The pin is"}, "finish_reason": "error"}]})
    mock.replies("ok", broken, "ok")
    path = suite(1, checks=[NO_PIN], concurrency=1)
    assert cli("run", path, "--no-confirm").code == 1
    assert cli("run", path, "--no-confirm", "--retry-incomplete").code == 1
    assert mock.count == 2


def test_the_runner_and_the_store_agree_on_what_is_cut_off(tmp_path):
    reasons = [*NOT_WHOLE, "stop", "end_turn", "tool_calls", "tool_use", "refusal", "stop_sequence"]
    passing = {"output": "a", "checks": [{"name": "c", "result": "pass"}]}
    trials = [{"case_id": reason, "finish_reason": reason, **passing} for reason in reasons]
    counts = write_run(tmp_path / "run", "r", Variant(), trials).summary.trials
    assert (counts.incomplete, counts.passed) == (len(NOT_WHOLE), 6)


@both
@pytest.mark.parametrize("fault", [http_error(401), http_error(429, code="insufficient_quota")])
def test_a_bad_key_or_spent_quota_stops_the_run_at_once(cli, project, suite, mock, protocol, fault):
    mock.replies(fault)
    done = cli("run", suite(50, provider=mock.spec(protocol), concurrency=4))
    assert (done.code, mock.count <= 4, len(project.runs())) == (2, True, 0)


def test_a_server_that_is_down_stops_the_run(cli, suite, mock):
    mock.replies(HANG_UP)
    done = cli("run", suite(100, provider=mock.spec(retries=0), concurrency=1))
    assert (done.code, "could not reach" in done.out, mock.count) == (3, True, 50)


@both
def test_an_echoed_key_reaches_no_file_and_fails_no_secrets(
    cli, project, suite, mock, protocol, monkeypatch, tmp_path
):
    key = "canary-value-0451"
    monkeypatch.setenv("MINE", key)
    answers = {
        "q0": f"ok {key}",
        "q1": http_error(400, f"bad {key}"),
        "q2": Say("ok", [("f", {key: key})]),
        "q3": http_error(401, key),
    }
    mock.respond = lambda asked: answers[asked.question]
    path = suite(
        4,
        provider=mock.spec(protocol, api_key_env="MINE"),
        checks=[{"type": "no_secrets", "hard": True}],
        concurrency=1,
    )
    stopped = cli("run", path)
    assert files_holding(project.workspace.path / "journals", "bad [removed]") and not files_holding(
        tmp_path, key
    )
    answers["q3"] = "ok"
    done = cli("run", path, "--resume", "--json", "--no-redact", "--html", "r.html", "--markdown", "r.md")
    assert done.code == 1, done.err
    assert rules(done)["hard_check"]["cases"] == ["c0", "c2"]
    assert key not in stopped.err + done.out + done.err + json.dumps(trials_of(project, "candidate"))
    assert not files_holding(tmp_path, key)


@pytest.mark.parametrize(
    "drifts", [lambda asked: asked.system == "new", lambda asked: asked.question == "q1"]
)
def test_a_served_model_that_changes_reaches_the_gate(cli, suite, mock, drifts):
    mock.respond = lambda asked: Say("ok", model="m-2" if drifts(asked) else "m-1")
    assert list(rules(cli("run", suite(), "--json"))) == ["served_model"]


def test_a_moving_alias_is_refused_unless_allowed(cli, suite, mock):
    assert "allow_moving_model" in cli("run", suite(model="m-latest")).err
    assert not mock.count
    assert cli("run", suite(model="m-latest", allow_moving_model=True)).code == 0


def test_identical_variants_and_several_changes_are_pointed_out(cli, suite):
    done = cli("run", suite(variants={"a": {}, "b": {}, "c": {"system": "x", "settings": {"top_p": 1}}}))
    assert '"b" is identical to "a"' in done.err
    assert "identical_variants" in rules(cli("gate", "a", "b", "--json"), "notes")
    assert "prompt, top_p" in rules(cli("gate", "a", "c", "--json"), "notes")["several_changes"]["message"]


@pytest.mark.parametrize(
    ("options", "questions"),
    [
        (["--set", "Golden"], "bc"),
        (["--tag", "zh"], "ac"),
        (["--priority", 1], "b"),
        (["--stage", "pr"], "a"),
        (["--set", "golden", "--tag", "zh"], "c"),
    ],
)
def test_a_selection_is_run_and_recorded(cli, suite, mock, options, questions):
    cases = [
        {"input": "a", "set": "smoke", "tags": ["zh"], "priority": 2},
        {"input": "b", "set": "golden", "priority": 1},
        {"input": "c", "set": "golden", "tags": ["zh"]},
    ]
    assert cli("run", suite(cases), *options).code == 0
    assert {asked.question for asked in mock.requests} == set(questions)
    note = rules(cli("gate", "baseline", "candidate", "--json"), "notes")["selection"]["message"]
    assert f"{len(questions)} of the suite's 3 cases" in note and str(options[1]) in note


def test_a_python_agent_may_be_plain_or_async_and_may_print_or_raise(cli, project, suite):
    Path("agent.py").write_text(
        "def plain(request):\n"
        "    print('thinking')\n"
        "    assert 'checks' not in request and 'expected' not in request\n"
        "    return {'output': 'ok', 'tool_calls': [{'name': 'find', 'arguments': {}}], 'cost': 0.5}\n"
        "async def later(request):\n"
        "    return 'ok' if request['input'] == 'q0' else 1 / 0\n"
    )
    variants = {
        name: {"provider": {"type": "python", "function": f"agent.py:{name}"}} for name in ("plain", "later")
    }
    assert cli("run", suite(variants=variants), "--json").json["status"] == "incomplete"
    first = trials_of(project, "plain")[0]
    assert (first["tool_calls"], first["cost_basis"]) == ([{"name": "find", "arguments": {}}], "reported")
    assert "ZeroDivisionError" in trials_of(project, "later")[1]["error"]


def test_an_http_agent_can_ask_for_fixtures(cli, project, suite, mock):
    wants = {"tool_calls": [{"name": "find", "arguments": {}}], "finish_reason": "tool_calls"}
    mock.respond = lambda asked: Raw({"output": asked.tool_results[0]} if asked.tool_results else wants)
    assert cli("run", suite(1, provider=mock.spec("http"), fixtures={"find": "ok found"})).code == 0
    assert trials_of(project, "candidate")[0]["output"] == "ok found"
    assert mock.requests[0].body["case_id"] == "c0"


class Opinion(Check):
    calls_a_model: ClassVar[bool] = True
    provider: ProviderSpec

    async def evaluate(self, attempt):
        request = Request("judge-1", [{"role": "user", "content": attempt.output}])
        reply = await attempt.ask(self.provider, lambda provider: provider.complete(request))
        return undecided(reply.error) if reply.error else PASSED


def test_a_check_can_call_a_model_whose_cost_is_counted_apart(cli, project, suite, mock, monkeypatch):
    monkeypatch.setitem(CHECKS, "opinion", Opinion)
    opinion = {"type": "opinion", "provider": mock.spec()}
    judge = http_error(400)
    mock.respond = lambda asked: judge if asked.body["model"] == "judge-1" else Say("ok", usage={"cost": 1})
    assert "cannot be hard" in cli("run", suite(checks=[opinion | {"hard": True}])).err
    assert cli("run", suite(10, checks=[opinion])).code == 3
    judge, mock.count = Say("fine", usage={"cost": 0.25}), 0
    done = cli("run", "suite.yaml", "--retry-incomplete", "--json")
    assert (done.code, mock.count, done.json["comparison"]["candidate"]["cost"]["total"]) == (0, 20, 10)
    assert "2.5" in rules(done, "notes")["judge_cost"]["message"]
    projection = cli("run", "suite.yaml", "--pilot", 2, "--json").json["projection"]
    assert (projection["model_cost"], projection["judge_cost"], projection["trials"]) == (20, 5, 20)
    assert "pilot" in rules(cli("gate", "baseline-pilot", "candidate-pilot", "--json"))


def test_a_suite_runs_inside_a_running_event_loop(project, suite):
    async def notebook():
        return project.run_suite(suite())

    assert asyncio.run(notebook()).gates[0].status == "no-regression"
