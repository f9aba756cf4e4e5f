from concurrent.futures import ThreadPoolExecutor

import pytest

from promptreg import Project, PromptregError
from promptreg.review import queue
from promptreg.review.blinding import Blinder
from promptreg.review.exposure import Person, note_opened
from promptreg.review.labelling import apply
from promptreg.review.plain_text import output_as_text
from promptreg.review.reviews import close_review
from tests.builders import add_run, open_text_pair, trial
from tests.reviewing import Desk, prefers


def test_labels_name_outputs_whichever_side_they_were_on(project):
    desk = Desk(project, open_text_pair(project, 40))
    for answer, count in (
        (prefers("new"), 5),
        (prefers("old"), 3),
        (lambda _: ["tie"], 2),
        (lambda _: ["cannot_judge"], 1),
    ):
        desk.label("Ann", count, answer)
    assert (
        desk.status.deciding.in_words()
        == "5 for the candidate, 3 for the baseline, 2 ties, 1 cannot judge; 11 of 40 labelled"
    )


def test_each_reviewers_sides_are_balanced_and_survive_a_reload(project):
    desk = Desk(project, open_text_pair(project, 60), raters=2)
    for rater in ("Ann", "Bo"):
        for _ in range(12):
            assert desk.take(rater, 5) == desk.take(rater, 5)
            desk.label(rater, 5, lambda _: ["A"])
    assert [(rater.lean.left.count, rater.lean.left.of) for rater in desk.status.people] == [(60, 60)] * 2
    assert all(abs(imbalance) <= 2 for imbalance in desk.status.board.imbalance.values())
    assert desk.status.deciding.majority["tie"] > 10  # their sides are drawn apart


def test_identical_and_errored_pairs_are_counted_and_an_empty_output_is_labelled(project):
    before = add_run(project, [trial(case, None) for case in ("same", "errored", "empty", "gone", "edited")])
    after = add_run(
        project,
        [
            trial("same", None),
            trial("errored", None, output="x", error="500"),
            trial("empty", None, output=""),
            trial("edited", None, input="?", output="x"),
        ],
    )
    items = Desk(project, (before, after)).status.to_json()["items"]
    assert (items["total"], items["identical"], items["unlabellable"]) == (1, 1, 3)


def test_one_trial_a_side_is_drawn_and_starting_again_draws_the_same(project):
    runs = [
        add_run(
            project,
            [trial(f"c{i}", None, trial=n, output=f"{word} {n}") for i in range(40) for n in range(3)],
        )
        for word in ("old", "new")
    ]
    first, second = (sorted(Desk(project, runs).board.items) for _ in range(2))
    assert first == second
    assert {row % 3 for item in first for row in item.rows} == {0, 1, 2}


def test_sending_twice_saves_once_and_undo_takes_a_label_back(project):
    desk = Desk(project, open_text_pair(project, 5))
    (seat,) = desk.take("Ann", 1)
    label = desk.act("Ann", seat, values=["A"])
    assert apply(desk.board, desk.review, [label]) == 0
    desk.act("Ann", seat, "undo", undoes=label.id)
    apply(desk.board, desk.review, [label])
    assert desk.status.deciding.labelled == 0
    assert desk.take("Ann", 1) == [seat]


def test_a_token_serves_only_its_own_rater(project):
    desk = Desk(project, open_text_pair(project, 5))
    (action,) = desk.label("Ann", 1, prefers("new"))
    with pytest.raises(PromptregError, match="not given to Bo"):
        apply(desk.board, desk.review, [action.model_copy(update={"rater": "Bo"})])


def test_reviewers_in_separate_processes_never_share_a_slot(project):
    runs = open_text_pair(project, 30)
    review = Desk(project, runs, raters=2).review

    def work(rater):
        desk = Desk(Project(project.workspace.path), runs, review=review)
        while desk.label(rater, 3, prefers("new")):
            pass

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, "ABCD"))
    assert [len(votes) for votes in Desk(project, runs, review=review).board.votes.values()] == [2] * 30


def test_skipped_abandoned_and_reassigned_items_return(project, monkeypatch):
    desk = Desk(project, open_text_pair(project, 3))
    skipped, *kept = desk.take("Ann", 3)
    assert desk.take("Bo", 3) == []
    assert "item 1 of the shuffled order, which is held by Ann" in desk.status.hold_up()
    desk.act("Ann", skipped, "skip", comment="Not my area", flagged=True)
    assert desk.take("Ann", 3) == kept
    assert [seat.position for seat in desk.take("Bo", 3)] == [0]
    assert [(r.comment, r.flagged, r.answers) for r in desk.status.remarks] == [
        ("Not my area", True, "skipped")
    ]
    queue.Queue(desk.board, desk.review).reassign("Ann", "Cy")
    assert desk.status.holding == {"Bo": [0], "Cy": [1, 2]}
    later = queue.time.time() + queue.HELD_SECONDS + 1
    monkeypatch.setattr(queue.time, "time", lambda: later)
    assert [seat.position for seat in desk.take("Di", 3)] == [0]


def test_an_adjudication_settles_the_tally_and_keeps_both_labels(project):
    desk = Desk(project, open_text_pair(project, 4), raters=2)
    desk.label("Ann", 4, prefers("new"))
    desk.label("Bo", 3, prefers("new"))
    desk.label("Bo", 1, prefers("old"))
    assert dict(desk.status.deciding.majority) == {"candidate": 3, "tie": 1}
    assert len(desk.label("Cy", 9, prefers("old"), adjudication=True)) == 1
    status = desk.status
    assert (dict(status.deciding.majority), status.board.disputed) == ({"candidate": 3, "baseline": 1}, set())
    assert [(pair.raters, pair.agree, pair.n) for pair in status.agreement.pairs] == [(("Ann", "Bo"), 3, 4)]


def test_a_label_after_seeing_the_sides_is_counted_apart_and_leaves_the_slot_open(project):
    desk = Desk(project, open_text_pair(project, 3))
    note_opened(desk.subject, desk.board.items[0].case_id, Person("ann"))
    desk.label("Ann", 3, prefers("new"))
    assert (desk.status.deciding.labelled, desk.status.apart["saw_sides"]) == (2, 1)
    assert [seat.position for seat in desk.take("Bo", 3)] == [0]


def test_labels_carry_over_to_a_later_candidate_and_through_regrading(project):
    before, after = open_text_pair(project, 6)
    Desk(project, (before, after)).label("Ann", 6, prefers("new"))
    later = add_run(project, [trial(f"c{i}", output=f"new answer {i}" + "!" * (i < 2)) for i in range(6)])
    assert Desk(project, (before, later)).status.deciding.in_words().endswith("4 of 6 labelled")
    assert project.gate(after, before).evidence.reviews[0].deciding.majority["baseline"] == 6


def test_model_ids_are_masked_and_ordinary_words_are_not(project):
    text = (
        "I am Acme-Chat-7b, not GPT-4o or claude-3-5-sonnet-20241022. "
        + "我是qwen2.5-72b。A small llama, Claude and the baseline v2 order A-1001."
    )
    runs = [
        add_run(project, [trial("a", None, output=text + end, model=model)], name)
        for end, model, name in (("", "acme/acme-chat-7b", "baseline"), ("!", "small", "v2"))
    ]
    desk = Desk(project, runs)
    shown = Blinder(desk.subject).show([(desk.board.items[0], False)])[0].outputs[0].text
    assert (
        shown
        == "I am [model], not [model] or [model]. 我是[model]。A small llama, Claude and the baseline v2 order A-1001."
    )


def test_model_names_as_people_and_models_spell_them(project):
    blinder = Blinder(Desk(project, open_text_pair(project, 1)).subject)
    assert blinder.mask("Llama 3.1, Gemini 2.5 Pro, Qwen 2.5, GPT\u20114o") == ", ".join(["[model]"] * 4)
    assert blinder.mask(text := "Form PHI-2024, 9\u201311, fed the llama 3 times") == text


def said(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("recorded", "turns"),
    [
        ({"messages": said("question a", "new")}, [0, 0]),
        ({"messages": said("PROMPT: think first. question a", "new")}, [0, 0]),
        ({"messages": said("PROMPT example", "PROMPT reply", "question a", "new")}, [0, 0]),
        ({"messages": [*said("question a"), *said("PROMPT rule", "new")]}, [0, 0]),
        ({"messages": said("question a", "Let me look.")}, [1, 2]),
        ({"messages": said("PROMPT question a", "Which order?", "A-1", "new")}, [1, 3]),
    ],
)
def test_both_sides_are_drawn_alike_and_without_their_prompts(project, recorded, turns):
    rows = trial("a", None, output="old"), trial("a", None, output="new", **recorded)
    desk = Desk(project, [add_run(project, [row]) for row in rows])
    (item,) = Blinder(desk.subject).show([(desk.board.items[0], False)])
    assert [len(output.messages) for output in item.outputs] == turns
    assert (item.input, "PROMPT" in str(item)) == ("question a", False)
    assert "new" in output_as_text(item.outputs[1])


def shown_for(project, *rows):
    desk = Desk(project, [add_run(project, [{"case_id": "a"} | row]) for row in rows])
    return Blinder(desk.subject).show([(desk.board.items[0], False)])[0]


def test_with_transcripts_alone_the_input_is_what_two_templates_share(project):
    item = shown_for(
        project,
        {"messages": said("Briefly:\nWhere is it?", "old")},
        {"messages": said("Kindly\nWhere is it?", "new")},
    )
    assert (item.input, [output.messages for output in item.outputs]) == ("Where is it?", [[], []])


def test_beside_a_bare_list_of_calls_a_transcript_loses_its_answers_and_none_of_its_words(project):
    calls = [{"name": "refund", "arguments": {}}]
    turns = [
        *said("q"),
        {"role": "assistant", "content": "I will.", "tool_calls": calls},
        {"role": "tool", "content": "ok"},
        said("", "Done.")[1],
    ]
    item = shown_for(
        project, {"input": "q", "output": "old", "tool_calls": calls}, {"input": "q", "messages": turns}
    )
    assert [(output.text, output.tool_calls) for output in item.outputs] == [
        ("old", calls),
        ("I will.\n\nDone.", calls),
    ]


def test_a_runs_own_model_is_masked_when_written_with_spaces(project):
    models = {"Grok 4": "grok-4", "Gemini 3 Pro": "gemini-3-pro"}
    item = shown_for(
        project, *({"input": "q", "output": f"I am {name}.", "model": id_} for name, id_ in models.items())
    )
    assert [output.text for output in item.outputs] == ["I am [model]."] * 2


def test_a_skip_that_holds_up_the_decision_comes_back_and_names_no_side_meanwhile(project):
    desk = Desk(project, open_text_pair(project, 60))
    (first,) = desk.take("Ann", 1)
    desk.act("Ann", first, "skip", flagged=True)
    assert desk.status.remarks[0].first is None
    desk.label("Ann", 9, prefers("new"))
    assert desk.take("Ann", 1) != [first]
    desk.label("Ann", 1, prefers("new"))
    assert desk.take("Ann", 1) == [first]


def test_labels_that_were_not_blind_show_no_lack_of_difference(project):
    desk = Desk(project, open_text_pair(project, 10))
    for item in desk.board.items[:6]:
        note_opened(desk.subject, item.case_id, Person("Ann"))
    desk.label("Ann", 10, prefers("new"))
    assert (desk.status.outcome.state, desk.status.outcome.more_needed) == ("undecided", 6)
    assert "waits on item 1 " in desk.status.hold_up()
    desk.label("Bo", 10, prefers("new"))
    assert desk.status.outcome.state == "cleared"


@pytest.mark.parametrize(
    ("word", "status", "suggestion"),
    [("new", "no-regression", "adopt"), ("old", "blocked", "advise against")],
)
def test_a_decided_review_feeds_the_gate_and_its_decision_is_final(project, word, status, suggestion):
    runs = open_text_pair(project, 100)
    desk = Desk(project, runs)
    desk.label("Ann", 3, prefers(word))
    assert project.gate(*runs).status == "needs-review"
    labels = desk.label("Ann", 17, prefers(word))
    gate, decided = project.gate(*runs), desk.status.outcome
    assert (gate.status, gate.suggestion.word) == (status, suggestion)
    assert decided.sentence.startswith(f"Decided after {decided.counted} of 100")
    apply(
        desk.board,
        desk.review,
        [a.model_copy(update={"id": f"undo {a.id}", "type": "undo", "undoes": a.id}) for a in labels],
    )
    assert desk.status.outcome.state == decided.state


def test_labels_behind_a_gap_do_not_decide(project):
    desk = Desk(project, open_text_pair(project, 60))
    desk.take("Slow", 1)
    desk.label("Ann", 30, prefers("new"))
    assert (desk.status.outcome.state, desk.status.outcome.counted) == ("undecided", 0)
    desk.label("Slow", 1, prefers("new"))
    assert desk.status.outcome.state == "cleared"


def test_restarting_cannot_wipe_out_a_loss(project):
    runs = [
        add_run(
            project, [trial(f"c{i}", output=f"{word} {i}", set="few" if i < 2 else "rest") for i in range(40)]
        )
        for word in ("old", "new")
    ]
    Desk(project, runs).label("Ann", 20, prefers("old"))
    Desk(project, runs, set="few")
    (reason,) = project.gate(*runs).reasons
    assert reason.message == "1 earlier review of this comparison was superseded (1 worse)."


def test_a_closed_review_keeps_late_labels_and_stays_undecided(project):
    runs = open_text_pair(project, 40)
    desk = Desk(project, runs)
    close_review(project.workspace, desk.review)
    desk.label("Ann", 30, prefers("new"))
    (status,) = project.gate(*runs).evidence.reviews
    assert (status.outcome.state, status.deciding.labelled) == ("undecided", 30)


@pytest.mark.parametrize(("failing", "status"), [(0, "no-regression"), (1, "needs-review"), (6, "blocked")])
def test_a_pass_fail_rubric_is_gated_as_a_check_apart_from_the_runs_counts(project, failing, status):
    def answer(texts):
        correct = [
            "fail" if text.startswith("new") and int(text.split()[-1]) < failing else "pass" for text in texts
        ]
        return [*correct, 3, 3, "pass", "pass"]

    runs = open_text_pair(project, 25)
    Desk(project, runs, "factuality").label("Ann", 25, answer)
    gate = project.gate(*runs)
    assert (gate.status, gate.comparison.groups["ungraded"]) == (status, 25)


def test_one_run_is_graded_alone(project, cli):
    _, run = open_text_pair(project, 4)
    Desk(project, (None, run)).label("Ann", 3, lambda _: ["pass", 2, "fail"])
    criteria = cli("review", "status", "after", "--json").json["criteria"]
    assert [criteria[name]["candidate"] for name in ("correct", "coverage")] == [
        {"mean": 1, "n": 3},
        {"mean": 2, "n": 3},
    ]
