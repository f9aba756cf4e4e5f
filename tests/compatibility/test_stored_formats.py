"""Workspaces as released versions wrote them. Never make these again: every release must open them as they are."""

import shutil
from pathlib import Path

from tests.builders import add_run, trials

HERE = Path(__file__).parent


def test_a_workspace_of_format_version_1_opens_whole(project, cli):
    shutil.copytree(HERE / "version-1", project.workspace.path)
    assert cli("verify", "--json").json == {"ok": True, "runs": 2, "verdicts": 1, "faults": []}
    gate = cli("gate", "old", "new", "--json").json
    assert (gate["status"], gate["policy"]["rules"], gate["policy"]["chosen_after_results"]) == (
        "no-regression",
        {"min_pass_rate": 0.5},
        False,
    )
    assert {group: n for group, n in gate["comparison"]["pairs"].items() if n} == {
        "regressed": 1,
        "fixed": 1,
        "both_pass": 10,
    }
    assert [(entry["case"], entry["finding"], entry["note"]) for entry in gate["triage"]] == [
        ("c0", "accepted", "有意的改动")
    ]
    assert [(verdict["choice"], verdict["since"]) for verdict in gate["verdicts"]] == [("keep", None)]
    review = cli("review", "status", "old", "new", "--json").json
    assert (review["majority"], review["decision"]["state"]) == (
        {"baseline": 1, "candidate": 8, "tie": 0},
        "cleared",
    )
    assert project.results("shop/@baseline")["output"].tolist()[0] == "新 answer 0"
    assert project.gate("@baseline", add_run(project, trials("p"), suite="shop")).status == "incomplete"


def test_the_same_trials_still_give_the_same_revision(project, cli):
    shutil.copytree(HERE / "version-1", project.workspace.path)
    cli("export", "new", "--no-redact", "-o", "register.jsonl")
    assert project.import_runs("register.jsonl", name="again").runs[0].revision == project.run("new").revision
