"""promptreg judge, against a real HTTP server."""

import asyncio
import json

import pytest

from promptreg import Project
from tests.builders import add_run, trial
from tests.judges import judge_command, mixed_lengths, picks_first, picks_longer, texts_in, verdict
from tests.mock_provider import Say, http_error
from tests.reviewing import Desk, prefers


@pytest.fixture
def runs(project, mock):
    mock.respond = picks_longer
    return mixed_lengths(project, 12)


def test_a_judge_that_picks_the_first_answer_is_never_consistent_and_decides_nothing(runs, mock, cli):
    mock.respond = picks_first
    before = cli("gate", "before", "after", "--json").json
    assert "Same verdict in both orders: 0 of 12 (0" in cli(*judge_command(mock)).out
    cli("review", "start", "before", "after", "--judge", "judge-1")
    status = cli("review", "status", "before", "after", "--json").json
    (judge,) = status["judges"]
    assert (judge["verdicts"], judge["consistent"]) == ({"tie": 12}, {"count": 0, "of": 12})
    assert (status["decision"]["state"], status["items"]["labelled"]) == ("undecided", 0)
    assert cli("gate", "before", "after", "--json").json["status"] == before["status"] == "needs-review"


def test_a_judge_that_picks_the_longer_answer_is_shown_beside_people_who_do_not(project, runs, mock, cli):
    assert cli(*judge_command(mock), "--json").json["judge"]["calibration"] == "uncalibrated"
    Desk(project, runs).label("ann", 12, prefers("new"))
    (judge,) = cli("review", "status", "before", "after", "--json").json["judges"]
    assert judge["longer"] == judge["consistent"] == {"count": 12, "of": 12}
    assert (judge["people_longer"], judge["agree"], judge["compared"]) == ({"count": 4, "of": 12}, 4, 12)


def test_pairs_go_out_blind_and_in_both_orders(project, mock, cli):
    for name, model in (("before", "acme-small-7"), ("after", "acme-large-9")):
        rows = [trial("c0", None, output=f"{len(name)}, says {model}", model=model), trial("same", None)]
        add_run(project, rows, name)
    mock.respond = picks_first
    assert cli(*judge_command(mock), "--json").json["pairs"]["identical"] == 1
    one, other = map(texts_in, mock.requests)
    assert one == other[::-1] == ["6, says [model]", "5, says [model]"]
    sent = json.dumps([asked.body for asked in mock.requests])
    assert not any(word in sent for word in ("acme", "before", "after", "baseline", "candidate"))


def test_running_again_repeats_no_finished_call_and_retries_the_rest(runs, mock, cli):
    def flawed(asked):
        first = texts_in(asked)[0]
        return {"new answer 1": "{}", "old answer 3": http_error(400)}.get(first) or picks_longer(asked)

    mock.respond = flawed
    first = cli(*judge_command(mock), "--json")
    assert (first.code, first.json["pairs"]["incomplete"], first.json["judge"]["incomplete"]) == (3, 2, 2)
    mock.respond = picks_longer
    second = cli(*judge_command(mock), "--json")
    assert (second.code, second.json["calls"], second.json["judge"]["incomplete"]) == (0, 2, 0)
    assert second.json["judge"]["verdicts"] == {"baseline": 8, "candidate": 4}
    turned = cli("judge", "after", "before", *judge_command(mock)[3:], "--json").json
    assert (turned["judge"]["verdicts"], mock.count) == ({"baseline": 4, "candidate": 8}, 26)


def test_a_larger_sample_extends_a_smaller_one(runs, mock, cli):
    calls = [cli(*judge_command(mock, "--sample", size), "--json").json["calls"] for size in (3, 3, 5)]
    assert calls == [6, 0, 4]


def test_the_pairs_that_people_labelled_can_be_judged_alone(project, runs, mock, cli):
    assert "People have labelled none" in cli(*judge_command(mock, "--labelled")).err
    Desk(project, runs).label("ann", 3, prefers("new"))
    judged = cli(*judge_command(mock, "--labelled"), "--json").json
    assert (judged["calls"], judged["judge"]["compared"]) == (6, 3)


def test_a_judge_that_gave_no_verdict_is_not_held_to_the_policy(project, runs, mock, cli):
    cli(*judge_command(mock))
    mock.respond = lambda asked: "{}"
    cli(*judge_command(mock, "--sample", 1, model="broken"))
    Desk(project, runs).label("ann", 12, prefers("new"))
    gate = project.gate(*runs, policy={"judges": {"min_agreement": 0.3, "min_labels": 12}})
    assert [finding.status for finding in gate.findings if finding.rule == "judge_calibration"] == ["met"]


def test_calls_overlap_up_to_the_concurrency(runs, mock, cli):
    under_way, seen = [], []

    async def slowly(asked):
        under_way.append(asked)
        for _ in range(1 if seen else 50):  # the first calls linger, so that the others can join them
            await asyncio.sleep(0.005)
        seen.append(len(under_way))
        under_way.pop()
        return picks_longer(asked)

    mock.respond = slowly
    assert cli(*judge_command(mock, "--concurrency", 3)).code == 0
    assert max(seen) == 3


def test_the_cost_limit_holds_and_what_was_paid_for_is_kept(runs, mock, cli):
    priced = judge_command(mock, "--price", "100000,0", "--json")  # a dollar a call
    stopped = cli(*priced, "--max-cost", 5.5)
    assert (stopped.code, stopped.json["cost"], mock.count) == (3, 5, 5)
    assert "limit" in stopped.json["stopped"]
    assert (cli(*priced).code, mock.count) == (0, 24)


def test_a_cost_limit_needs_a_price(runs, mock, cli):
    refused = cli(*judge_command(mock, "--max-cost", 1))
    assert (refused.code, "--price" in refused.err, mock.count) == (2, True, 1)


def test_other_settings_or_another_served_model_need_another_name(runs, mock, cli):
    cli(*judge_command(mock, "--sample", 2))
    refused = cli(*judge_command(mock, "--setting", "temperature=1"))
    assert (refused.code, "--name" in refused.err, mock.count) == (2, True, 4)
    mock.respond = lambda asked: Say(picks_longer(asked), model="judge-2")
    assert 'served model "judge-1", not "judge-2"' in cli(*judge_command(mock)).err
    cli(*judge_command(mock, "--setting", "temperature=1", "--name", "warm"))
    judges = cli("review", "status", "before", "after", "--json").json["judges"]
    assert {judge["name"]: sum(judge["verdicts"].values()) for judge in judges} == {"judge-1": 2, "warm": 12}


def test_an_imported_judges_name_is_taken(runs, mock, cli, tmp_path):
    (tmp_path / "labels.csv").write_text("case_id,rater,choice,kind\nc0,judge-1,tie,judge\n")
    cli("review", "import", "before", "after", "labels.csv")
    assert "imported" in cli(*judge_command(mock)).err
    assert not mock.count


def test_the_model_under_test_is_refused_whether_asked_or_served(project, mock, cli):
    mixed_lengths(project, 2, model="big-1")
    mock.respond = lambda asked: Say(picks_longer(asked), model="big-1")
    assert (cli(*judge_command(mock, model="big-1")).code, mock.count) == (2, 0)
    assert "is the model under test" in cli(*judge_command(mock, model="alias")).err
    assert not cli("review", "status", "before", "after", "--json").json["judges"]
    assert cli(*judge_command(mock, "--allow-self-judging", model="big-1")).code == 0


def test_every_call_is_on_record_without_the_key_and_travels_in_a_bundle(
    runs, mock, cli, monkeypatch, tmp_path
):
    monkeypatch.setenv("JUDGE_KEY", key := "open-sesame-0123456789")
    mock.respond = lambda asked: Say(verdict(key, overall="tie"), model="judge-1-0105", usage={"cost": 0.25})
    (tmp_path / "judge.yaml").write_text(
        json.dumps(
            {"provider": mock.spec(api_key_env="JUDGE_KEY"), "model": "judge-1", "settings": {"seed": 1}}
        )
    )
    rubric = cli("judge", "before", "after", "--config", "judge.yaml", "--sample", 1, "--json").json["rubric"]
    assert cli("bundle", "before", "after", "-o", "both.zip").code == 0
    elsewhere = ("--workspace", tmp_path / "elsewhere")
    cli("import", "both.zip", *elsewhere)
    one, other = cli("judgements", "before", "after", "--json", "--no-redact", *elsewhere).json["judgements"]
    assert (one["first"], other["first"]) == ("baseline", "candidate")
    assert one.items() >= {
        ("asked_model", "judge-1"),
        ("served_model", "judge-1-0105"),
        ("rubric_revision", rubric["revision"]),
        ("reply", verdict("[API key removed]", overall="tie")),
        ("cost", 0.25),
    }
    assert one["settings"] == {"seed": 1}
    assert key.encode() not in (Project().workspace.path / "ledger.sqlite").read_bytes()
    assert cli("judgements", "before", "after", "-o", "calls.parquet").out.startswith("Wrote 2 judgements")


def test_marks_for_each_output_follow_it_through_both_orders(project, runs, mock):
    def marks(asked):
        a, b = ("pass" if text.startswith("new") else "fail" for text in texts_in(asked))
        answers = {"correct A": a, "correct B": b, "coverage A": 3, "coverage B": 1}
        return verdict(**answers, **{"nothing-invented A": a, "nothing-invented B": b})

    mock.respond = marks
    judged = project.judge(
        *runs, {"provider": mock.spec("anthropic"), "model": "j"}, rubric="factuality", sample=2
    )
    assert (judged.calibration.verdicts, judged.calibration.consistent.count) == ({"pass": 2, "fail": 2}, 2)
    coverage = project.sql("SELECT DISTINCT value FROM labels WHERE criterion = 'coverage'")
    assert list(coverage["value"]) == ["incomplete"]


def test_a_review_takes_only_a_judge_that_has_verdicts(runs, mock, cli):
    start = ("review", "start", "before", "after", "--judge")
    mock.respond = lambda asked: "{}"
    cli(*judge_command(mock, "--sample", 1))
    assert 'Run "promptreg judge" first' in cli(*start, "judge-1").err
    mock.respond = picks_longer
    cli(*judge_command(mock, "--sample", 1))
    assert "These have: judge-1." in cli(*start, "judge-2").err
    assert cli(*start, "judge-1").code == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--price", "1"), "two numbers"),
        (("--price", "a,b"), "provider.price.input"),
        (("--setting", "hot"), "NAME=VALUE"),
        (("--setting", "stream=true"), '"stream" cannot be a setting'),
        (("--provider", "other"), "no provider type"),
        (("--rubric", "none"), "No rubric or file"),
        (("--api-key-env", "UNSET_JUDGE_KEY"), "UNSET_JUDGE_KEY is not set"),
    ],
)
def test_bad_options_are_refused_before_any_call(runs, mock, cli, options, words):
    refused = cli(*judge_command(mock, *options))
    assert (refused.code, mock.count) == (2, 0)
    assert words in refused.err


@pytest.mark.parametrize("deleted", [(), ("before",)])
def test_a_purge_takes_what_a_judge_quoted_and_keeps_its_verdicts(project, runs, mock, cli, deleted):
    mock.respond = lambda asked: verdict(f"It says {texts_in(asked)}", overall="A")
    add_run(project, [trial("c0", None, output="other words")], "other")
    cli(*judge_command(mock))
    cli("judge", "before", "other", *judge_command(mock)[3:])
    cli("bundle", "-o", "earlier.zip")
    judges = cli("review", "status", "before", "after", "--json").json["judges"]
    ledger = project.workspace.path / "ledger.sqlite"
    assert b"new answer" in ledger.read_bytes()
    for run in deleted:
        assert cli("runs", "delete", run).code == 0
    cli("purge", "after", "--yes")
    assert b"new answer" not in ledger.read_bytes()
    assert cli("import", "earlier.zip").code == 0
    assert b"new answer" not in ledger.read_bytes()
    assert b"other words" in ledger.read_bytes()
    assert cli("verify").code == 0
    if not deleted:
        assert cli("review", "status", "before", "after", "--json").json["judges"] == judges


def test_a_judge_that_was_tried_and_replaced_blocks_nothing(project, runs, mock, cli):
    Desk(project, runs).label("ann", 12, lambda texts: ["AB"[len(texts[1]) > len(texts[0])]])
    for model, respond, standings in (
        ("poor", picks_first, ["blocked"]),
        ("good", picks_longer, ["note", "met"]),
    ):
        mock.respond = respond
        cli(*judge_command(mock, model=model))
        gate = project.gate(*runs, policy={"judges": {"min_agreement": 0.8, "min_labels": 10}})
        assert [one.status for one in gate.findings if one.rule == "judge_calibration"] == standings
