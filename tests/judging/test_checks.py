"""The judge and similarity checks, from a suite's file to every place that shows their figures."""

import json
from pathlib import Path

import pytest

from promptreg.reports.history_charts import history_chart, measures_over_time
from tests.builders import add_run, trial
from tests.judges import texts_in, verdict
from tests.mock_provider import Raw, Say, http_error
from tests.reviewing import Desk

SCALE = {"rubric": "factuality", "criterion": "coverage", "min_score": 2}


def write_suite(mock, *checks, size=3, case=None, **more):
    """The variants answer "old N" and "new N"."""
    own = {"type": "judge", "provider": mock.spec(), "model": "judge-1"}
    suite = {
        "name": "s",
        "provider": mock.spec(),
        "model": "target-1",
        "variants": {"before": {"system": "old"}, "after": {"system": "new"}},
        "cases": [
            {"case_id": f"c{n}", "input": f"{n}", "expected": "yes", **(case or {})} for n in range(size)
        ],
        "checks": [check if "type" in check else own | check for check in checks],
    }
    Path("suite.yaml").write_text(json.dumps(suite | more))


def serve(mock, judge):
    mock.respond = lambda asked: (
        f"{asked.system[:3]} {asked.question}" if asked.body["model"] == "target-1" else judge(asked)
    )


def covers(asked):
    return verdict(coverage_A=int(texts_in(asked)[0][-1]) + 1)


def results(project, run="after", *columns):
    return project.results(run)[list(columns)].astype(object).where(lambda t: t.notna(), None).values.tolist()


def test_a_score_passes_from_the_minimum_up_and_its_call_is_on_record(project, mock, cli):
    write_suite(mock, SCALE | {"settings": {"temperature": 0}})
    serve(mock, lambda asked: Say(covers(asked), model="judge-1-0105", usage={"cost": 0.5}))
    assert cli("run", "suite.yaml").code == 0
    assert results(project, "after", "result", "score") == [["fail", 1], ["pass", 2], ["pass", 3]]
    record = cli("judgements", "after", "--json").json["judgements"][0]
    assert record.items() >= {
        ("asked_model", "judge-1"),
        ("served_model", "judge-1-0105"),
        ("reply", verdict(coverage_A=1)),
        ("cost", 0.5),
    }
    assert record["settings"] == {"temperature": 0}
    assert record["rubric_revision"][:8] in project.run("after").manifest.judges["judge"][0]


def test_records_survive_a_register_and_a_bundle_and_their_words_go_with_a_purge(
    project, mock, cli, tmp_path
):
    write_suite(mock, SCALE)
    serve(mock, lambda asked: verdict("It quotes zanzibar.", coverage_A=3))
    cli("run", "suite.yaml")
    records = cli("judgements", "after", "--json").json
    cli("export", "after", "-o", "after.csv", "--no-redact")
    cli("bundle", "after", "-o", "after.zip")
    for file in ("after.csv", "after.zip"):
        elsewhere = ("--workspace", tmp_path / f"from-{file}")
        assert (
            cli("import", file, "--json", *elsewhere).json["runs"][0]["run_revision"]
            == project.run("after").revision
        )
        assert cli("judgements", "after", "--json", *elsewhere).json == records
    cli("export", "after", "-o", "public.csv", "--no-text")
    assert "zanzibar" not in Path("public.csv").read_text()
    cli("purge", "after", "--yes")
    left = cli("judgements", "after", "--json")
    assert [record["asked_model"] for record in left.json["judgements"]] == ["judge-1"] * 3
    assert "zanzibar" not in left.out + project.results("after").to_csv()
    assert cli("verify").code == 0


@pytest.mark.parametrize(
    "reply", [http_error(400), "{}", verdict(coverage_A=7), verdict(coverage_A="cannot_judge")]
)
def test_no_verdict_is_incomplete_and_can_be_tried_again(project, mock, cli, reply):
    write_suite(mock, SCALE)
    serve(mock, lambda asked: reply if texts_in(asked) == ["new 1"] else covers(asked))
    gate = cli("run", "suite.yaml", "--json").json
    assert (gate["status"], gate["comparison"]["differently_judged"]) == ("incomplete", [])
    assert results(project, "after", "result", "score")[1] == ["incomplete", None]
    serve(mock, covers)
    assert (cli("run", "suite.yaml", "--retry-incomplete").code, mock.count) == (0, 13)
    assert len(cli("judgements", "after", "--json").json["judgements"]) == 3


def test_a_judges_pass_lifts_no_failed_check(project, mock, cli):
    write_suite(mock, {"rubric": "factuality"}, {"type": "not_contains", "value": "new", "hard": True})
    serve(mock, lambda asked: verdict(correct_A="pass"))
    assert cli("run", "suite.yaml", "--no-confirm").code == 1
    assert project.run("after").manifest.summary.cases.failed == 3


def test_the_citation_rubric_is_given_the_documents(project, mock, cli):
    documents = [{"id": "d1", "text": "Refunds take five days."}]
    write_suite(mock, {"rubric": "citation-support"}, size=1, case={"documents": documents})
    serve(mock, lambda asked: verdict("Not in d1.", supported_A="fail"))
    cli("run", "suite.yaml")
    assert json.loads(mock.requests[-1].question)["case"]["documents"] == documents
    assert results(project, "after", "result", "evidence") == [["fail", "Not in d1."]]


def test_the_model_under_test_judges_only_where_the_suite_allows_it(project, mock, cli):
    write_suite(mock, SCALE | {"model": "target-1"})
    assert ("is the model under test" in cli("run", "suite.yaml").err, mock.count) == (True, 0)
    write_suite(mock, SCALE)
    serve(mock, lambda asked: Say(covers(asked), model="target-1"))
    assert "is the model under test" in cli("run", "suite.yaml").err
    write_suite(mock, SCALE | {"allow_self_judging": True})
    assert cli("run", "suite.yaml").code == 0


@pytest.mark.parametrize("differs_by", [lambda text: text[:3], lambda text: text[-1]], ids=["run", "case"])
def test_another_served_judge_is_not_compared_silently(project, mock, cli, differs_by):
    write_suite(mock, SCALE)
    serve(mock, lambda asked: Say(covers(asked), model=f"judge-{differs_by(texts_in(asked)[0])}"))
    gate = cli("run", "suite.yaml", "--json").json
    assert [reason["rule"] for reason in gate["reasons"]] == ["different_judges"]


def test_scores_by_another_rubric_are_neither_compared_nor_joined_by_a_line(project, mock, cli):
    criterion = {"name": "coverage", "type": "scale", "question": "?", "points": {1: "a", 2: "b", 3: "c"}}
    write_suite(mock, {"rubric": "own.yaml", "score_only": True})
    serve(mock, covers)
    for version, variant in enumerate(("before", "after"), 1):
        rubric = {"name": "own", "version": version, "decides": "coverage", "criteria": [criterion]}
        Path("own.yaml").write_text(json.dumps(rubric))
        assert cli("run", "suite.yaml", "--variant", variant, "--no-gate").code == 0
    assert cli("compare", "before", "after", "--json").json["scores"] == {}
    assert "its scores are not compared" in cli("compare", "before", "after").out
    runs = project.history("s")
    assert history_chart(runs, "", measures_over_time(runs)["Score: judge"], {}).data[0].y == (
        2,
        None,
        2,
        None,
    )


def everywhere(cli):
    pair = ("before", "after")
    gate = cli("gate", *pair, "--markdown", "r.md", "--html", "r.html")
    commands = [("compare", *pair), ("runs",), ("history", "s"), ("review", "status", "after")]
    return [
        gate.out,
        cli("gate", *pair, "--json").out,
        *(Path(name).read_text(encoding="utf-8") for name in ("r.md", "r.html")),
        *(cli(*command, *form).out for command in commands for form in ((), ("--json",))),
    ]


def test_calibration_goes_with_the_figures_and_a_policy_can_require_it(project, mock, cli):
    write_suite(mock, SCALE, policy={"judges": {"min_agreement": 0.6, "min_labels": 3}})
    serve(mock, covers)
    assert cli("run", "suite.yaml").code == 3
    assert all("uncalibrated" in text for text in everywhere(cli))
    desk = Desk(project, (None, project.run("after")), "factuality")
    desk.label("ann", 3, lambda texts: ["fail", min(2, int(texts[0][-1]) + 1), "pass"])
    assert all("agrees with people on 2 of 3" in text for text in everywhere(cli))
    assert cli("gate", "before", "after").code == 0
    stricter = project.gate("before", "after", policy={"judges": {"min_agreement": 0.7, "min_labels": 3}})
    assert stricter.status == "blocked"


def test_judges_that_share_a_checks_name_are_calibrated_apart(project, mock, cli):
    own = {"type": "judge", "provider": mock.spec(), "model": "judge-1"}
    cases = [
        {"case_id": f"c{n}", "input": f"{n}", "checks": [own | {"rubric": rubric}]}
        for n, rubric in enumerate(("factuality", "factuality", "citation-support"))
    ]
    write_suite(mock, cases=cases)
    serve(
        mock,
        lambda asked: verdict(**{"correct A" if '"correct A"' in asked.system else "supported A": "pass"}),
    )
    cli("run", "suite.yaml")
    Desk(project, (None, project.run("after")), "factuality").label(
        "ann", 3, lambda texts: ["pass", 3, "pass"]
    )
    judges = cli("gate", "before", "after", "--json").json["judges"]
    assert [(judge["verdicts"], judge["compared"]) for judge in judges] == [
        ({"pass": 1}, 0),
        ({"pass": 2}, 2),
    ]


def test_an_imported_run_can_be_graded_by_a_judge(project, mock, cli):
    add_run(project, [trial("x", None, output="theirs 2")], "theirs")
    write_suite(mock, SCALE, size=0)
    serve(mock, covers)
    assert "judge: uncalibrated" in cli("grade", "theirs", "suite.yaml").out
    assert results(project, "theirs-graded", "result", "score") == [["pass", 3]]


@pytest.mark.parametrize(
    ("check", "words"),
    [
        (SCALE | {"hard": True}, "cannot be hard"),
        (SCALE | {"min_score": 0.8}, "above 1 and at most 3"),
        (SCALE | {"min_score": None}, "either min_score or score_only"),
        ({"rubric": "factuality", "min_score": 1}, "pass or fail"),
        ({"rubric": "support-quality"}, "resolution, tone, honest"),
        ({"rubric": "absent.yaml"}, "No rubric or file"),
        ({"type": "similarity", "model": "e", "hard": True, "protocol": "openai"}, "cannot be hard"),
        ({"type": "similarity", "model": "e", "protocol": "anthropic"}, "type openai"),
    ],
)
def test_a_misdeclared_check_is_refused_with_its_place(mock, cli, check, words):
    given = {name: value for name, value in check.items() if name != "protocol"}
    write_suite(mock, given | {"provider": mock.spec(check.get("protocol", "openai"))})
    refused = cli("run", "suite.yaml")
    assert (refused.code, mock.count) == (2, 0)
    assert "suite.yaml, line 1: checks.0" in refused.err
    assert words in refused.err


def test_similarity_passes_from_its_threshold_and_is_called_a_hint(project, mock, cli):
    vectors = {
        "0": [3, 4],
        "1": [0.85, (1 - 0.85**2) ** 0.5],
        "2": [0, 0],
        "3": [1],
        "4": "text",
        "s": [2, 0],
    }

    def embeddings(asked):
        assert asked.path == "/v1/embeddings"
        data = [{"index": n, "embedding": vectors[text[-1]]} for n, text in enumerate(asked.body["input"])]
        return Raw({"data": data[::-1], "model": "e", "usage": {"prompt_tokens": 4}})

    write_suite(mock, {"type": "similarity", "provider": mock.spec(), "model": "e"}, size=5)
    serve(mock, embeddings)
    assert "an uncalibrated hint" in cli("run", "suite.yaml").out
    assert results(project, "after", "result", "score") == [
        ["fail", 0.6],
        ["pass", 0.85],
        *[["incomplete", None]] * 3,
    ]


def test_similarity_without_a_reference_is_incomplete(project, mock, cli):
    check = {"type": "similarity", "provider": mock.spec(), "model": "e"}
    write_suite(mock, check, size=1, case={"expected": None})
    assert (cli("run", "suite.yaml").code, mock.count) == (3, 2)
    assert "no reference" in results(project, "after", "evidence")[0][0]
