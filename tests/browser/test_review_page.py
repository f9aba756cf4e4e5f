import json
import re
from collections import Counter

from playwright.sync_api import expect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from promptreg.review.reviews import close_review
from promptreg.review.votes import LABELLED
from tests.browser.actions import (
    SETTLE_MS,
    all_saved,
    at_rest,
    case_shown,
    downloaded,
    give_name,
    go_to,
    item_shown,
    key_for,
    press_on_item,
    record_verdict,
    visit,
)
from tests.builders import add_run, open_text_pair
from tests.reviewing import Desk


def test_nothing_sent_to_the_browser_tells_the_sides_apart(project, server, page):
    def rows(side, word):
        return [
            {
                "case_id": f"c{i}",
                "messages": [
                    {"role": "system", "content": f"MARKER prompt of the {side}"},
                    {"role": "user", "content": f"Question {i}"},
                    {
                        "role": "assistant",
                        "content": f"{word} says MARKER-{side}-7b",
                        "tool_calls": [
                            {"id": f"MARKER{side}", "function": {"name": "look", "arguments": "{}"}}
                        ],
                    },
                ],
                "model": f"MARKER-{side}-7b",
                "checks": [{"name": "MARKER check", "result": "pass", "reason": f"MARKER {side}"}],
                "latency_ms": 987654 + len(side),
            }
            for i in range(12)
        ]

    runs = [
        add_run(project, rows(side, word), f"MARKER-{side}")
        for side, word in (("one", "old"), ("other", "new"))
    ]
    desk = Desk(project, runs)
    frames, pages = [], []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    visit(page, f"{server.url}/review")
    give_name(page, "Ann")
    for _ in range(12):
        press_on_item(page, key_for("new"))
        pages.append(page.content())
    all_saved(page)
    assert desk.status.deciding.majority == {"candidate": 12}

    digests = [digest for item in desk.board.items for digest in (item.key, *item.outputs)]
    secrets = ["MARKER", "98765", desk.review.plan.seed, *(run.revision[:8] for run in runs), *digests]
    everything = b"".join(frames).decode(errors="replace") + "".join(pages)
    assert [secret for secret in secrets if secret in everything] == []

    elements = (ForwardMsg.FromString(frame).delta.new_element for frame in frames)
    payloads = [
        json.loads(element.bidi_component.json) for element in elements if element.bidi_component.json
    ]
    assert not re.search("baseline|candidate|swap", json.dumps(payloads))
    items = {item["token"]: item for payload in payloads for item in payload.get("items", ())}
    assert {tuple(item) for item in items.values()} == {("token", "html")}
    # Apart from the outputs' own words every item is the same, and a token is a keyed hash.
    assert len({re.sub(r"\b(old|new)\b|\d+", "", item["html"]) for item in items.values()}) == 1
    sides = Counter(
        item["html"].index("new says") < item["html"].index("old says") for item in items.values()
    )
    assert (len(items), abs(sides[True] - sides[False]) <= 2) == (12, True)


def test_keys_never_label_an_unseen_item_and_undo_skip_and_flag_work(project, server, page):
    open_text_pair(project, 30)
    visit(page, f"{server.url}/compare")
    seen = case_shown(page).inner_text()
    page.get_by_role("button", name="Start a blind review").click()
    give_name(page, "Ann")
    press_on_item(page, "aa")
    page.wait_for_timeout(SETTLE_MS)
    page.keyboard.down("b")
    for _ in range(3):
        page.wait_for_timeout(SETTLE_MS)
        page.keyboard.down("b")
    page.keyboard.up("b")
    all_saved(page)
    expect(page.locator(".labeller .progress")).to_contain_text("You labelled 2.")

    third = item_shown(page)
    press_on_item(page, "tu")
    assert item_shown(page) == third
    press_on_item(page, "gc")
    page.keyboard.type("both bad, 都不好")
    page.keyboard.press("Enter")
    page.keyboard.press("s")
    assert item_shown(page) != third
    all_saved(page)
    fourth = item_shown(page)
    page.reload()
    expect(page.locator(".labeller .item")).to_have_attribute("data-token", fourth)
    expect(page.locator(".labeller .progress")).to_contain_text("You labelled 2.")
    (status,) = project.gate("before", "after").evidence.reviews
    assert [(remark.comment, remark.flagged) for remark in status.remarks] == [("both bad, 都不好", True)]

    board = status.board
    desk = Desk(project, board.subject.runs, review=board.review)
    desk.label("Ann", 30, lambda _: ["tie"])
    desk.label("Ann", 30, lambda _: ["tie"])
    marked = [
        board.items[position].case_id
        for position, votes in desk.status.board.votes.items()
        if votes[0].saw_sides
    ]
    assert marked == [seen]


def test_a_whole_rubric_is_written_started_and_filled_by_keyboard(project, server, page):
    runs = open_text_pair(project, 3, expected="The reference")
    visit(page, f"{server.url}/review")
    page.get_by_text("Write a rubric").click()
    page.get_by_role("textbox", name="The rubric").fill(
        "name: a-mine\ndecides: best\ncriteria:\n- {name: clear, type: scale, question: Clear, points: {1: murky, 2: fair, 3: lucid}}\n"
        "- {name: safe, type: pass_fail, question: Safe}\n- {name: best, type: preference, question: Best}"
    )
    page.get_by_role("button", name="Save the rubric").click()
    expect(page.get_by_text("Saved a-mine v1")).to_be_visible()
    go_to(page, "Decision")
    page.get_by_role("button", name="Review with choices").click()
    page.get_by_role("combobox", name="Rubric").click()
    page.get_by_role("option", name="a-mine").click()
    page.get_by_role("button", name="Start the review").click()
    give_name(page, "Ann")
    expect(page.locator(".labeller")).to_contain_text("The reference")
    for _ in range(2):
        press_on_item(page, lambda texts: "2u31pfa" if "new" in texts[0] else "13fpb")
    all_saved(page)
    go_to(page, "Decision")
    expect(page.locator(".review")).to_contain_text(
        "baseline mean 1.00 of 3 on 2 items; candidate mean 3.00 of 3 on 2 items"
    )
    expect(page.locator(".review")).to_contain_text("baseline 0 of 2 pass; candidate 2 of 2 pass")

    page.get_by_role("button", name="Reassign").click()
    page.get_by_role("button", name="Move the items").click()
    expect(page.get_by_text("Moved 1 item from Ann to the queue")).to_be_visible()
    page.get_by_role("button", name="Workbook for a colleague").click()
    page.get_by_role("textbox", name="Whose workbook").fill("Bo")
    page.get_by_role("button", name="Make the workbook").click()
    workbook = downloaded(page, "Download the workbook").rename(project.workspace.path.parent / "bo.xlsx")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Bring labels in").click()
    page.locator("input[type=file]").set_input_files(workbook)
    expect(page.get_by_text("Not answered: 1 row")).to_be_visible()
    assert project.gate(*runs).evidence.reviews[0].holding == {"Bo": [2]}


def test_undo_keeps_a_rubrics_other_answers_and_a_closed_review_takes_no_more(project, server, page):
    desk = Desk(project, open_text_pair(project, 30), "factuality")
    visit(page, f"{server.url}/review")
    give_name(page, "Ann")
    first = item_shown(page)
    press_on_item(page, "pp33ppu")
    assert item_shown(page) == first
    press_on_item(page, "f")
    all_saved(page)
    assert [vote.value for votes in desk.status.board.votes.values() for vote in votes] == [
        "pass",
        "pass",
        3,
        3,
        "pass",
        "fail",
    ]
    close_review(project.workspace, desk.review)
    press_on_item(page, "s")
    expect(page.locator(".labeller")).to_contain_text("This review is closed")


def test_an_arrow_in_a_pane_scrolls_it_and_labels_nothing(project, server, page):
    Desk(project, open_text_pair(project, 3))
    visit(page, f"{server.url}/review")
    give_name(page, "Ann")
    first = item_shown(page)
    page.locator(".labeller .output .pane").first.focus()
    press_on_item(page, ["ArrowRight"])
    assert item_shown(page) == first


def test_ten_browsers_lose_and_repeat_nothing_across_a_kill_and_a_closed_tab(project, server, new_page):
    desk = Desk(project, open_text_pair(project, 200))
    pages = [new_page() for _ in range(10)]
    for number, page in enumerate(pages):
        visit(page, f"{server.url}/review")
        give_name(page, f"Rater {number}")
    pressed = []

    def one_round():
        pages[0].wait_for_timeout(SETTLE_MS)
        for page in pages:
            pressed.append(item_shown(page))
            page.keyboard.press("t")

    one_round()
    for page in pages:
        all_saved(page)
    one_round()
    server.kill()
    assert len(project.workspace.ledger.events(LABELLED)) >= 10
    one_round()
    for page in pages:
        expect(page.locator(".labeller .saving")).to_contain_text("pending")
    context = pages[0].context
    pages[0].close()
    server.start()
    pages[0] = context.new_page()
    visit(pages[0], f"{server.url}/review")
    for page in pages:
        all_saved(page)
    assert len(set(pressed)) == len(project.workspace.ledger.events(LABELLED)) == 30
    assert [len(votes) for votes in desk.status.board.votes.values()] == [1] * 30


def test_real_pairs_are_browsed_labelled_and_decided_and_survive_a_restart(samples, project, server, page):
    mapping = ["case_id=idx", "input=instruction", "input=input", "output=response1", "output=response2"]
    project.import_runs(samples / "pandalm" / "testset-v1.json", mapping=mapping)
    visit(page, f"{server.url}/compare")
    expect(page.locator(".case-list")).to_contain_text("Case 1 of 999")
    page.keyboard.press("j")
    expect(page.locator(".case-list")).to_contain_text("Case 2 of 999")
    at_rest(page)
    go_to(page, "Review")
    give_name(page, "Ann")
    for key in "abtab":
        press_on_item(page, key)
    all_saved(page)
    go_to(page, "Decision")
    record_verdict(page, "Revise", "Too few labels")
    before = page.locator(".review .lead").inner_text(), page.locator(".verdict").inner_text()
    server.kill()
    server.start()
    visit(page, f"{server.url}/decision")
    assert (page.locator(".review .lead").inner_text(), page.locator(".verdict").inner_text()) == before
    assert project.gate("response1", "response2").evidence.reviews[0].people[0].labelled == 5
