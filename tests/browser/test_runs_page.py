import json

import pytest
from playwright.sync_api import expect

from promptreg.gate.policies import declared_policy
from promptreg.store.catalog import Catalog
from tests.browser.actions import at_rest, choose, visit
from tests.importers import examples

HOSTILE = "![x](/fetched.png) $HOME/$USER :red[x]"


def drop(page, label, name, content):
    if label.startswith("Policy"):
        page.get_by_text("Before you drop a file").click()
    uploader = page.get_by_test_id("stFileUploader").filter(has_text=label)
    uploader.locator("input[type=file]").set_input_files(
        {"name": name, "mimeType": "text/plain", "buffer": content.encode()}
    )


def fill(page, label, text, role="textbox"):
    page.get_by_role(role, name=label, exact=True).fill(text)
    page.keyboard.press("Enter")
    at_rest(page)


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


@pytest.fixture
def runs_page(page, server):
    def open_():
        visit(page, f"{server.url}/runs")
        return page

    return open_


def test_a_dropped_file_takes_the_suite_and_the_policy_and_opens_as_a_comparison(project, runs_page):
    page = runs_page()
    fill(page, "Suite", "refunds")
    drop(page, "Policy", "policy.yaml", "min_pass_rate: 0.9\n")
    expect(page.get_by_text("policy.yaml")).to_be_visible()
    at_rest(page)
    drop(page, "Eval results", "march.json", json.dumps(examples.promptfoo()))
    expect(page.get_by_text("Added refunds/march-new")).to_contain_text("promptfoo counts 3 pass")
    policy = declared_policy(project.workspace, project.run("march-new"))
    assert (policy.policy.min_pass_rate, policy.after_results) == (0.9, False)
    press(page, "Compare")
    page.wait_for_url("**/compare?baseline=refunds%2Fmarch-old*candidate=refunds%2Fmarch-new*")


def test_a_bad_file_is_named_and_unclear_columns_get_a_form(project, runs_page):
    page, fetched = runs_page(), []
    page.on("request", lambda request: fetched.append(request.url))
    drop(page, "Eval results", "bad.csv", "id,answer,result\n1,x,maybe\n")
    expect(page.get_by_text('bad.csv, row 2, column "result": "maybe" is not a result')).to_be_visible()
    page = runs_page()
    page.get_by_text("Before you drop a file").click()
    fill(page, "Lowest passing score", "4", "spinbutton")
    sheet = [["Text", "Ours", HOSTILE, "Stars ours", "Stars theirs"], ["Hello", "Hi", HOSTILE, 5, 2]]
    drop(page, "Eval results", "sheet.csv", examples.as_csv(sheet))
    expect(page.get_by_text("Say which column is which")).to_be_visible()
    expect(page.get_by_text("The first trials")).to_be_visible()
    assert not Catalog(project.workspace).listings
    page.get_by_role("button", name="Import", exact=True).scroll_into_view_if_needed()
    at_rest(page)
    choose(page, "Score", "Stars ours")
    page.keyboard.press("Escape")
    expect(page.get_by_text("score has 1 of 2 columns")).to_be_visible()
    choose(page, "Score", "Stars theirs")
    page.keyboard.press("Escape")
    press(page, "Import")
    expect(page.get_by_text("Added default/sheet-Ours")).to_contain_text(f"sheet-{HOSTILE}")
    assert [examples.counts(project.run(f"sheet-{name}")) for name in ("Ours", HOSTILE)] == [
        (1, 0, 0),
        (0, 1, 0),
    ]
    assert not [url for url in fetched if "fetched.png" in url]


def test_a_run_is_renamed_archived_and_deleted(project, runs_page):
    examples.decided_pair(project)
    page = runs_page()
    page.get_by_text("Rename, archive or delete a run").click()
    fill(page, "New name", "March")
    press(page, "Rename")
    expect(page.get_by_text("Renamed new to March.")).to_be_visible()
    press(page, "Archive")
    expect(page.get_by_text("1 run in 1 suite.")).to_be_visible()
    assert project.run("March").listing.archived
    at_rest(page)
    expect(page.get_by_text("This run is the evidence for 1 verdict.")).to_be_visible()
    expect(page.get_by_role("button", name="Delete", exact=True)).to_be_disabled()
    page.get_by_text("Delete it even so").click()
    press(page, "Delete")
    expect(page.get_by_text("Deleted old.")).to_be_visible()
    page.get_by_text("Show the archive (1)").click()
    page.get_by_text("Rename, archive or delete a run").click()
    press(page, "Restore")
    expect(page.get_by_text("Restored March.")).to_be_visible()
    assert [run.name for run in Catalog(project.workspace).current().values()] == ["March"]
