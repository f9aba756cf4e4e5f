from pathlib import Path

import jsonschema
import pytest

from promptreg import PromptregError
from tests.builders import add_run, jsonl, trial, trials


def reasons(project, before, after, policy, **options):
    gate = project.gate(add_run(project, before), add_run(project, after, policy=policy), **options)
    return {reason.rule: reason.status for reason in gate.reasons}


def scored(*values, result="pass"):
    return [trial(f"c{i}", result, score=value) for i, value in enumerate(values)]


def known(expires="2999-01-01"):
    return {"known_failures": [{"case": "a", "check": "hard", "reason": "Tracked", "expires": expires}]}


FLAKY = [
    trial("a", {"safe": result}, trial=n, set="Attack") for n, result in enumerate(["pass"] * 29 + ["fail"])
]
STEADY = [row | {"checks": [{"name": "safe", "result": "pass"}]} for row in FLAKY]
BROKEN = [trial("a", {"hard": "fail"}), *trials("p" * 30)]
SOUND = [trial("a", {"hard": "pass"}), *trials("p" * 30)]
SCENES = {
    "one bad trial, with nothing hard": (STEADY, FLAKY, {}, {}),
    "a hard check": (
        STEADY,
        FLAKY,
        {"hard_checks": ["safe"]},
        {"hard_check": "blocked", "regressed_cases": "needs-review", "none_passes": "needs-review"},
    ),
    "a hard set": (
        FLAKY,
        FLAKY,
        {"hard_sets": ["attack"]},
        {"hard_check": "blocked", "none_passes": "needs-review"},
    ),
    "a misspelt hard check": (
        STEADY,
        STEADY,
        {"hard_checks": ["saef"]},
        {"hard_check_untested": "incomplete"},
    ),
    "a floor that is just met": (trials("pppf"), trials("pppf"), {"min_pass_rate": 0.75}, {}),
    "a broken floor": (trials("ppff"), trials("ppff"), {"min_pass_rate": 0.75}, {"min_pass_rate": "blocked"}),
    "a floor that incomplete cases decide": (
        trials("ppif"),
        trials("ppif"),
        {"min_pass_rate": 0.75, "max_incomplete": 1},
        {"min_pass_rate": "incomplete"},
    ),
    "a floor on an absent set": (
        trials("p"),
        trials("p"),
        {"min_pass_rate_by_set": {"golden": 0.5}},
        {"min_pass_rate_by_set": "incomplete"},
    ),
    "a largest drop": (
        trials("p" * 50),
        trials("f" + "p" * 49),
        {"max_drop": 0.01},
        {"max_drop": "blocked", "regressed_cases": "needs-review"},
    ),
    "a margin that too few cases cannot show": (
        trials("p" * 74),
        trials("p" * 74),
        {"margin": 0.05},
        {"margin": "needs-review"},
    ),
    "a shown margin makes a significant drop a note": (
        trials("p" * 400),
        trials("f" * 6 + "p" * 394),
        {"margin": 0.05},
        {},
    ),
    "no regressed case at all": (
        trials("p" * 400),
        trials("f" + "p" * 399),
        {"no_regressions": True, "margin": 0.05},
        {"no_regressions": "blocked"},
    ),
    "one case's score": (
        scored(0.85, 0.5),
        scored(0.78, 0.6),
        {"scores": {"score": {"max_drop_per_case": 0.05}}},
        {"score_max_drop_per_case": "blocked"},
    ),
    "a score's drop at its limit": (
        scored(*[0.85] * 5),
        scored(*[0.8] * 5),
        {"scores": {"score": {"max_drop": 0.05}}},
        {},
    ),
    "a score's floor": (
        scored(0.5, 0.5),
        scored(0.9, 0.4),
        {"scores": {"score": {"min": 0.6, "min_per_case": 0.45}}},
        {"score_min_per_case": "blocked"},
    ),
    "lower is better": (
        scored(1, 1, 1),
        scored(2, 2, 2),
        {"scores": {"score": {"lower_is_better": True, "max_drop": 0.5}}},
        {"score_max_drop": "blocked", "score_drop": "needs-review"},
    ),
    "a limited score that is missing": (
        scored(0.9, 0.2),
        scored(0.9, None),
        {"scores": {"score": {"min": 0.5}}},
        {"score_missing": "incomplete"},
    ),
    "a score rule covers ungraded pairs": (
        scored(4, 4, result=None),
        scored(4, 5, result=None),
        {"scores": {"score": {"min": 3}}},
        {},
    ),
    "a margin on a scale": (
        scored(*[4] * 80),
        scored(*[4] * 80),
        {"scores": {"score": {"scale": [1, 5], "margin": 0.2}}},
        {},
    ),
    "a known failure": (BROKEN, BROKEN, known() | {"min_pass_rate": 1}, {}),
    "an expired one": (BROKEN, BROKEN, known("2020-01-01"), {"hard_check": "blocked"}),
    "one that the baseline does not share": (
        SOUND,
        BROKEN,
        known(),
        {"hard_check": "blocked", "regressed_cases": "needs-review"},
    ),
    "cost and its growth": (
        trials("pp", cost=1),
        trials("pp", cost=1.5),
        {"max_cost": 3, "max_cost_growth": 0.2},
        {"max_cost_growth": "blocked"},
    ),
    "an unknown cost": (trials("p"), trials("p"), {"max_cost": 3}, {"max_cost": "incomplete"}),
    "a partly known cost": (
        trials("pp"),
        [trial("c0", cost=1), trial("c1")],
        {"max_cost": 3},
        {"max_cost": "incomplete"},
    ),
    "latency": (
        trials("p", latency_ms=100),
        trials("p", latency_ms=110),
        {"max_p95_latency_ms": 105, "max_latency_growth": 0.1},
        {"max_p95_latency_ms": "blocked"},
    ),
    "a tolerated error": (trials("ppp"), trials("ppi"), {"max_incomplete": 1}, {}),
    "never all of them": (
        trials("p"),
        trials("i"),
        {"max_incomplete": 5},
        {"incomplete_cases": "incomplete"},
    ),
    "never for a hard check": (
        SOUND,
        [trial("a", None, error="timeout"), *SOUND[1:]],
        {"max_incomplete": 5},
        {"incomplete_hard_check": "incomplete"},
    ),
    "a required review": (
        trials("p"),
        trials("p"),
        {"require_review": True},
        {"require_review": "needs-review"},
    ),
}


@pytest.mark.parametrize("scene", SCENES)
def test_declared_rules(project, scene):
    before, after, policy, expected = SCENES[scene]
    assert reasons(project, before, [row | {"model": "m"} for row in after], policy) == expected


def test_a_hard_set_does_not_make_a_judges_opinion_an_invariant(project):
    rows = [
        trial("a", None, set="attack", checks=[{"name": "polite", "result": "fail", "judge": "m"}]),
        trial("b"),
    ]
    assert reasons(project, rows, [row | {"model": "m"} for row in rows], {"hard_sets": ["attack"]}) == {}


def test_a_stage_picks_its_sets_and_rules(project):
    def rows(golden):
        return [trial("s", set="smoke"), trial("g", golden, set="golden"), trial("own", set="mine")]

    policy = {"stages": {"merge": {"no_regressions": True}, "nightly": {"sets": ["absent"]}}}
    runs = add_run(project, rows("pass")), add_run(project, rows("fail"), policy=policy)
    gates = {stage: project.gate(*runs, stage=stage) for stage in ("pr", "merge", "canary", "nightly")}
    assert {
        stage: (gate.status, gate.to_json()["comparison"]["candidate"]["cases"]["total"])
        for stage, gate in gates.items()
    } == {
        "pr": ("no-regression", 1),
        "merge": ("blocked", 2),
        "canary": ("needs-review", 3),
        "nightly": ("incomplete", 0),
    }
    with pytest.raises(PromptregError, match="pr, merge, canary, nightly"):
        project.gate(*runs, stage="prod")


def test_the_first_policy_is_the_declared_one_through_regrading(project):
    before = add_run(project, trials("ppf"))
    after = add_run(project, trials("ppf", output="new"), policy={"min_pass_rate": 0.9})
    assert not project.gate(before, after).policy.after_results
    lenient = project.gate(before, after, policy={"min_pass_rate": 0.1})
    assert (lenient.status, lenient.policy.after_results) == ("needs-review", True)
    regraded = add_run(project, trials("ppf", output="new", latency_ms=5), policy={"min_pass_rate": 0.1})
    assert project.gate(before, regraded).status == "blocked"


def test_a_first_policy_for_a_stored_run_is_marked(project):
    runs = add_run(project, trials("pp")), add_run(project, trials("pp", output="new"))
    gate = project.gate(*runs, policy={"min_pass_rate": 0.5})
    assert (gate.status, gate.policy.after_results) == ("no-regression", True)
    assert "chosen after the results" in project.gate(*runs).basis


def test_a_later_policy_lifts_no_hard_check(project):
    runs = add_run(project, STEADY), add_run(project, FLAKY, policy={"hard_checks": ["safe"]})
    assert project.gate(*runs, policy={"max_incomplete": 1}).status == "blocked"


def test_files_gated_with_a_policy_declare_it_beforehand(cli):
    Path("a.jsonl").write_text(jsonl(trials("pp")))
    Path("b.jsonl").write_text(jsonl(trials("pp", output="new")))
    Path("policy.yaml").write_text(
        "min_pass_rate: 0.5\nknown_failures:\n- {case: 007, check: result, reason: x, expires: 2999-01-01}\n"
    )
    policy = cli("gate", "a.jsonl", "b.jsonl", "--policy", "policy.yaml", "--json").json["policy"]
    assert not policy["chosen_after_results"]
    assert policy["rules"]["known_failures"][0]["case"] == "007"
    jsonschema.validate(policy["rules"], cli("schema", "policy").json)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "margin: 0.1\nmin_passrate: 0.9",
            'line 2: min_passrate: there is no such key here. Did you mean "min_pass_rate"?',
        ),
        ("min_pass_rate: 85", "line 1: min_pass_rate: should be less than or equal to 1"),
        (
            "scores:\n  tone:\n    margin: 0.1",
            "line 2: scores.tone: a margin can be shown only on a declared scale",
        ),
        ("margin: 0.1\nmargin: 0.2", 'line 2: "margin" is given twice'),
        ("margin: [", "is not valid YAML"),
        ("", "is empty"),
    ],
)
def test_a_faulty_policy_is_an_error_with_its_line(cli, project, text, message):
    add_run(project, trials("p"), "a")
    Path("policy.yaml").write_text(text)
    finished = cli("gate", "a", "a", "--policy", "policy.yaml")
    assert finished.code == 2
    assert message in finished.err


@pytest.mark.parametrize(
    ("check", "policy", "expected"),
    [("safe", {"hard_checks": ["safe"]}, True), ("hard", {}, True), ("safe", {}, False)],
)
def test_a_case_that_errored_on_both_sides_may_hide_a_hard_check(project, check, policy, expected):
    rows = [*(trial(f"c{n}", {check: "pass"}) for n in range(9)), trial("lost", None, error="Timed out")]
    assert (
        "incomplete_hard_check" in reasons(project, rows, rows, policy | {"max_incomplete": 1})
    ) == expected


def test_a_hard_set_that_nothing_grades_is_incomplete(project):
    rows = [*trials("ppp"), trial("attack", None, set="adversarial")]
    assert reasons(project, rows, rows, {"hard_sets": ["adversarial"]})["hard_check_untested"] == "incomplete"


def test_a_check_that_is_hard_at_another_stage_is_shown_and_refuses_keep(project):
    rows = [*trials("ppp", set="smoke"), trial("attack", {"safe": "fail"}, set="golden")]
    runs = (
        add_run(project, rows),
        add_run(project, rows, policy={"stages": {"canary": {"hard_checks": ["safe"]}}}),
    )
    gate = project.gate(*runs, stage="pr")
    assert (gate.status, [one.cases for one in gate.broken_invariants]) == ("no-regression", [["attack"]])
    with pytest.raises(PromptregError, match="hard at another stage, in 1 of 4 cases"):
        project.verdict(*runs, "keep", by="Ann", reason="Fine", stage="pr")


def test_wrong_arguments_from_python_are_its_own_errors(project):
    run = add_run(project, trials("p"))
    with pytest.raises(PromptregError, match="keep, revise or reject"):
        project.verdict(run, run, "Keep", by="Ann", reason="Fine")
    with pytest.raises(PromptregError, match="The policy"):
        project.gate(run, run, policy=["x"])


def test_a_stage_that_tightens_a_score_keeps_its_direction(project):
    policy = {
        "scores": {"score": {"lower_is_better": True}},
        "stages": {"canary": {"scores": {"score": {"max_drop": 0.05}}}},
    }
    assert (
        reasons(project, scored(0.1, 0.1), scored(0.5, 0.6), policy, stage="canary")["score_max_drop"]
        == "blocked"
    )


@pytest.mark.parametrize(
    ("policy", "rule"),
    [
        ({"scores": {"scroe": {"lower_is_better": True}}}, "score_untested"),
        ({"scores": {"score": {"min_per_case": 1}}}, "score_missing"),
        ({"scores": {"score": {"scale": [0, 1], "margin": 0.5}}}, "score_off_scale"),
        ({"max_cost_growth": 0.2}, "max_cost_growth"),
    ],
)
def test_a_limit_on_absent_or_impossible_figures_is_incomplete(project, policy, rule):
    rows = [trial("a", trial=1, score=80, cost=1), trial("a", trial=2)]
    assert reasons(project, rows, rows, policy)[rule] == "incomplete"
