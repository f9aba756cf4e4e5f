import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.builders import add_run, trial, trials


def gate_of(project, before, after, **options):
    return project.gate(add_run(project, before), add_run(project, after), **options)


def rules(gate):
    return {reason.rule: reason.status for reason in gate.reasons}


def scored(values, result="pass"):
    return [trial(f"c{i}", result, score=value) for i, value in enumerate(values)]


SCENES = {
    "the same results": (trials("ppf"), trials("ppf", model="m"), "no-regression", {}),
    "a hard check that the baseline breaks too": (
        [trial("a", {"hard": "fail"}), trial("b")],
        [trial("a", {"hard": "fail"}), trial("b", output="x")],
        "blocked",
        {"hard_check": "blocked"},
    ),
    "a check that only the baseline calls hard": (
        [*trials("p" * 30), trial("a", {"hard": "pass"})],
        [*trials("p" * 30), trial("a", None, checks=[{"name": "hard", "result": "fail"}])],
        "blocked",
        {"hard_check": "blocked", "regressed_cases": "needs-review"},
    ),
    "a priority-1 failure on both sides": (
        [trial("a", "fail", priority=1), trial("b")],
        [trial("a", "fail"), trial("b")],
        "blocked",
        {"priority_1": "blocked"},
    ),
    "five of five flips": (
        trials("p" * 200),
        trials("f" * 5 + "p" * 195),
        "blocked",
        {"significant_drop": "blocked", "regressed_cases": "needs-review"},
    ),
    "four flips, which chance explains": (
        trials("p" * 200),
        trials("f" * 4 + "p" * 196),
        "needs-review",
        {"regressed_cases": "needs-review"},
    ),
    "exactly five points": (
        trials("p" * 20),
        trials("f" + "p" * 19),
        "needs-review",
        {"regressed_cases": "needs-review"},
    ),
    "a dropped case": (trials("ppf"), trials("pp"), "incomplete", {"missing_cases": "incomplete"}),
    "an error on the baseline": (
        trials("pi"),
        trials("pp"),
        "incomplete",
        {"incomplete_cases": "incomplete"},
    ),
    "nothing passes": (
        trials("ff"),
        trials("ff", model="m"),
        "needs-review",
        {"none_passes": "needs-review"},
    ),
    "nothing graded": (
        trials("uu"),
        trials("uu", output="x"),
        "needs-review",
        {"ungraded_pairs": "needs-review"},
    ),
    "a score that falls while all pass": (
        scored([0.9] * 6),
        scored([0.7, 0.6, 0.75, 0.7, 0.65, 0.7]),
        "needs-review",
        {"score_drop": "needs-review"},
    ),
    "a model that changes within a run": (
        trials("pp"),
        [trial("c0", model="a"), trial("c1", model="b")],
        "needs-review",
        {"served_model": "needs-review"},
    ),
    "one model asked for and two served": (
        trials("p", asked_model="m", model="m-1"),
        trials("p", asked_model="m", model="m-2"),
        "needs-review",
        {"served_model": "needs-review"},
    ),
    "a deliberate model swap": (
        trials("p", asked_model="a", model="a"),
        trials("p", asked_model="b", model="b"),
        "no-regression",
        {},
    ),
}


@pytest.mark.parametrize("scene", SCENES)
def test_the_first_status_wins_and_every_reason_is_listed(project, scene):
    before, after, status, reasons = SCENES[scene]
    gate = gate_of(project, before, after)
    assert (gate.status, rules(gate)) == (status, reasons)


def test_a_pass_comes_with_its_reach(project):
    gate = gate_of(project, trials("p" * 114 + "f" * 6), trials("p" * 114 + "f" * 6, model="m"))
    assert (
        "on these 120 cases, of which 6 fail on both sides; rules out a drop above 3.2 points"
        in gate.sentence
    )


@pytest.mark.parametrize(
    ("before", "after", "word"),
    [
        ("f" * 20 + "p" * 20, "p" * 40, "adopt"),
        ("f" * 20 + "p" * 20, "p" * 39 + "f", "weigh it"),
        ("fpp", "ppp", "equivalent"),
        ("p" * 10, "f" * 9 + "p", "advise against"),
        ("pp", "pi", "get more evidence"),
    ],
)
def test_the_suggestion(project, before, after, word):
    assert gate_of(project, trials(before), trials(after)).suggestion.word == word


def test_earlier_failed_runs_of_the_same_candidate_are_counted(project):
    baseline = add_run(project, trials("ppp", system_prompt="old"))
    *_, lucky = (add_run(project, trials(results, system_prompt="new")) for results in ("fpp", "pfp", "ppp"))
    assert "2 of 2 earlier runs" in project.gate(baseline, lucky).notes[0].message


RESULTS = st.sampled_from(["pass"] * 6 + ["fail", "incomplete"])


@st.composite
def two_runs(draw):
    cases, repeats = draw(st.integers(2, 4)), draw(st.integers(1, 3))
    return [
        [
            trial(f"c{case}", {"a": draw(RESULTS), "b": draw(RESULTS)}, trial=n)
            for case in range(cases)
            for n in range(repeats)
        ]
        for _ in range(2)
    ]


@given(two_runs(), st.data())
def test_losing_evidence_never_gives_a_pass(project, runs, data):
    side = runs[data.draw(st.integers(0, 1))]
    index = data.draw(st.integers(0, len(side) - 1))
    row = side[index]
    side[index : index + 1] = data.draw(
        st.sampled_from(
            [[], [row | {"error": "boom"}], [row | {"output": None}], [row | {"checks": row["checks"][1:]}]]
        )
    )
    assert gate_of(project, *runs).status != "no-regression"


@given(two_runs(), st.data())
def test_a_new_failure_never_turns_the_gate_to_a_pass(project, runs, data):
    passed = gate_of(project, *runs).status == "no-regression"
    check = data.draw(st.sampled_from([check for row in runs[1] for check in row["checks"]]))
    check["result"] = "fail" if check["result"] == "pass" else check["result"]
    assert passed or gate_of(project, *runs).status != "no-regression"


@given(two_runs(), st.integers())
def test_row_order_changes_nothing_and_the_groups_sum_to_the_total(project, runs, seed):
    def figures(gate):
        comparison = gate.comparison
        return gate.status, gate.reasons, comparison.groups, comparison.difference, comparison.summaries

    gate = gate_of(project, *runs)
    assert figures(
        gate_of(project, *(random.Random(seed).sample(rows, len(rows)) for rows in runs))
    ) == figures(gate)
    assert sum(gate.comparison.groups.values()) == len({row["case_id"] for row in runs[0]})


@given(two_runs(), st.data())
def test_one_broken_hard_check_always_blocks(project, runs, data):
    row = data.draw(st.sampled_from(runs[1]))
    row["checks"].append({"name": "invariant", "result": "fail", "hard": True})
    row |= data.draw(st.sampled_from([{}, {"finish_reason": "length"}, {"case_id": "new"}]))
    lenient = data.draw(
        st.sampled_from([{}, {"policy": {"margin": 1, "max_incomplete": 99}}, {"stage": "pr"}])
    )
    assert gate_of(project, *runs, **lenient).status == "blocked"
