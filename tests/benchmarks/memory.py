"""The server's memory while ten people step through cases and filters, 5,000 times in all."""

from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.benchmarks.measuring import report, stored_pair
from tests.benchmarks.shapes import SHAPES
from tests.browser.actions import visit
from tests.browser.dashboard import Server, launch_chromium


def run(folder, _shapes):
    with sync_playwright() as playwright:
        _memory(folder, launch_chromium(playwright))


def _memory(folder, browser):
    with Server(stored_pair(folder, "10,000", SHAPES["10,000"]).workspace.path) as server:
        pages = [browser.new_context().new_page() for _ in range(10)]
        for page in pages:
            visit(page, f"{server.url}/compare")
            page.locator(".case-title h3").wait_for()
        readings = []
        for step in range(1, 501):
            shown = [page.locator(".case-title h3").inner_text() for page in pages]
            for page in pages:
                if step % 25:
                    page.keyboard.press("j")
                else:
                    page.get_by_test_id("stButtonGroup").get_by_text(
                        ("fixed", "both pass")[step // 25 % 2]
                    ).click()
            for page, case_id in zip(pages, shown, strict=True):
                page.wait_for_function(
                    "id => document.querySelector('.case-title h3').textContent !== id",
                    arg=case_id,
                    polling=20,
                )
            if not step % 100:
                status = Path(f"/proc/{server.process.pid}/status").read_text()
                readings.append(int(status.split("VmRSS:")[1].split()[0]) // 1000)
    report("10,000", "server MB after each 1,000 interactions", note=", ".join(map(str, readings)))
