"""The product as someone installs it, outside the checkout."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from playwright.sync_api import expect

from promptreg.locations import APP_FOLDER
from tests.browser.actions import give_name, go_to, visit
from tests.browser.dashboard import Server


def test_the_wheel_opens_the_demo_on_its_point(tmp_path, page):
    def run(*command):
        subprocess.run(command, check=True, capture_output=True, cwd=tmp_path)

    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, APP_FOLDER)
    venv.create(tmp_path / "env")
    python = tmp_path / "env" / "bin" / "python"
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        "--no-index",
        *tmp_path.glob("*.whl"),
    )
    # It borrows the libraries, but not the checkout, which only a .pth file of theirs names.
    libraries = Path(sysconfig.get_path("purelib", vars={"base": tmp_path / "env"}))
    (libraries / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    def command(port):
        return [tmp_path / "env" / "bin" / "promptreg", "demo", "--no-browser", "--port", str(port)]

    with Server(tmp_path / "workspace", command, cwd=tmp_path) as server:
        visit(page, server.url)
        expect(page.locator(".status")).to_contain_text(
            "The candidate passes more cases, but it breaks 1 hard check"
        )
        expect(page.locator(".status")).to_contain_text("600")
        expect(page.get_by_role("combobox", name="Candidate")).to_be_visible()
        for title in ("Runs", "Decision", "History", "Judges", "Review"):
            go_to(page, title)
            expect(page.get_by_role("alert")).to_have_count(0)
        give_name(page, "Newcomer")
    assert "Traceback" not in server.log.read_text()
