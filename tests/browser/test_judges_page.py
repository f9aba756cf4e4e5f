"""The Judges page, in Chromium."""

import json

from playwright.sync_api import expect

from tests.browser.actions import give_name, visit
from tests.builders import add_run, trial
from tests.judges import import_pandalm, judge_command, mixed_lengths, picks_first, picks_longer, verdict
from tests.mock_provider import MockProvider
from tests.reviewing import Desk, prefers


def figure(page, name):
    return page.locator("tr", has=page.locator("th", has_text=name)).first


def test_biased_judges_are_shown_as_such_and_one_click_starts_calibrating(project, cli, server, page):
    runs = mixed_lengths(project, 12)
    with MockProvider() as mock:
        for name, mock.respond in (("first", picks_first), ("longer", picks_longer)):
            cli(*judge_command(mock, "--name", name))
    judges = f"{server.url}/judges?baseline=before&candidate=after"
    visit(page, judges)
    expect(page.get_by_text("first on overall-preference v1: uncalibrated.")).to_be_visible()
    expect(figure(page, "Same verdict in both orders")).to_contain_text("0 of 12 (0.0%)")
    expect(figure(page, "Chose the longer answer")).to_contain_text("12 of 12 (100.0%)")

    page.get_by_role("button", name="Calibrate it").first.click()
    give_name(page, "bo")
    assert cli("review", "status", "before", "after", "--json").json["review"]["sample"] == 100

    Desk(project, runs).label("ann", 12, prefers("new"))
    visit(page, judges)
    expect(page.get_by_text("longer on overall-preference v1: agrees with people on 4 of 12")).to_be_visible()
    expect(figure(page, "Chose the longer answer")).to_contain_text("people on its items 4 of 12")
    expect(page.get_by_text("as A: It is *longer*.")).to_be_visible()
    expect(page.get_by_text("old answer").last).to_be_visible()


def test_a_judge_check_is_calibrated_on_the_candidates_outputs(project, cli, server, page, tmp_path):
    with MockProvider(lambda asked: verdict("It agrees.", correct_A="pass")) as mock:
        check = {"type": "judge", "rubric": "factuality", "provider": mock.spec(), "model": "judge-1"}
        (tmp_path / "suite.yaml").write_text(json.dumps({"name": "s", "checks": [check]}))
        for name in ("old", "new"):
            add_run(project, [trial(f"c{n}", None, output=f"{name} {n}") for n in range(4)], name)
            cli("grade", name, "suite.yaml")
    desk = Desk(project, (None, project.run("new-graded")), "factuality")
    desk.label("ann", 4, lambda texts: ["fail" if texts == ["new 2"] else "pass", 3, "pass"])
    visit(page, f"{server.url}/judges?baseline=old-graded&candidate=new-graded")
    expect(page.get_by_text('on the check "judge": agrees with people on 3 of 4')).to_be_visible()
    expect(figure(page, 'When people say "fail"')).to_contain_text("sensitivity 0 of 1")
    expect(page.get_by_text("new 2").last).to_be_visible()
    for address in ("compare?baseline=old-graded&candidate=new-graded", "history"):
        visit(page, f"{server.url}/{address}")
        expect(page.get_by_text("Graded by a model")).to_contain_text("agrees with people on 3 of 4")


def test_pandalms_judge_has_its_published_figures(samples, project, cli, server, page):
    import_pandalm(samples, project, cli)
    visit(page, f"{server.url}/judges?baseline=response1&candidate=response2")
    expect(figure(page, "Agreement with people")).to_contain_text("697 of 974")
    expect(figure(page, "Kappa")).to_contain_text("0.4929 on 974")
    for words in ("25 incomplete", "kappa 0.8520", "kappa 0.8789", "kappa 0.8617"):
        expect(page.get_by_text(words)).to_be_visible()
