import os
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.dashboard import Server, chromium_path, launch_chromium

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")  # no longer, since its event loop is in the way of other tests' own
def chromium():
    if not chromium_path():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("browser tests need Chromium on PATH")
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        yield browser
        browser.close()


@pytest.fixture
def new_page(chromium):
    """Each call is another person's browser."""
    with ExitStack() as contexts:
        yield lambda: contexts.enter_context(
            chromium.new_context(viewport={"width": 1440, "height": 900})
        ).new_page()


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def server(project, chromium):
    with Server(project.workspace.path) as running:
        yield running
    assert "Traceback" not in running.log.read_text()
