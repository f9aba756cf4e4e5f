"""The right answers for real files from other tools."""

import pytest

from promptreg.errors import PromptregError
from tests.importers.examples import counts


@pytest.fixture
def runs_in(project, samples):
    return lambda *files, **options: project.import_runs(*(samples / file for file in files), **options).runs


def pairs(project, runs):
    return {group: count for group, count in project.compare(*runs).groups.items() if count}


@pytest.mark.parametrize("file", ["basic.json", "basic.jsonl"])
def test_promptfoo_basic(project, runs_in, file):
    runs = runs_in(f"promptfoo/{file}")
    assert [counts(run) for run in runs] == [(10, 1, 3), (6, 2, 6)]
    assert pairs(project, runs) == {
        "regressed": 2,
        "ungraded": 1,
        "incomplete": 5,
        "fixed": 1,
        "both_pass": 5,
    }


def test_promptfoo_csv_differs_only_in_the_cut_off_reply_that_it_does_not_record(runs_in):
    assert [counts(run) for run in runs_in("promptfoo/basic.csv")] == [(10, 1, 3), (7, 2, 5)]


@pytest.mark.parametrize(
    ("file", "groups", "status"),
    [
        ("run-b-candidate.json", {"regressed": 2, "both_pass": 3}, "needs-review"),
        ("run-c-dropped-and-edited.json", {"missing": 1, "edited": 1, "both_pass": 3}, "incomplete"),
    ],
)
def test_promptfoo_runs_from_separate_evals(project, runs_in, file, groups, status):
    runs = runs_in("promptfoo/run-a-baseline.json", f"promptfoo/{file}")
    assert (pairs(project, runs), project.gate(*runs).status) == (groups, status)


def test_promptfoo_repeats(runs_in):
    shapes = [
        (run.manifest.summary.cases.total, run.manifest.summary.repeats, counts(run))
        for run in runs_in("promptfoo/repeat.json")
    ]
    assert shapes == [(3, 3, (9, 0, 0)), (3, 3, (2, 4, 3))]


def test_promptfoo_human_ratings(project, runs_in):
    results = project.results(runs_in("promptfoo/human-rated.json")[1])
    assert set(results[results["case_id"] == "R-002"]["trial_result"]) == {"fail"}
    labels = project.sql("SELECT value, comment FROM labels ORDER BY 1").to_numpy().tolist()
    assert labels == [["fail", "second rater: 语气太生硬"], ["pass", "first rater: override"]]


def test_promptfoo_with_no_cases(runs_in):
    with pytest.raises(PromptregError, match="no cases"):
        runs_in("promptfoo/zero-cases.json")


def test_inspect(project, runs_in):
    runs = runs_in("inspect/baseline.eval", "inspect/candidate.eval")
    assert [counts(run) for run in runs] == [(8, 2, 0), (5, 3, 2)]
    assert pairs(project, runs) == {"regressed": 2, "incomplete": 1, "fixed": 1, "both_pass": 1}


def test_inspect_json_and_cancelled_logs(runs_in):
    runs = runs_in("inspect/candidate.json", "public/inspect_popularity_cancelled.json")
    assert [counts(run) for run in runs] == [(1, 2, 1), (2, 1, 0)]


def test_deepeval(runs_in):
    assert counts(runs_in("deepeval/candidate-skip-missing.json")[0]) == (3, 1, 1)
    plain, wrapped = runs_in("deepeval/baseline.json", "deepeval/baseline.latest_test_run.json")
    assert plain.revision == wrapped.revision


def test_pydantic_evals(project, runs_in):
    (run,) = runs_in("pydantic-evals/candidate.json")
    results = project.results(run)
    assert run.manifest.summary.cases.total == 5
    assert set(results[results["trial_result"] == "incomplete"]["input"]) == {"Shipping cost?", "Say hello."}


def test_cookbook_csv(runs_in):
    runs = runs_in("public/promptfoo_cookbook_classification.csv")
    assert [run.manifest.summary.cases.total for run in runs] == [68] * 15
    assert [counts(run)[0] for run in runs if run.manifest.variant.model.endswith("T-0.0")] == [48, 64, 65]


def test_promptfoo_version_2(runs_in):
    runs = runs_in("public/promptfoo_v2_node_package.json")
    assert (len(runs), [sum(column) for column in zip(*map(counts, runs), strict=True)]) == (8, [0, 8, 8])
    assert sum(run.manifest.summary.trials.ungraded for run in runs) == 8


def test_tau_bench(runs_in):
    (run,) = runs_in(
        "tau_bench/gpt-4o-airline.json", mapping=["case_id=task_id", "result=reward", "messages=traj"]
    )
    summary = run.manifest.summary
    assert (summary.cases.total, summary.repeats, summary.trials.passed) == (50, 4, 84)
    assert [round(rate, 3) for rate in summary.pass_hat_k] == [0.420, 0.273, 0.220, 0.200]


def test_pandalm_pairs(runs_in):
    mapping = ["case_id=idx", "input=instruction", "input=input", "output=response1", "output=response2"]
    runs = runs_in("pandalm/testset-v1.json", mapping=mapping)
    assert [(run.name, run.manifest.summary.cases.total) for run in runs] == [
        ("response1", 999),
        ("response2", 999),
    ]
