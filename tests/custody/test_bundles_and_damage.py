import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from promptreg import Project
from tests.builders import add_run, open_text_pair, trial, trials
from tests.reviewing import Desk, prefers


def events(path):
    return [event.to_row() for event in Project(path).workspace.ledger.everything()]


def test_two_workspaces_that_labelled_apart_merge_alike_in_either_order(project, cli):
    runs = open_text_pair(project, 40)
    review = Desk(project, runs, raters=2).review
    cli("bundle", "-o", "start.zip")
    for rater, word, count in (("Ann", "new", 30), ("Bo", "old", 12)):
        cli("import", "start.zip", "--workspace", rater)
        add_run(Project(rater), trials("p"), "both import this")
        Desk(Project(rater), runs, review=review).label(rater, count, prefers(word))
        cli("bundle", "-o", f"{rater}.zip", "--workspace", rater)
    for workspace, files in (("one", ["Ann.zip", "Bo.zip", "Ann.zip"]), ("other", ["Bo.zip", "Ann.zip"])):
        for file in files:
            assert cli("import", file, "--workspace", workspace).code == 0
    one, other = (
        cli("review", "status", "before", "after", "--json", "--workspace", name).json
        for name in ("one", "other")
    )
    assert one == other
    assert one["majority"] == {"baseline": 0, "candidate": 18, "tie": 12}
    assert events("one") == events("other")


def test_ci_hands_over_its_runs_and_gates_on_what_was_decided(project, cli):
    ci = Project("ci")
    add_run(ci, trials("p" * 30), "old")
    add_run(ci, trials("f" + "p" * 29, output="new"), "new", policy={"min_pass_rate": 0.9})
    cli("bundle", "-o", "ci.zip", "--workspace", "ci")
    cli("import", "ci.zip")
    Desk(project, open_text_pair(project, 3)).label("Unrelated", 3, lambda _: ["tie"])
    Desk(project, project.pair("old", "new")).label("Ann", 2, prefers("new"))
    cli("triage", "set", "old", "new", "accepted", "c0", "--by", "Ann")
    project.verdict("old", "new", "keep", by="Ann", reason="Intended")
    cli("bundle", "old", "new", "-o", "back.zip")
    cli("import", "back.zip", "--workspace", "fresh")
    gate = cli("gate", "old", "new", "--json", "--workspace", "fresh").json
    assert (gate["status"], gate["policy"]["rules"], gate["verdicts"][0]["since"]) == (
        "no-regression",
        {"min_pass_rate": 0.9},
        None,
    )
    assert "Unrelated" not in str(events("fresh"))
    assert cli("verify", "--workspace", "fresh").code == 0


@pytest.mark.parametrize("harm", ["cut", "edit", "stray"])
def test_a_damaged_bundle_merges_nothing(project, cli, harm):
    add_run(project, trials("pf"))
    cli("bundle", "-o", "good.zip")
    with zipfile.ZipFile("good.zip") as good, zipfile.ZipFile("bad.zip", "w") as bad:
        for name in good.namelist():
            bad.writestr(
                name,
                good.read(name).replace(b'"failed":1', b'"failed":0') if harm == "edit" else good.read(name),
            )
        if harm == "stray":
            bad.writestr("../outside.txt", "x")
    if harm == "cut":
        Path("bad.zip").write_bytes(Path("good.zip").read_bytes()[:-200])
    finished = cli("import", "bad.zip", "--workspace", "other")
    assert (finished.code, "cut off or damaged" in finished.err, events("other")) == (2, True, [])


def rewrite(path, column, value):
    table = pq.read_table(path)
    index = table.schema.get_field_index(column)
    pq.write_table(
        table.set_column(index, column, pa.array([value] * len(table), table.schema.field(column).type)), path
    )


HARM = {
    "no longer give its revision": lambda folder: rewrite(folder / "trials.parquet", "output", "forged"),
    "table of cases": lambda folder: rewrite(folder / "cases" / "0.parquet", "result", "pass"),
    "figures in its manifest": lambda folder: (folder / "manifest.json").write_text(
        (folder / "manifest.json").read_text().replace('"failed":1', '"failed":0')
    ),
    "cannot be read": lambda folder: (folder / "trials.parquet").write_bytes(b"PAR1 torn"),
    "manifest.json is missing": lambda folder: (folder / "manifest.json").unlink(),
}


@pytest.mark.parametrize("fault", HARM)
def test_verify_names_a_damaged_run_and_its_verdict_and_the_rest_still_work(project, cli, fault):
    sound, hurt = add_run(project, trials("pp"), "sound"), add_run(project, trials("pf"), "hurt")
    project.verdict(sound, hurt, "reject", by="Ann", reason="Worse")
    assert cli("verify").code == 0
    HARM[fault](project.workspace.tables(hurt.revision).folder)
    finished = cli("verify", "--json")
    run_fault, verdict_fault = finished.json["faults"]
    assert (finished.code, "default/hurt" in run_fault, fault in run_fault, "verdict" in verdict_fault) == (
        1,
        True,
        True,
        True,
    )
    assert (cli("runs").code, cli("gate", "sound", "sound").code) == (0, 0)


@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        ("UPDATE events SET body = replace(body, 'reject', 'keep')", "was changed after it was saved"),
        ("DELETE FROM events WHERE kind = 'labelled'", "rests on 2 label, review or triage records"),
    ],
)
def test_verify_names_lost_or_altered_evidence(project, cli, statement, fault):
    runs = open_text_pair(project, 3)
    Desk(project, runs).label("Ann", 2, prefers("old"))
    project.verdict(*runs, "reject", by="Ann", reason="Worse")
    with project.workspace.ledger.transaction() as ledger:
        ledger.execute(statement)
    assert fault in cli("verify").out


def test_a_purge_removes_text_everywhere_and_keeps_the_record(project, cli):
    check = [{"name": "tone", "result": "fail", "reason": "SECRET reason"}]
    rows = [
        trial("a", None, input="SECRET in", output="SECRET out", checks=check, system_prompt="SECRET prompt"),
        trial("b", error="SECRET"),
    ]
    add_run(project, [trial("b")], "old")
    add_run(project, rows, "new")
    project.verdict("old", "new", "reject", by="Ann", reason="Rude")
    before = cli("compare", "old", "new", "--json").json
    cli("bundle", "-o", "before.zip")
    assert (cli("purge", "new").code, cli("purge", "new", "--yes").code) == (2, 0)
    cli("bundle", "-o", "after.zip")
    cli("import", "before.zip")
    cli("import", "before.zip", "after.zip", "--workspace", "other")
    for workspace in (project.workspace.path, Path("other")):
        stored = [str(pq.read_table(path).to_pylist()) for path in workspace.rglob("*.parquet")]
        assert "SECRET" not in str(stored) + "".join(path.read_text() for path in workspace.rglob("*.json"))
        assert cli("compare", "old", "new", "--json", "--workspace", workspace).json == before
        assert cli("verify", "--workspace", workspace).code == 0


def test_a_backup_of_a_workspace_with_a_damaged_run_restores_the_rest(project, cli):
    add_run(project, trials("pp"), "sound")
    damaged = add_run(project, trials("pf"), "cut")
    (project.workspace.tables(damaged.revision).folder / "trials.parquet").write_bytes(b"PAR1")
    done = cli("bundle", "-o", "backup.zip")
    assert (done.code, "default/cut" in done.err) == (1, True)
    assert cli("import", "backup.zip", "--workspace", "other").code == 0
    assert cli("gate", "sound", "sound", "--workspace", "other").code == 0
