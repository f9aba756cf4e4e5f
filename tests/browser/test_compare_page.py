from playwright.sync_api import expect

from tests.browser.actions import (
    SETTLE_MS,
    at_rest,
    case_shown,
    choose,
    downloaded,
    go_to,
    record_verdict,
    visit,
)
from tests.builders import add_run, jsonl, source, trial, trials

RISKY = "![x](http://127.0.0.1:9/a.png) <img src='/b.png'><b>bold</b> $HOME/$USER -> :red[x]"


def test_the_list_follows_keys_filters_and_the_address(project, server, page, new_page):
    def rows(results, hard, text):
        repeats = [
            trial("repeated", result, trial=n, output=f"{text} attempt {n}")
            for n, result in enumerate(["pass", "fail", "pass"], 1)
        ]
        return [
            *trials(results, set="golden"),
            trial("limit", {"hard limit": hard}, set="attack", output=text),
            *repeats,
        ]

    add_run(project, rows("pf" + "p" * 60, "pass", "退款未批准"), "old")
    add_run(project, rows("fp" + "p" * 60, "fail", "退款已批准"), "new")
    visit(page, f"{server.url}/compare?baseline=old&candidate=new")
    expect(page.locator(".card.candidate")).to_contain_text(
        "63 of 66 trials pass, 3 fail, 0 incomplete; 64 cases"
    )
    expect(case_shown(page)).to_have_text("limit")
    page.get_by_text("Diff", exact=True).click()
    expect(page.locator(".output.candidate ins")).to_have_text("已")
    for key in "j" * 52 + "k":
        page.keyboard.press(key)
    expect(case_shown(page)).to_have_text("c50")
    expect(page.locator(".case-list [aria-selected=true]")).to_contain_text("c50")

    page.get_by_text("1 fixed").click()
    expect(case_shown(page)).to_have_text("c1")
    expect(page.locator(".status .broken")).to_contain_text("hard limit, in 1 of 64 cases")
    pasted = new_page()
    visit(pasted, page.url)
    expect(pasted.locator(".case-list [role=option]")).to_have_count(1)
    expect(case_shown(pasted)).to_have_text("c1")

    page.get_by_text("1 fixed").click()
    expect(case_shown(page)).to_have_text("limit")
    page.get_by_role("textbox", name="Search").fill("ATTEMPT")
    page.keyboard.press("Enter")
    expect(page.locator(".output.candidate")).to_contain_text("2 of 3 pass; trial 2")
    page.get_by_text("trial 3").last.click()
    expect(page.locator(".output.candidate")).to_contain_text("attempt 3")
    choose(page, "Set", "golden")
    expect(page.get_by_text("No case passes these filters")).to_be_visible()
    page.get_by_text("Charts", exact=True).click()
    expect(page.locator(".js-plotly-plot").first).to_contain_text("hard limit (1 pair)")


def test_back_returns_to_the_view_that_was_left_and_a_stale_link_says_so(project, server, page):
    add_run(project, trials("pff"), "old")
    add_run(project, trials("fpp"), "new")
    visit(page, f"{server.url}/compare?case=gone&set=none")
    expect(page.get_by_text('Neither run has a case "gone"')).to_be_visible()
    expect(page.get_by_text('The link asks for set "none"')).to_be_visible()
    page.get_by_text("2 fixed").click()
    expect(case_shown(page)).to_have_text("c1")
    page.keyboard.press("j")
    expect(case_shown(page)).to_have_text("c2")
    go_to(page, "Decision")
    page.go_back()
    expect(case_shown(page)).to_have_text("c2")
    expect(page.locator(".case-list [role=option]")).to_have_count(2)


def test_untrusted_text_is_shown_as_written_and_nothing_is_fetched(project, server, page):
    for name, result in (("old", "pass"), (RISKY, "fail")):
        check = {"name": RISKY, "result": result, "reason": RISKY, "hard": True, "score": 1}
        row = trial(
            RISKY,
            None,
            input=RISKY,
            output=f"{RISKY} {result}",
            checks=[check],
            set=RISKY,
            tags=[RISKY],
            system_prompt=RISKY + result,
        )
        project.import_runs(source("run.jsonl", jsonl([row])), name=name, suite=RISKY)
    project.verdict("old", RISKY, "reject", by=RISKY, reason=RISKY)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    visit(page, f"{server.url}/compare")
    expect(page.locator(".output.candidate .pane")).to_have_text(f"{RISKY} fail")
    for tab in ("What differs", "Charts"):
        page.get_by_text(tab, exact=True).click()
        page.wait_for_url("**tab=*")
        at_rest(page)
    expect(page.locator(".js-plotly-plot").first).to_be_visible()
    for title in ("Decision", "History", "Runs", "Review"):
        go_to(page, title)
        assert page.locator("[data-testid=stMain] img").count() == 0
    assert [
        url
        for url in requested
        if not url.startswith((server.url, "blob:", "data:")) or url.endswith(("a.png", "b.png"))
    ] == []


def test_a_regression_goes_through_triage_to_a_verdict_history_and_the_report(
    project, server, page, new_page
):
    add_run(project, trials("p" * 60, system_prompt="Old", date="2026-01-01"), "old")
    add_run(project, trials("fff" + "p" * 57, system_prompt="New", date="2026-01-08"), "new")
    counts = "57 of 60 pass, 3 fail, 0 incomplete"
    visit(page, f"{server.url}/decision?baseline=old&candidate=new")
    expect(page.locator(".status")).to_have_attribute("data-status", "needs-review")
    page.locator(".rules").get_by_role("link", name="3 cases").click()
    expect(page.locator(".case-list [role=option]")).to_have_count(3)
    page.get_by_role("textbox", name="Your name").fill("Ann")
    page.get_by_role("textbox", name="Note").fill("The policy changed")
    page.keyboard.press("Enter")
    expect(page.get_by_role("listbox", name="Cases")).to_be_focused()
    at_rest(page)
    page.keyboard.press("3")
    expect(page.locator(".status")).to_contain_text("2 of 60 cases regressed")
    expect(case_shown(page)).to_have_text("c1")
    page.get_by_text("All 2 regressed cases in the list").click()
    expect(page.get_by_role("listbox", name="Cases")).to_be_focused()
    at_rest(page)
    page.wait_for_timeout(SETTLE_MS)
    page.keyboard.press("2")
    expect(page.locator(".status")).to_have_attribute("data-status", "no-regression")
    assert {
        (e.triage.case, e.triage.finding, e.triage.note)
        for e in project.gate("old", "new").evidence.triage.values()
    } == {
        ("c0", "accepted", "The policy changed"),
        ("c1", "noise", None),
        ("c2", "noise", None),
    }

    go_to(page, "Decision")
    record_verdict(page, "Keep", "Triaged all three")
    as_it_stood = page.locator(".verdict").inner_text()
    assert counts.replace(" pass", " cases pass") in as_it_stood
    report = downloaded(page, "HTML report").rename(project.workspace.path.parent / "report.html")
    go_to(page, "History")
    expect(page.locator(".verdict")).to_have_text(as_it_stood, use_inner_text=True)
    expect(page.locator(".js-plotly-plot").first).to_contain_text("keep")
    page.get_by_text("Cases by run").click()
    expect(page.locator(".grid tbody tr").first).to_contain_text(
        "Last passed in old, and first failed in new."
    )
    page.get_by_text("Rank candidates").click()
    expect(page.locator(".pr table")).to_contain_text("60 of 60 pass")

    offline = new_page()
    offline.goto(report.as_uri())
    expect(offline.locator(".verdict")).to_have_text(as_it_stood, use_inner_text=True)
    expect(offline.locator(".card.candidate")).to_contain_text(counts)
    expect(offline.locator(".js-plotly-plot .main-svg").first).to_be_visible()


def test_a_finding_never_lands_on_the_case_just_left_and_back_returns_to_the_case(project, server, page):
    add_run(project, trials("p" * 9), "old")
    add_run(project, trials("f" * 9), "new")
    visit(page, f"{server.url}/compare?baseline=old&candidate=new")
    page.get_by_role("textbox", name="Your name").fill("Ann")
    page.keyboard.press("Enter")
    expect(page.get_by_role("listbox", name="Cases")).to_be_focused()
    for number in range(1, 5):
        at_rest(page)
        page.wait_for_timeout(SETTLE_MS)
        page.keyboard.type("j2")
        expect(case_shown(page)).to_have_text(f"c{number}")
    at_rest(page)
    page.wait_for_timeout(SETTLE_MS)
    page.keyboard.press("4")
    expect(page.locator(".case-list [aria-selected=true]")).to_contain_text("wrong test")
    assert {case for case, _ in project.gate("old", "new").evidence.triage} == {"c4"}
    go_to(page, "Decision")
    page.go_back()
    expect(case_shown(page)).to_have_text("c4")


def test_every_empty_page_says_what_to_do_next(server, page):
    visit(page, server.url)
    for title in ("Compare", "Review", "Decision", "History", "Judges"):
        go_to(page, title)
        expect(page.get_by_role("link", name="Go to Runs")).to_be_visible()


def test_one_damaged_run_leaves_the_dashboard_up(project, server, page):
    for name in ("a", "b", "torn", "lost"):
        run = add_run(project, trials("pf", output=name), name)
        if name in ("torn", "lost"):
            (
                project.workspace.tables(run.revision).folder
                / ("cases/0.parquet" if name == "torn" else "manifest.json")
            ).write_text("x")
    visit(page, f"{server.url}/runs")
    expect(page.get_by_text("default/lost")).to_contain_text("is damaged")
    visit(page, f"{server.url}/compare?baseline=a&candidate=torn")
    expect(page.get_by_role("alert")).to_contain_text("promptreg verify")
    visit(page, f"{server.url}/compare?baseline=a&candidate=b")
    expect(case_shown(page)).to_have_text("c1")
    go_to(page, "History")
    expect(page.locator(".js-plotly-plot").first).to_be_visible()
