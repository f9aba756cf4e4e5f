import pytest

from promptreg.compare.history import unsteady_trails
from promptreg.reports.history_charts import history_chart, measures_over_time
from tests.builders import add_run, trial, trials


@pytest.fixture
def suite(project):
    def run(name, day, rows, prompt):
        return add_run(
            project,
            [row | {"date": f"2026-03-{day:02}", "system_prompt": prompt} for row in rows],
            name,
            suite="shop",
        )

    run("v1", 1, trials("ppf"), "Escalate large refunds.")
    run("v2", 2, [*trials("pff"), trial("added")], "Escalate large refunds.")
    run("bad", 3, [*trials("fff"), trial("added")], "Whatever.")
    run("v3", 4, [*trials("fp"), trial("c2", input="reworded"), trial("added")], "Be quick.")
    project.verdict("v2", "bad", "reject", by="Lead", reason="Worse")
    return project


def test_a_case_is_followed_across_datasets_and_past_rejected_candidates(suite, cli):
    trail = cli("history", "shop", "--case", "c0", "--json").json
    assert (trail["last_pass"]["name"], trail["first_failure"]["name"]) == ("v2", "v3")
    assert cli("history", "shop", "--case", "c0", "--all", "--json").json["first_failure"]["name"] == "bad"
    said = cli("history", "shop", "--case", "c0").out
    assert "-Escalate large refunds." in said
    assert "+Be quick." in said


def test_an_edited_case_has_no_past(suite, cli):
    assert [run["result"] for run in cli("history", "shop", "--case", "c2", "--json").json["runs"]] == [
        "edited",
        "edited",
        "pass",
    ]


def test_the_grid_tells_broken_from_flaky(suite):
    trails, total = unsteady_trails(suite.workspace, suite.history("shop"), 2)
    assert total == 3
    assert trails[0].case_id == "c0"
    flaky = {
        trail.case_id: trail.is_flaky
        for trail in unsteady_trails(suite.workspace, suite.history("shop"), 9)[0]
    }
    assert flaky == {"c0": False, "c1": True, "c2": False}


def test_no_line_crosses_a_change_of_dataset(suite):
    runs = suite.history("shop", everything=True)
    ((title, measure),) = measures_over_time(runs).items()
    line = history_chart(runs, title, measure, {}).data[0].y
    assert [value and round(value) for value in line] == [67, None, 50, 25, None, 75, None]


def test_a_base_commit_run_again_neither_mends_a_case_nor_makes_it_flaky(project, cli):
    for day, (commit, result) in enumerate(
        [("base", "p"), ("first", "f"), ("base", "p"), ("second", "f")], 1
    ):
        add_run(
            project,
            trials(result, commit=commit, system_prompt=commit, date=f"2026-03-0{day}", latency_ms=day),
            "prod",
        )
    trail = cli("history", "default", "--case", "c0", "--json").json
    assert (trail["summary"], trail["flaky"]) == (
        "Last passed in prod (commit base), and first failed in prod (commit first).",
        False,
    )
