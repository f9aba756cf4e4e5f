import json
from pathlib import Path

import pytest

from promptreg import PromptregError, summarize_regression
from tests.builders import add_run, jsonl, trial, trials


def change(project, after="f" + "p" * 29, prompt="new", **fields):
    return (
        add_run(project, trials("p" * 30, system_prompt="old", **fields), "old"),
        add_run(project, trials(after, system_prompt=prompt, **fields), "new"),
    )


@pytest.mark.parametrize(
    ("finding", "code"), [("confirmed", 1), ("noise", 0), ("accepted", 0), ("wrong-test", 0)]
)
def test_triage_closes_or_confirms_a_regression(project, cli, finding, code):
    change(project)
    assert cli("gate", "old", "new").code == 4
    cli("triage", "set", "old", "new", finding, "c0", "--by", "Ann", "--cause", "prompt")
    gated = cli("gate", "old", "new")
    assert (gated.code, "c0" in gated.out) == (code, True)
    cli("triage", "set", "old", "new", "open", "c0", "--by", "Ann")
    assert cli("gate", "old", "new").code == 4


@pytest.mark.parametrize(("finding", "code"), [("accepted", 0), ("noise", 1)])
def test_only_an_accepted_change_leaves_the_drop_tests(project, cli, finding, code):
    change(project, "f" * 8 + "p" * 22)
    cli("triage", "set", "old", "new", finding, *(f"c{i}" for i in range(8)), "--by", "Ann")
    assert cli("gate", "old", "new").code == code


def test_triage_holds_for_the_same_change_only(project, cli):
    change(project)
    cli("triage", "set", "old", "new", "accepted", "c0", "--by", "Ann")
    assert project.gate(*change(project, latency_ms=5)).status == "no-regression"
    assert project.gate(*change(project, prompt="another")).status == "needs-review"
    assert project.gate(*change(project, expected="edited")).status == "needs-review"


def test_runs_that_record_no_variant_do_not_inherit_triage(project, cli):
    add_run(project, trials("p" * 30), "old")
    add_run(project, trials("f" + "p" * 29), "new")
    add_run(project, trials("f" + "p" * 29, output="other"), "next")
    cli("triage", "set", "old", "new", "accepted", "c0", "--by", "Ann")
    assert (cli("gate", "old", "new").code, cli("gate", "old", "next").code) == (0, 4)


def test_ci_honours_a_triage_file_with_no_workspace(project, cli):
    change(project)
    cli(
        "triage",
        "set",
        "old",
        "new",
        "wrong-test",
        "c0",
        "--by",
        "安",
        "--note",
        "期望已过时",
        "--follow-up",
        "add-to-gate",
    )
    cli("triage", "export", "old", "new", "-o", "triage.yaml")
    Path("a.jsonl").write_text(jsonl(trials("p" * 30, system_prompt="old", latency_ms=1)))
    Path("b.jsonl").write_text(jsonl(trials("f" + "p" * 29, system_prompt="new", latency_ms=1)))
    assert cli("gate", "a.jsonl", "b.jsonl", "--workspace", "ci").code == 4
    assert cli("gate", "a.jsonl", "b.jsonl", "--workspace", "ci", "--triage", "triage.yaml").code == 0
    cli("triage", "cases", "old", "new", "-o", "replay.jsonl")
    case = json.loads(Path("replay.jsonl").read_text())
    assert (case["case_id"], case["input"], case["set"]) == ("replay-c0", "question c0", "failure-replay")


def test_nothing_keeps_a_broken_hard_check(project, cli):
    add_run(project, [trial("a", {"hard": "pass"})], "old")
    add_run(project, [trial("a", {"hard": "fail"})], "new")
    cli("triage", "set", "old", "new", "accepted", "a", "--by", "Ann")
    refused = cli("verdict", "old", "new", "keep", "--by", "Ann", "--reason", "Ship it", "--override")
    assert (refused.code, cli("gate", "old", "new").code) == (2, 1)
    assert cli("verdicts", "--json").json == {"verdicts": []}


def test_keeping_against_the_gate_is_an_override_everywhere(project, cli):
    change(project)
    keep = ("verdict", "old", "new", "keep", "--by", "Ann", "--reason", "The case is retired")
    assert "takes an override" in cli(*keep).err
    assert cli(*keep, "--override").code == 0
    cli("gate", "old", "new", "--markdown", "report.md")
    for text in (
        cli("runs").out,
        cli("verdicts", "RETIRED").out,
        cli("history", "default").out,
        cli("gate", "old", "new").out,
        Path("report.md").read_text(),
    ):
        assert "keep (override)" in text


def test_a_verdict_keeps_its_counts_and_shows_later_evidence(project, cli):
    baseline, candidate = change(project)
    first = project.verdict(baseline, candidate, "revise", by="Ann", reason="Look at c0")
    assert first.side("candidate")["cases"] == {"total": 30, "pass": 29, "fail": 1, "incomplete": 0}
    assert (first.side("baseline")["run_revision"], first.side("candidate")["run_revision"]) == (
        baseline.revision,
        candidate.revision,
    )
    cli("triage", "set", "old", "new", "noise", "c0", "--by", "Bo")
    assert (
        "1 new label, review or triage record; the gate now says no-regression"
        in cli("gate", "old", "new").out
    )
    second = project.verdict(baseline, candidate, "keep", by="Ann", reason="Noise")
    assert (second.record.supersedes, len(second.record.evidence)) == (first.id, 1)
    listed = cli("verdicts", "--json").json["verdicts"]
    assert [(v["choice"], v["superseded"], v["gate"]["status"]) for v in listed] == [
        ("keep", False, "no-regression"),
        ("revise", True, "needs-review"),
    ]


def test_keep_moves_the_baseline_and_superseding_it_moves_it_back(project):
    first, second, third = (add_run(project, trials("pp", output=text), suite="shop") for text in "abc")
    with pytest.raises(PromptregError, match="no baseline yet"):
        project.run("@baseline")
    project.verdict(first, second, "keep", by="Ann", reason="Fine")
    project.verdict("@baseline", third, "keep", by="Ann", reason="Fine")
    assert project.run("shop/@baseline") == third
    project.verdict(second, third, "reject", by="Ann", reason="On reflection")
    assert project.run("@baseline") == second


def test_the_pytest_assertion_gives_every_reason(project):
    baseline, candidate = change(project, "fi" + "p" * 28)
    with pytest.raises(AssertionError, match=r"(?s)says incomplete.*c1.*needs-review.*c0"):
        project.assert_no_regression(baseline, candidate)
    assert project.assert_no_regression(baseline, baseline).exit_code == 0


def rows(**results):
    return [{"case_id": case_id, "result": result} for case_id, result in results.items()]


def test_one_runs_status_against_its_inventory():
    assert summarize_regression(rows(a="pass", b="pass"), ["a", "b"]) == {
        "status": "checks-passed",
        "failed_cases": [],
        "evaluated": 2,
    }
    assert summarize_regression(rows(a="pass", b="fail"), ["a", "b"]) == {
        "status": "regression",
        "failed_cases": ["b"],
        "evaluated": 2,
    }
    partial = summarize_regression(rows(a="fail", b="incomplete"), ["a", "b", "c"])
    assert (partial["status"], partial["failed_cases"], partial["evaluated"]) == ("incomplete", ["a"], 1)


@pytest.mark.parametrize(
    ("results", "inventory", "reason"),
    [
        (rows(a="pass"), None, "missing"),
        (rows(a="pass"), [], "empty"),
        (rows(a="pass"), "a", "malformed"),
        (rows(a="pass"), [["a"]], "malformed"),
        (rows(a="pass"), ["a", "a"], "duplicate"),
        (None, ["a"], "malformed"),
        (["a"], ["a"], "malformed"),
        (rows(z="pass"), ["a"], "unexpected"),
        (rows(a="pass") * 2, ["a"], "duplicate"),
        (rows(a="PASSED"), ["a"], "unknown"),
        (rows(a=["pass"]), ["a"], "unknown"),
        ([], ["a"], "missing"),
    ],
)
def test_a_doubtful_inventory_or_row_is_incomplete(results, inventory, reason):
    summary = summarize_regression(results, inventory)
    assert summary["status"] == "incomplete"
    assert reason in summary["reason"]
