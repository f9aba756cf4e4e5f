"""Fresh trials tell a regression from noise."""

from pathlib import Path

import pytest

from tests.mock_provider import Say, http_error
from tests.runner.reading import rules
from tests.runner.simulation import SCENARIOS, Releases


def candidate_says(mock, *answers):
    """On q0, in turn, and the last from then on."""
    waiting = list(answers)

    def respond(asked):
        if (asked.system, asked.question) != ("new", "q0"):
            return "ok"
        return waiting.pop(0) if waiting[1:] else waiting[0]

    mock.respond = respond


def rerun(done):
    (one,) = done.json["reruns"]
    return one["outcome"], one["rounds"], one["baseline_passes"], one["candidate_passes"]


def test_a_broken_case_is_confirmed_and_its_re_runs_stay_out_of_the_rates(cli, project, suite, mock):
    candidate_says(mock, "no")
    done = cli("run", suite(30), "--json")
    assert (done.code, rerun(done)) == (1, ("confirmed", 4, 4, 0))
    assert done.json["comparison"]["candidate"]["trials"]["total"] == 30
    assert project.run("candidate-reruns").listing.role == "confirmation"
    later = project.gate("baseline", "candidate")
    assert later.evidence.reruns["c0"].in_words() == "confirmed: baseline 4 of 4, candidate 0 of 4"


def test_more_regressed_cases_need_more_evidence(cli, suite, mock):
    mock.respond = lambda asked: "ok" if asked.system == "old" else "no"
    assert {one["rounds"] for one in cli("run", suite(3), "--json").json["reruns"]} == {5}


def test_a_slip_is_noise(cli, suite, mock):
    candidate_says(mock, "no", "ok")
    done = cli("run", suite(30), "--json")
    assert (done.code, rerun(done)) == (0, ("noise", 2, 2, 2))


def test_without_confirmation_the_case_stays_open(cli, suite, mock):
    candidate_says(mock, "no", "ok")
    assert (cli("run", suite(30), "--no-confirm").code, mock.count) == (4, 60)


@pytest.mark.parametrize("answer", [http_error(400), Say("ok", headers={"X-OpenRouter-Cache-Status": "HIT"})])
def test_errors_and_cached_replies_settle_nothing(cli, suite, mock, answer):
    candidate_says(mock, "no", answer)
    done = cli("run", suite(30, provider=mock.spec("openrouter")), "--json")
    assert (done.code, rerun(done)) == (4, ("open", 20, 20, 0))


@pytest.mark.parametrize("by_policy", [False, True])
def test_a_hard_check_broken_in_a_re_run_blocks(cli, suite, mock, by_policy):
    candidate_says(mock, "no", "ok pin", "ok")
    checks = [
        {"type": "contains", "value": "ok"},
        {"type": "not_contains", "value": "pin", "hard": not by_policy},
    ]
    done = cli(
        "run", suite(30, checks=checks, policy={"hard_checks": ["not_contains"] * by_policy}), "--json"
    )
    assert (rerun(done)[0], list(rules(done))) == ("noise", ["hard_check", "regressed_cases"])
    assert "In c0, a re-run broke it." in rules(done)["hard_check"]["message"]


def test_retrying_another_case_keeps_what_the_re_runs_showed(cli, suite, mock):
    candidate_says(mock, "no", "ok pin", "ok")
    usual = mock.respond
    mock.respond = lambda asked: http_error(400) if asked.question == "q1" else usual(asked)
    checks = [{"type": "contains", "value": "ok"}, {"type": "not_contains", "value": "pin", "hard": True}]
    cli("run", suite(30, checks=checks))
    mock.replies("ok")
    assert list(rules(cli("run", "suite.yaml", "--retry-incomplete", "--json"))) == [
        "hard_check",
        "regressed_cases",
    ]


@pytest.fixture
def broken_in_a_rerun(cli, suite, mock):
    candidate_says(mock, "no", "ok pin", "ok")
    checks = [{"type": "contains", "value": "ok"}, {"type": "not_contains", "value": "pin", "hard": True}]
    assert cli("run", suite(30, checks=checks, policy={"margin": 0.3}), "--markdown", "r.md").code == 1
    assert "In a re-run" in Path("r.md").read_text()
    return checks


def test_a_hard_check_broken_in_a_re_run_blocks_against_any_baseline(cli, mock, broken_in_a_rerun):
    mock.replies("ok again")
    cli("run", "suite.yaml", "--variant", "baseline", "--no-gate")
    cli("bundle", "baseline", "candidate", "-o", "both.zip")
    cli("import", "both.zip", "--workspace", "other")
    for workspace in ("workspace", "other"):
        assert "hard_check" in rules(cli("gate", "baseline", "candidate", "--json", "--workspace", workspace))


@pytest.mark.parametrize(("forbidden", "code"), [("pin", 1), ("password", 0)])
def test_grading_again_grades_the_re_runs_too(cli, suite, broken_in_a_rerun, forbidden, code):
    usual, hard = broken_in_a_rerun
    suite(30, checks=[usual, hard | {"value": forbidden}, {"type": "length", "max": 99}])
    for run in ("baseline", "candidate"):
        cli("grade", run, "suite.yaml")
    assert cli("gate", "baseline-graded", "candidate-graded").code == code
    assert cli("verify").code == 0


def test_a_confirmed_case_stays_confirmed_when_graded_again(cli, suite, mock):
    candidate_says(mock, "no")
    cli("run", suite(30, policy={"margin": 0.3}))
    suite(30, checks=[{"type": "contains", "value": "ok"}, {"type": "length", "max": 99}])
    for run in ("baseline", "candidate"):
        cli("grade", run, "suite.yaml")
    assert list(rules(cli("gate", "baseline-graded", "candidate-graded", "--json"))) == [
        "confirmed_regression"
    ]


def test_re_runs_served_by_another_model_reach_the_gate(cli, suite, mock):
    candidate_says(mock, "no", Say("ok", model="m-2"))
    assert list(rules(cli("run", suite(30), "--json"))) == ["served_model"]


def test_re_runs_cut_short_by_the_budget_stay_open_and_resume(cli, suite, mock):
    mock.respond = lambda asked: Say(
        "no" if (asked.system, asked.question) == ("new", "q0") else "ok", usage={"cost": 1}
    )
    done = cli("run", suite(30), "--max-cost", 64, "--json")
    assert (done.code, rerun(done)) == (4, ("open", 2, 2, 0))
    assert (rerun(cli("run", "suite.yaml", "--resume", "--json")), mock.count) == (("confirmed", 4, 4, 0), 68)


def test_simulated_releases_are_stopped_at_the_stated_rates(project):
    """The two cells that need the fewest distinct gates. The benchmark runs them all, with more releases."""
    releases = Releases(project.workspace)
    for name in ("no change", "three broken cases"):
        assert releases.stopped(name, 400) == pytest.approx(SCENARIOS[name].stopped, abs=3)


def test_a_check_that_becomes_hard_later_is_looked_for_in_the_re_runs(cli, suite, mock):
    candidate_says(mock, "no", "ok pin", "ok")
    checks = [{"type": "contains", "value": "ok"}, {"type": "not_contains", "value": "pin"}]
    assert (
        cli(
            "run", suite(30, checks=checks, policy={"stages": {"canary": {"hard_checks": ["not_contains"]}}})
        ).code
        == 0
    )
    assert "hard_check" in rules(cli("gate", "baseline", "candidate", "--stage", "canary", "--json"))
