import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from promptreg.stats import intervals
from tests.builders import jsonl, trials
from tests.importers import examples
from tests.importers.examples import as_csv, counts, imported

SCORED = as_csv(
    [
        ["编号", "问题", "旧回答", "新回答", "旧评分", "新评分"],
        *(
            [n, f"问题{n}", f"旧{n}", f"新{n}", *scores]
            for n, scores in enumerate([(3, 5), (2, "4分"), (4, 4), (5, 1), (4, "")])
        ),
    ]
)


def test_a_scored_sheet_gives_results_directions_and_labels(project, cli):
    Path("sheet.csv").write_text(SCORED, encoding="utf-8")
    runs = cli("import", "sheet.csv", "--scale", "1..5", "--pass-at", "4", "--rater", "Mei", "--json").json[
        "runs"
    ]
    assert [list(run["trials"].values()) for run in runs] == [[5, 3, 2, 0], [5, 3, 1, 1]]
    comparison = project.compare("旧回答", "新回答")
    assert comparison.directions("score") == "2 better, 1 same, 1 worse"
    assert comparison.scores["score"].difference == intervals.padded_difference(4, 0, 24, span=4)
    status = cli("review", "status", "旧回答", "新回答")
    assert "Mei" in status.out and "imported-overall-1-to-5" in status.out
    assert len(project.sql("FROM labels")) == 9


def test_scores_that_no_rubric_can_hold_become_preferences(project, cli):
    imported(project, "sheet.csv", SCORED, scale="0..100", rater="Mei")
    status = cli("review", "status", "旧回答", "新回答", "--json").json
    assert status["majority"] == {"baseline": 1, "candidate": 2, "tie": 1}


def test_a_raters_scores_decide_no_review(project):
    runs = imported(project, "sheet.csv", SCORED, scale="1..5", rater="Mei").runs
    gate = project.gate(*runs)
    assert (gate.status, len(gate.to_json()["reviews"])) == ("needs-review", 1)


def test_pass_at_grades_another_tools_scores(project):
    rows = [
        {"inputs.q": "a", "outputs.a": "x", "feedback.tone": score} | {"example_id": score}
        for score in (0.2, 0.9)
    ]
    assert counts(imported(project, "rows.json", rows, pass_at=0.5).runs[0]) == (1, 1, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--scale", "1..4"], 'row 2, column "新评分": the score 5 is outside the scale 1..4'),
        (["--scale", "5..1"], "such as 1..5"),
        (["--scale", "1..5", "--pass-at", "6"], "not on the scale"),
        (["--date", "03/04/2026"], "more than one date"),
        (["--settings", "hot"], "--settings takes an object"),
        (["--prompt-file", "absent.md"], "absent.md: cannot be opened"),
        (["--model", "a", "--model", "b", "--model", "c"], "3 times for 2 runs"),
    ],
)
def test_a_wrong_option_is_named(cli, options, message):
    Path("sheet.csv").write_text(SCORED, encoding="utf-8")
    finished = cli("import", "sheet.csv", *options)
    assert (finished.code, message in finished.err, cli("runs", "--json").json["runs"]) == (2, True, [])


def test_options_supply_what_the_file_lacks(project, cli):
    Path("sheet.csv").write_text(SCORED, encoding="utf-8")
    Path("v1.md").write_text("Be kind.")
    Path("v2.md").write_text("Be brief.")
    Path("settings.yaml").write_text("temperature: 0\n")
    cli(
        "import",
        "sheet.csv",
        "--date",
        "2026-03-01",
        "--commit",
        "abc",
        "--model",
        "small",
        "--prompt-file",
        "v1.md",
        "--prompt-file",
        "v2.md",
        "--settings",
        "settings.yaml",
        "--settings",
        '{"top_p": 1}',
    )
    old, new = project.run("旧回答"), project.run("新回答")
    assert [(v.model, v.prompt, v.settings) for v in (old.manifest.variant, new.manifest.variant)] == [
        ("small", "Be kind.", {"temperature": 0}),
        ("small", "Be brief.", {"top_p": 1}),
    ]
    assert (new.listing.recorded_at, new.listing.commit) == (datetime(2026, 3, 1, tzinfo=UTC), "abc")


def test_a_files_own_record_wins_and_the_import_says_so(project):
    result = imported(project, "log.json", examples.inspect_log(), model="other")
    assert result.runs[0].manifest.variant.model == "openai/small"
    assert "--model is not used where a file records its own." in result.notes


def test_a_date_given_later_is_kept(project):
    imported(project, "sheet.csv", SCORED)
    again = imported(project, "sheet.csv", SCORED, date="2026-03-01")
    assert (again.added, again.runs[0].listing.recorded_at.month) == (set(), 3)


def test_folders_and_patterns(cli):
    for path, results in {
        "logs/old/out.jsonl": "pp",
        "logs/new/out.jsonl": "pf",
        "logs/.hidden/x.jsonl": "f",
        "logs/README.md": "",
    }.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(jsonl(trials(results)))
    folder = cli("import", "logs", "--json").json
    assert [run["name"] for run in folder["runs"]] == ["new-out", "old-out"]
    assert "logs: Files left out: README.md." in folder["notes"]
    assert [run["added"] for run in cli("import", "logs/*/*.jsonl", "--json").json["runs"]] == [False, False]
    assert "no file matches" in cli("import", "logs/*.csv").err


def test_two_files_that_name_their_runs_alike_are_told_apart(cli):
    later = examples.promptfoo()
    later["results"]["results"].pop()
    for name, data in (("march.json", examples.promptfoo()), ("april.json", later)):
        Path(name).write_text(json.dumps(data))
    names = [run["name"] for run in cli("import", "march.json", "april.json", "--json").json["runs"]]
    assert names == ["march-old", "march-new", "april-old", "april-new"]


def test_a_large_file_reports_progress(project):
    seen = []
    imported(project, "big.jsonl", jsonl(trials("p" * 5001)), progress=lambda *report: seen.append(report))
    assert seen == [("big.jsonl", 0, None), ("big.jsonl", 5000, None)]


def test_grading_in_batches_changes_nothing(project, monkeypatch):
    rows = [
        row | {"trial": n} for n, results in enumerate(["ppfi", "pfff", "pppp"], 1) for row in trials(results)
    ]
    whole = imported(project, "a.jsonl", jsonl(rows)).runs[0].manifest
    monkeypatch.setattr("promptreg.store.grading._BATCH", 4)
    assert imported(type(project)("other"), "a.jsonl", jsonl(rows)).runs[0].manifest == whole
