"""Many runs, many labels and many people."""

import random
from statistics import median

from playwright.sync_api import sync_playwright

from promptreg import Project
from tests.benchmarks.measuring import command, percentile, report, stored_pair
from tests.benchmarks.pages import new_tab, opening, reaction
from tests.benchmarks.shapes import SHAPES
from tests.browser.actions import all_saved, give_name, go_to, visit
from tests.browser.dashboard import Server, launch_chromium
from tests.builders import jsonl, source, trial


def run(folder, _shapes):
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        _past_runs(folder, browser)
        _labels(folder, browser)


def _past_runs(folder, browser):
    project, generator = Project(folder / "1,000 runs"), random.Random(0)
    for batch in range(0 if project.workspace.path.exists() else 10):
        rows = (
            trial(
                f"c{case}",
                "fail" if generator.random() < 0.1 else "pass",
                run=f"run {n}",
                date=1_750_000_000 + 3600 * n,
                latency_ms=n,
                cost=0.01,
            )
            for n in range(100 * batch, 100 * batch + 100)
            for case in range(50)
        )
        project.import_runs(source("runs.jsonl", jsonl(rows)))
    for arguments in (
        ["runs"],
        ["history", "default"],
        ["history", "default", "--case", "c1"],
        ["gate", "run 998", "run 999"],
    ):
        report("1,000 runs", " ".join(arguments), command(project.workspace.path, *arguments, times=3))
    with Server(project.workspace.path) as server, browser.new_context() as context:
        for path, selector in {
            "runs": "canvas",
            "history": ".main-svg",
            "history?tab=cases": ".grid",
            "compare": ".outputs",
        }.items():
            report(
                "1,000 runs",
                f"page: {path} in a new tab",
                *new_tab(context, f"{server.url}/{path}", selector),
            )
        _, page = opening(context, f"{server.url}/review", ".lead")
        for title, selector in {"Runs": "canvas", "History": ".main-svg"}.items():
            seconds = []
            for _ in range(3):
                go_to(page, "Review")
                page.wait_for_timeout(1000)
                seconds.append(
                    reaction(page, selector, page.get_by_test_id("stTopNavLink").filter(has_text=title).click)
                )
            report(
                "1,000 runs",
                f"page: {title} from another page",
                median(seconds),
                f"the first took {seconds[0]:.2f} s",
            )


def _labels(folder, browser):
    workspace, generator = stored_pair(folder, "labelled", SHAPES["100,000"]).workspace.path, random.Random(0)
    rows = (
        f"case-{n // 2:07},rater {n % 2},{generator.choice(['baseline', 'candidate', 'tie'])}"
        for n in range(50_000)
    )
    (folder / "labels.csv").write_text("\n".join(["case_id,rater,choice", *rows]))
    command(workspace, "review", "start", "old", "new")
    report(
        "50,000 labels",
        "review import",
        command(workspace, "review", "import", "old", "new", folder / "labels.csv"),
    )
    for verb in (["review", "status"], ["gate"]):
        report("50,000 labels", " ".join(verb), command(workspace, *verb, "old", "new"))
    with Server(workspace) as server:
        pages = [browser.new_context().new_page() for _ in range(10)]
        report(
            "50,000 labels",
            "page: decision in a new tab",
            *new_tab(pages[0].context, f"{server.url}/decision", ".rules"),
        )
        for number, page in enumerate(pages):
            visit(page, f"{server.url}/review")
            give_name(page, f"Rater {number}")
        seconds = []
        for _ in range(30):
            pages[0].wait_for_timeout(330)
            seconds += [
                reaction(page, ".labeller .item", lambda page=page: page.keyboard.press("a"))
                for page in pages
            ]
        for page in pages:
            all_saved(page)
            page.context.close()
    report(
        "50,000 labels",
        "page: key to next item, ten people, p95",
        percentile(seconds, 0.95),
        f"median {percentile(seconds, 0.5):.3f} s",
    )
