"""A later gate or verdict on a suite's runs asks no less than the run did."""

from pathlib import Path

import pytest

from tests.builders import add_run, trial
from tests.mock_provider import Say
from tests.runner.reading import rules

TWO_SETS = [{"case_id": name, "input": name, "set": name} for name in ("smoke", "golden")]
KEEP = ("verdict", "baseline", "candidate", "keep", "--by", "Ann", "--reason", "Fine")


def steady_agent(suite, **fields):
    Path("agent.py").write_text(
        "def reply(request): return {'output': request['system'], 'latency_ms': 9000}"
    )
    usual = {"variants": {"baseline": {"system": "ok"}, "candidate": {"system": "ok too"}}}
    return suite(provider={"type": "python", "function": "agent.py:reply"}, **usual | fields)


def test_a_stage_whose_cases_did_not_run_is_incomplete(cli, suite):
    assert cli("run", suite(TWO_SETS), "--stage", "pr").code == 0
    assert cli("gate", "baseline", "candidate").code == 0
    for stage in ("merge", "canary"):
        assert list(rules(cli("gate", "baseline", "candidate", "--stage", stage, "--json"))) == [
            "stage_not_run"
        ]
    assert cli("run", "suite.yaml", "--stage", "merge", "--set", "smoke").code == 3


def test_a_stage_with_no_cases_is_incomplete(cli, suite):
    done = cli("run", suite(), "--stage", "pr", "--json")
    assert (done.code, done.json["status"]) == (3, "incomplete")


def test_the_stage_of_the_run_holds_when_none_is_named(cli, suite):
    policy = {"stages": {"canary": {"max_p95_latency_ms": 2000}}}
    assert cli("run", steady_agent(suite, policy=policy), "--stage", "canary").code == 1
    assert (cli("gate", "baseline", "candidate").code, cli(*KEEP).code) == (1, 2)


def test_a_tightened_policy_holds_although_the_outputs_are_the_same(cli, suite):
    assert cli("run", steady_agent(suite, policy={"max_p95_latency_ms": 10000})).code == 0
    assert cli("run", steady_agent(suite, policy={"max_p95_latency_ms": 2000})).code == 1
    assert cli("gate", "baseline", "candidate").code == 1


def test_a_name_means_the_last_run_even_if_it_repeats_an_earlier_one(cli, suite):
    for prompt, code in (("bad", 1), ("ok too", 0), ("bad", 1)):
        cli(
            "run",
            steady_agent(suite, variants={"baseline": {"system": "ok"}, "candidate": {"system": prompt}}),
        )
        assert cli("gate", "baseline", "candidate").code == code


def test_a_run_that_comes_out_the_same_again_keeps_its_date(project, cli, suite):
    cli("run", steady_agent(suite))
    first = project.run("baseline").listing.recorded_at
    cli("run", "suite.yaml")
    assert project.run("baseline").listing.recorded_at == first


def test_cases_that_the_graded_runs_lack_are_incomplete(project, cli, suite):
    for name in ("before", "after"):
        add_run(project, [trial("c0", None, input="q0", output=f"ok {name}")], name)
        cli("grade", name, suite(2))
    done = cli("gate", "before-graded", "after-graded", "--json")
    assert rules(done)["incomplete_cases"]["cases"] == ["c1"]


def test_grading_keeps_to_the_selection_that_was_run(cli, suite):
    cli("run", suite(TWO_SETS), "--stage", "pr")
    assert cli("grade", "candidate", "suite.yaml", "--json").json["runs"][0]["cases"]["total"] == 1


@pytest.mark.parametrize("protocol", ["openai", "anthropic"])
def test_an_approval_in_the_same_reply_did_not_come_first(cli, suite, mock, protocol):
    mock.respond = lambda asked: Say(calls=[("approve", {}), ("refund", {})])
    rule = {"type": "tool_rule", "tool": "refund", "unless_after": "approve", "hard": True}
    assert "hard_check" in rules(cli("run", suite(checks=[rule], provider=mock.spec(protocol)), "--json"))
    assert cli("grade", "candidate", "suite.yaml", "--json").json["runs"][0]["cases"]["fail"] == 2


def test_no_variant_is_skipped_beside_a_reused_run_of_none_of_them(project, cli, suite):
    add_run(project, [trial(f"c{n}", {"contains": "pass"}, input=f"q{n}") for n in range(2)], "imported")
    gates = cli("run", suite(), "--baseline", "imported", "--json").json["gates"]
    assert [gate["comparison"]["candidate"]["name"] for gate in gates] == ["baseline", "candidate"]


def test_history_keeps_a_break_that_was_reverted(cli, suite):
    for prompt in ("ok", "bad", "ok"):
        cli("run", steady_agent(suite, variants={"agent": {"system": prompt}}), "--no-gate")
    assert "first failed in" in cli("history", "s", "--case", "c0").out


def test_the_grading_suites_policy_holds_beside_the_declared_one(cli, suite):
    cli("run", suite(policy={"min_pass_rate": 0}))
    suite(checks=[{"name": "leak", "type": "not_contains", "value": "ok"}], policy={"hard_checks": ["leak"]})
    for run in ("baseline", "candidate"):
        cli("grade", run, "suite.yaml")
    assert "hard_check" in rules(cli("gate", "baseline-graded", "candidate-graded", "--json"))
