"""What a person does on the pages."""

from playwright.sync_api import expect

SETTLE_MS = 330  # the page ignores a key pressed sooner than 300 ms after an item appears


def at_rest(page):
    expect(page.locator(".pr").first).to_be_visible()
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def visit(page, url):
    page.goto(url)
    at_rest(page)


def go_to(page, title):
    page.get_by_test_id("stTopNavLink").filter(has_text=title).click()
    page.wait_for_url(f"**/{title.lower()}*")
    at_rest(page)


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).and_(page.locator(":not(.case-list *)")).first.click()


def case_shown(page):
    return page.locator(".case-title h3")


def give_name(page, name):
    expect(page.get_by_role("button", name="Start labelling")).to_be_visible()
    at_rest(page)
    page.get_by_role("textbox", name="Your name").fill(name)
    page.get_by_role("button", name="Start labelling").click()
    expect(page.locator(".labeller .output").first).to_be_visible()


def item_shown(page):
    return page.locator(".labeller .item").get_attribute("data-token")


def press_on_item(page, keys):
    """`keys` is a text of keys, or a function from the two outputs' texts to one."""
    outputs = page.locator(".labeller .output .pane")
    expect(outputs.first).to_be_visible()
    page.wait_for_timeout(SETTLE_MS)
    for key in keys(outputs.all_inner_texts()) if callable(keys) else keys:
        page.keyboard.press(key)


def key_for(word):
    return lambda texts: "a" if word in texts[0] else "b"


def all_saved(page):
    expect(page.locator(".labeller .saving")).to_have_text("✓ All saved", timeout=90_000)


def record_verdict(page, choice, reason, name=None, override=False):
    page.get_by_test_id("stRadio").get_by_text(choice).click()
    if name:
        page.get_by_role("textbox", name="Your name").fill(name)
    page.get_by_role("textbox", name="Why").fill(reason)
    if override:
        page.get_by_text("Override the gate").click()
    page.get_by_role("button", name="Record the verdict").click()
    expect(page.locator(".verdict").first).to_contain_text(reason)


def downloaded(page, label):
    with page.expect_download() as download:
        page.get_by_role("button", name=label).click()
    return download.value.path()
