"""No finished call is paid for twice."""

import asyncio
import signal
import subprocess
import sys
import threading
from collections import Counter

import pytest

from tests.mock_provider import Say, http_error
from tests.runner.reading import rules, trials_of


def calls(mock):
    return Counter((asked.system, asked.question, len(asked.tool_results)) for asked in mock.requests)


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_killed_run_resumes_without_repeating_a_finished_call(cli, project, suite, mock, sent, code):
    def usual(asked):
        return "ok" if asked.tool_results else Say(None, [("find", {})])

    async def stalling(asked):
        if mock.count < 8:
            return usual(asked)
        reached.set()
        return await asyncio.sleep(60)

    reached, mock.respond = threading.Event(), stalling
    path = suite(5, concurrency=1, fixtures={"find": 1})
    with subprocess.Popen(
        [sys.executable, "-m", "promptreg", "run", path],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert reached.wait(60)
        process.send_signal(sent)
    assert (process.returncode, len(project.runs())) == (code, 0)
    (journal,) = (project.workspace.path / "journals").iterdir()
    journal.write_bytes(journal.read_bytes() + b'["half a li')
    mock.respond = usual
    done = cli("run", path, "--resume", "--json")
    assert (done.code, done.json["comparison"]["pairs"]["both_pass"]) == (0, 5)
    # Only the call that was under way is made again, not the first half of its trial.
    assert (len(calls(mock)), [call for call, count in calls(mock).items() if count > 1]) == (
        20,
        [("old", "q1", 1)],
    )


def test_max_cost_stops_within_the_limit_and_can_be_resumed(cli, suite, mock):
    mock.replies(Say("ok", usage={"cost": 0.1}))
    stopped = cli("run", suite(10, concurrency=32), "--max-cost", 0.75, "--json")
    assert (stopped.code, stopped.json["status"], mock.count) == (3, "incomplete", 7)
    assert (cli("run", "suite.yaml", "--max-cost", 2, "--resume").code, mock.count) == (0, 20)


def test_a_journal_serves_no_other_prompt(cli, suite, mock):
    mock.replies(Say("ok", usage={"cost": 1}))
    cli("run", suite(), "--max-cost", 1)
    assert (
        "no unfinished run" in cli("run", suite(variants={"baseline": {}, "candidate": {}}), "--resume").err
    )


def test_max_cost_is_refused_where_the_cost_is_unknown(cli, suite, mock):
    done = cli("run", suite(10), "--max-cost", 1)
    assert (done.code, "cost is unknown" in done.err, mock.count) == (2, True, 1)


def test_a_pilot_of_unknown_cost_projects_no_zero(cli, suite, mock):
    done = cli("run", suite(10), "--pilot", 3)
    assert ("model unknown" in done.out, mock.count) == (True, 6)


def test_retry_incomplete_redoes_only_what_errored(cli, project, suite, mock):
    answers = {"q0": "ok", "q1": "wrong", "q2": http_error(400), "q3": Say("ok", finish="length")}
    mock.respond = lambda asked: answers[asked.question]
    cli("run", suite(4))
    parent, before = project.run("candidate"), trials_of(project, "candidate")
    mock.requests.clear()
    mock.replies("ok")
    cli("run", "suite.yaml", "--retry-incomplete")
    assert set(calls(mock)) == {("old", "q2", 0), ("new", "q2", 0)}
    after = trials_of(project, "candidate")
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, True, False, True]
    assert project.run("candidate").listing.parent == parent.revision
    assert "c4" in cli("run", suite(5), "--retry-incomplete").err


def test_a_stored_baseline_is_reused_marked_and_still_re_run(cli, suite, mock):
    cases = [{"case_id": "a", "input": "a", "set": "smoke"}, {"case_id": "b", "input": "b"}]
    assert cli("run", suite(cases), "--variant", "baseline", "--no-gate").code == 0
    mock.requests.clear()
    assert cli("run", "suite.yaml", "--baseline", "baseline").code == 0
    assert {asked.system for asked in mock.requests} == {"new"}
    assert "reused_baseline" in rules(cli("gate", "baseline", "candidate", "--json"), "notes")
    mock.respond = lambda asked: "ok" if asked.system == "old" else "no"
    done = cli("run", "suite.yaml", "--baseline", "baseline", "--set", "smoke", "--json")
    assert (rules(done)["confirmed_regression"]["cases"], done.json["comparison"]["pairs"]["missing"]) == (
        ["a"],
        0,
    )
