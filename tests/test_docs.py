"""Runs the docs. A page's blocks go in order, in one empty folder:

- a block marked `file=NAME` is written to that file;
- each line of a `sh` block is run, and must exit with 0 or as its "# exits N" says;
- a `python` block is run;
- a `console` block needs a server, a key or another tool, so its promptreg commands are only parsed.
"""

import re
import shlex
import shutil
import subprocess
from pathlib import Path
from textwrap import dedent

import pytest
import typer.main

from promptreg.cli.main import app
from promptreg.locations import APP_FOLDER
from tests.generated_docs import generated

PAGES = [APP_FOLDER / "README.md", *sorted((APP_FOLDER / "docs").glob("*.md"))]
BLOCK = re.compile(r"^ *```(\w+)(?: file=(\S+))?\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def commands_in(block):
    for line in block.replace("\\\n", " ").splitlines():
        if line.startswith("promptreg "):
            exits = re.search(r"# exits (\d+)", line)
            yield shlex.split(line, comments=True)[1:], int(exits[1]) if exits else 0


def parse(arguments):
    command = typer.main.get_command(app)
    while arguments and arguments[0] in getattr(command, "commands", {}):
        command = command.commands[arguments.pop(0)]
    assert not command.make_context("promptreg", arguments).args


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("```(sh|python|console)", page.read_text())],
    ids=lambda page: page.name,
)
def test_a_pages_examples_work(page, cli):
    shutil.copytree(APP_FOLDER / "docs" / "examples", "docs/examples")
    for language, file, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if file:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(dedent(block), encoding="utf-8")
        elif language == "python":
            exec(dedent(block), {})
        elif language == "sh":
            for arguments, code in commands_in(dedent(block)):
                finished = cli(*arguments)
                assert finished.code == code, (arguments, finished.out, finished.err)
        elif language == "console":
            for arguments, _ in commands_in(dedent(block)):
                parse(arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", BLOCK.sub("", page.read_text(encoding="utf-8"))
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_generated_docs_are_current():
    stale = [
        path for path, text in generated().items() if (APP_FOLDER / path).read_text(encoding="utf-8") != text
    ]
    assert not stale, 'run "make fix"'


def test_the_workflow_uses_real_options():
    workflow = (APP_FOLDER / "docs" / "examples" / "gate.yml").read_text()
    script = re.sub(r"(?m)^ +", "", workflow).replace('"${triage[@]}"', "--triage triage.yaml")
    ((arguments, _),) = commands_in(script)
    parse(arguments)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_the_workflow_passes_actionlint():
    subprocess.run(["actionlint", APP_FOLDER / "docs" / "examples" / "gate.yml"], check=True)
