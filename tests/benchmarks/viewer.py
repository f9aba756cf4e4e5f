"""The dashboard beside promptfoo's viewer, on one export of 5,000 cases and two prompts.

PROMPTREG_PROMPTFOO names the promptfoo command, else PATH is searched.
"""

import os
import shutil
import subprocess
from tempfile import mkdtemp

from playwright.sync_api import Error, sync_playwright

from tests.benchmarks.importing import PEER_SETTINGS, promptfoo_export
from tests.benchmarks.measuring import command, report, timed
from tests.benchmarks.pages import browse, new_tab, opening, typical
from tests.browser.dashboard import Server, free_port, launch_chromium

_ROWS = ".results-table:not(.results-table-header-table) tbody"
_TEXTS = ["parcel parcel", "late broken", "card credit", "policy days", "order order"]


def run(folder, _shapes):
    export, workspace = folder / "promptfoo.json", folder / "from promptfoo"
    promptfoo_export(export, 5000)
    command(workspace, "import", export)
    peer = os.environ.get("PROMPTREG_PROMPTFOO") or shutil.which("promptfoo")
    with (
        sync_playwright() as playwright,
        launch_chromium(playwright).new_context(viewport={"width": 1440, "height": 900}) as context,
    ):
        with Server(workspace) as server:
            ours = {
                "first rows in a new tab": new_tab(
                    context, f"{server.url}/compare", ".case-list [role=option]"
                )[0]
            }
            with opening(context, f"{server.url}/compare", ".outputs")[1] as page:
                page.wait_for_timeout(2000)
                ours |= browse(page, _TEXTS)
        ours["--help"] = command(workspace, "--help", times=5)
        theirs = _promptfoo(peer, export, mkdtemp(dir=folder), context) if peer else {}
    for work, seconds in ours.items():
        beside = (
            f"promptfoo {theirs[work]:.3f} s, {theirs[work] / seconds:.1f} times as long"
            if peer
            else "promptfoo is not installed"
        )
        report("5,000", work, seconds, beside)


def _promptfoo(peer, export, home, context):
    options = {
        "env": os.environ | PEER_SETTINGS | {"PROMPTFOO_CONFIG_DIR": home},
        "cwd": home,
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
    }
    subprocess.run([peer, "import", export], check=True, **options)
    seconds, port = (
        {"--help": timed(lambda: subprocess.run([peer, "--version"], check=True, **options), 5)},
        free_port(),
    )
    viewer, url = (
        subprocess.Popen([peer, "view", "--port", str(port), "--no"], stdin=subprocess.DEVNULL, **options),
        f"http://127.0.0.1:{port}/eval",
    )
    try:
        page = context.new_page()
        for _ in range(60):
            try:
                context.request.get(url)
                break
            except Error:
                page.wait_for_timeout(1000)
        seconds["first rows in a new tab"] = new_tab(context, url, f"{_ROWS} td")[0]
        _, page = opening(context, url, f"{_ROWS} td")
        page.wait_for_timeout(2000)
        # It shows cases as rows of a table, so its step to what comes next is a page.
        seconds["next case"] = typical(page, _ROWS, [page.get_by_role("button", name="Next page").click] * 5)
        filters = [
            page.get_by_role("button", name=name, exact=True).click for name in ("Failures", "All") * 2
        ]
        seconds["filter"] = typical(page, _ROWS, filters)
        search = page.get_by_role("searchbox")
        seconds["search"] = typical(
            page,
            _ROWS,
            [lambda: page.keyboard.press("Enter")] * len(_TEXTS),
            lambda n: search.fill(_TEXTS[n]),
        )
    finally:
        viewer.terminate()
        viewer.wait()
    return seconds
