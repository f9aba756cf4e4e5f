import json
import sqlite3
import stat

import pytest

from promptreg import Project, PromptregError
from tests.builders import add_run, trial, trials


def counts(run, unit="cases"):
    return tuple(run.to_json()[unit][name] for name in ("pass", "fail", "incomplete"))


@pytest.mark.parametrize(
    "fault", [{"output": None}, {"output": " \n"}, {"error": "timeout"}, {"finish_reason": "length"}], ids=str
)
def test_a_recorded_pass_on_a_faulty_output_is_incomplete(project, fault):
    assert counts(add_run(project, [trial("a", **fault), trial("b")])) == (1, 0, 1)


def test_a_tool_call_with_no_text_is_an_output(project):
    assert counts(
        add_run(project, [trial("a", output="", tool_calls=[{"name": "escalate", "arguments": {}}])])
    ) == (1, 0, 0)


def test_a_file_with_no_outputs_is_taken_at_its_word(project):
    assert counts(
        add_run(project, [{"case_id": "a", "result": "pass"}, {"case_id": "b", "result": "fail"}])
    ) == (1, 1, 0)
    assert counts(add_run(project, [{"case_id": "a", "result": "pass"}, trial("b")])) == (1, 0, 1)


def test_a_cut_off_output_can_visibly_break_a_hard_check_and_an_absent_one_cannot(project):
    run = add_run(
        project,
        [
            trial("cut", {"hard": "fail"}, finish_reason="length"),
            trial("gone", {"hard": "fail"}, output=None),
        ],
    )
    assert (counts(run), counts(run, "trials")) == ((0, 1, 1), (0, 0, 2))


@pytest.mark.parametrize(
    ("results", "check", "expected"),
    [
        ("ppf", "soft", "pass"),
        ("pf", "soft", "fail"),
        ("ppf", "hard", "fail"),
        ("ppi", "soft", "incomplete"),
        ("ffi", "soft", "fail"),
    ],
)
def test_repeats_come_to_one_result(project, results, check, expected):
    words = {"p": "pass", "f": "fail", "i": "incomplete"}
    run = add_run(project, [trial("a", {check: words[letter]}, trial=n) for n, letter in enumerate(results)])
    assert run.to_json()["cases"][expected] == 1


def test_hard_on_a_row_holds_for_its_checks(project):
    run = add_run(project, [trial("a", {"rule": "fail"}, hard=True), trial("b")])
    assert project.compare(run, run).broken == {"rule": ["a"]}


def test_a_check_that_one_trial_lacks_makes_that_trial_incomplete(project):
    run = add_run(
        project, [trial("a", {"x": "pass", "y": "pass"}, trial=1), trial("a", {"x": "pass"}, trial=2)]
    )
    assert counts(run, "trials") == (1, 0, 1)


def test_nothing_graded_has_no_pass_rate_and_unknown_cost_is_not_zero(project):
    figures = add_run(project, [trial("a", None, score=0.5, cost=0.25), trial("b", None)]).to_json()
    assert (figures["pass_rate"], figures["ungraded_cases"], figures["latency"]) == (None, 2, None)
    assert figures["scores"] == {"score": {"mean": 0.5, "stderr": None, "n": 1}}
    assert (figures["cost"]["total"], figures["cost"]["trials"]) == (0.25, 1)


def test_the_pass_rate_is_the_mean_of_the_cases_fractions(project):
    rows = [trial("a", result, trial=n) for n, result in enumerate(["pass", "fail", "fail", "fail"])] + [
        trial("b")
    ]
    assert add_run(project, rows).to_json()["pass_rate"] == (0.25 + 1) / 2


def test_revisions_follow_content_and_not_order_or_name(project):
    first = add_run(project, trials("ppf"))
    assert add_run(project, trials("ppf")[::-1], suite="other").revision == first.revision
    regraded = add_run(project, trials("ppp"))
    assert regraded.revision != first.revision
    assert regraded.manifest.dataset_revision == first.manifest.dataset_revision
    assert (
        add_run(project, trials("ppf", expected="x")).manifest.dataset_revision
        != first.manifest.dataset_revision
    )


def test_runs_are_found_by_name_suite_and_revision(project):
    old = add_run(project, trials("p", date="2026-01-01"), "v", suite="one")
    new = add_run(project, trials("f", date="2026-02-01"), "v", suite="one")
    assert project.run("v") == new
    assert project.run(old.revision[:8]) == project.run(f"one/v@{old.revision[:8]}") == old
    add_run(project, trials("i"), "v", suite="two")
    with pytest.raises(PromptregError, match="one/v, two/v"):
        project.run("v")


def test_a_workspace_works_in_any_folder_and_is_private(tmp_path):
    project = Project(tmp_path / "a[1] it's $x k=v 评测*")
    assert (
        project.gate(add_run(project, trials("pp")), add_run(project, trials("pf"))).comparison.groups[
            "regressed"
        ]
        == 1
    )
    assert len(project.sql("FROM results")) == 4
    private = [
        project.workspace.path,
        project.workspace.path / "ledger.sqlite",
        *(project.workspace.path / "runs").rglob("*"),
    ]
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in private} == {0}
    assert (project.workspace.path / ".gitignore").read_text() == "*\n"


def test_looking_makes_no_workspace(cli, project):
    assert cli("runs", "--json").json == {"runs": []}
    assert not project.workspace.path.exists()


def test_a_newer_format_is_refused_by_name(project, cli):
    manifest = project.workspace.tables(add_run(project, trials("p")).revision).folder / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 7}))
    assert "format version 7" in cli("runs").err
    with sqlite3.connect(project.workspace.path / "ledger.sqlite") as ledger:
        ledger.execute("PRAGMA user_version = 9")
    assert "format version 9" in cli("runs").err
