"""Pages in Chromium, timed inside the page from the key or click to the change that it causes."""

import time
from statistics import median

from playwright.sync_api import sync_playwright

from tests.benchmarks.measuring import report, stored_pair
from tests.benchmarks.shapes import SHAPES
from tests.browser.dashboard import Server, launch_chromium

_WATCH = """selector => {
    const read = () => document.querySelector(selector)?.textContent;
    const before = read();
    let start;
    for (const kind of ["keydown", "pointerdown"]) addEventListener(kind, (e) => (start ??= e.timeStamp), {capture: true, once: true});
    window.changed = new Promise((done) => {
        const observer = new MutationObserver(() => {
            if (read() === before || read() === undefined) return;
            observer.disconnect();
            requestAnimationFrame(() => done((performance.now() - start) / 1000));
        });
        observer.observe(document.body, {subtree: true, childList: true, characterData: true});
    });
}"""


def reaction(page, selector, act):
    """Seconds from the action's first event until the selector's text has changed and is about to be painted."""
    page.evaluate(_WATCH, selector)
    act()
    return page.evaluate(
        "Promise.race([window.changed, new Promise((_, fail) => setTimeout(fail, 60000, 'no change'))])"
    )


def opening(context, url, selector):
    """Seconds until a new tab shows the selector, and that tab."""
    page, start = context.new_page(), time.perf_counter()
    page.goto(url, wait_until="commit")
    page.wait_for_function(
        "selector => document.querySelector(selector)", arg=selector, polling=10, timeout=300_000
    )
    return time.perf_counter() - start, page


def new_tab(context, url, selector):
    """The median of three, once the server and the browser's cache are warm."""
    seconds = []
    for _ in range(4):
        taken, page = opening(context, url, selector)
        page.wait_for_timeout(1000)
        page.close()
        seconds.append(taken)
    return median(seconds[1:]), f"the first took {seconds[0]:.2f} s"


def typical(page, selector, acts, before=lambda _: None):
    """The median reaction to these actions, each begun with the page at rest."""
    seconds = []
    for number, act in enumerate(acts):
        before(number)
        seconds.append(reaction(page, selector, act))
        page.wait_for_timeout(700)
    return median(seconds)


def browse(page, texts, groups=("fixed", "both pass", "regressed", "both pass")):
    search, pills = page.get_by_role("textbox", name="Search"), page.get_by_test_id("stButtonGroup")
    return {
        "next case": typical(page, ".outputs", [lambda: page.keyboard.press("j")] * 9),
        "filter": typical(page, ".case-list", [pills.get_by_text(group).click for group in groups]),
        "search": typical(
            page,
            ".case-list",
            [lambda: page.keyboard.press("Enter")] * len(texts),
            lambda n: search.fill(texts[n]),
        ),
    }


def run(folder, shapes):
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for name in (name for name in shapes if SHAPES[name].cases <= 100_000):
            with Server(stored_pair(folder, name, SHAPES[name]).workspace.path) as server:
                context = browser.new_context(viewport={"width": 1440, "height": 900})
                for path, selector in {
                    "compare": ".case-list [role=option]",
                    "decision": ".rules",
                    "runs": "canvas",
                    "history": ".main-svg",
                }.items():
                    report(
                        name,
                        f"page: {path} in a new tab",
                        *new_tab(context, f"{server.url}/{path}", selector),
                    )
                _, page = opening(context, f"{server.url}/compare", ".outputs")
                page.wait_for_timeout(2000)
                for work, seconds in browse(page, [f"ticket t{n}" for n in range(5, 10)]).items():
                    report(name, f"page: {work}", seconds)
                context.close()
