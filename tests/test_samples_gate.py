"""The gate, the review and the judges' figures on real files."""

import json
from itertools import permutations

import pytest

from tests.builders import add_run
from tests.judges import import_pandalm


@pytest.mark.parametrize(
    ("candidate", "code", "pairs"),
    [
        ("run-b-candidate", 4, {"regressed": 2, "both_pass": 3}),
        ("run-c-dropped-and-edited", 3, {"missing": 1, "edited": 1, "both_pass": 3}),
    ],
)
def test_promptfoo_runs_are_gated_from_their_files(samples, cli, candidate, code, pairs):
    finished = cli(
        "gate", *(samples / "promptfoo" / f"{name}.json" for name in ("run-a-baseline", candidate)), "--json"
    )
    assert (finished.code, {group: n for group, n in finished.json["comparison"]["pairs"].items() if n}) == (
        code,
        pairs,
    )


def test_one_agents_trials_never_block_each_other(samples, project):
    episodes = json.loads((samples / "tau_bench" / "gpt-4o-airline.json").read_text())
    mapping = ["case_id=task_id", "result=reward", "messages=traj"]
    runs = [
        add_run(project, [episode for episode in episodes if episode["trial"] == n], mapping=mapping)
        for n in range(4)
    ]
    assert [project.gate(*pair).status for pair in permutations(runs, 2)] == ["needs-review"] * 12


def test_the_cookbooks_weakest_prompt_is_blocked_against_its_best(samples, project):
    runs = project.import_runs(samples / "public" / "promptfoo_cookbook_classification.csv").runs
    best, weakest = (
        next(run for run in runs if run.manifest.summary.cases.passed == passes) for passes in (65, 48)
    )
    assert project.gate(best, weakest).status == "blocked"


def test_pandalms_annotators_and_its_judge(samples, project, cli):
    import_pandalm(samples, project, cli)
    status = cli("review", "status", "response1", "response2", "--json").json
    assert status["majority"] == {"baseline": 422, "candidate": 472, "tie": 105}
    assert [round(pair["kappa"], 4) for pair in status["agreement"]["pairs"]] == [0.8520, 0.8789, 0.8617]
    (judge,) = status["judges"]
    assert (judge["agree"], judge["compared"], judge["incomplete"], round(judge["kappa"], 4)) == (
        697,
        974,
        25,
        0.4929,
    )
