import json
import resource
import sqlite3
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from promptreg.locations import APP_FOLDER
from promptreg.review.blinding import seat_for
from promptreg.store import ledger
from tests.builders import add_run, jsonl, open_text_pair, trials
from tests.reviewing import Desk


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_fifty_kills_lose_no_acknowledged_write_and_leave_no_half_made_run(project, cli):
    desk = Desk(project, open_text_pair(project, 3000), raters=15)
    log = Path("acknowledged.txt").resolve()
    subprocess.run(
        [sys.executable, "-m", "tests.custody.killable", log, "50"], cwd=APP_FOLDER, check=True, timeout=600
    )
    said = [line.split() for line in log.read_text().splitlines()]
    assert len({name for _, name, *_ in said}) == 50
    stored = {event.id for event in project.workspace.ledger.everything()}
    labelled = desk.status.board.done_by
    for kind, name, *writes in said:
        for write in writes:
            assert (
                seat_for(desk.review, name, write).position in labelled[name]
                if kind == "label"
                else write in stored
            )
    assert cli("verify", "--json").json["faults"] == []


def test_a_full_disk_is_an_error_and_never_a_false_saved(project):
    add_run(project, trials("pp"), "a")
    Path("big.jsonl").write_text(jsonl(trials("p" * 3000)))
    Path("backup.zip").write_text("the last backup")
    before = project.workspace.ledger.everything()
    for command in (
        ["import", "big.jsonl"],
        ["verify"],
        ["bundle", "-o", "backup.zip"],
        ["export", "a", "-o", "register.xlsx"],
        ["verdict", "a", "a", "keep", "--by", "Ann", "--reason", "Fine"],
    ):
        finished = subprocess.run(
            [sys.executable, "-B", "-m", "promptreg", *command],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
            capture_output=True,
            text=True,
        )
        assert (finished.returncode, finished.stdout, "could not be" in finished.stderr) == (2, "", True), (
            finished.stderr
        )
    assert project.workspace.ledger.everything() == before
    assert Path("backup.zip").read_text() == "the last backup"


def test_a_read_only_workspace_can_be_gated_and_refuses_a_write(project, cli, monkeypatch):
    add_run(project, trials("pp"), "a")
    # File modes do not bind root, so SQLite is told to open the file as they would make it.
    connect = sqlite3.connect
    monkeypatch.setattr(
        ledger.sqlite3,
        "connect",
        lambda path, **options: connect(f"{path.as_uri()}?mode=ro", uri=True, **options),
    )
    assert cli("gate", "a", "a").code == 0
    refused = cli("verdict", "a", "a", "keep", "--by", "Ann", "--reason", "Fine")
    assert (refused.code, refused.out, "readonly database" in refused.err) == (2, "", True)


def everything_written(cli, baseline, candidate):
    """The workspace's files and every export, as text."""
    cli(
        "gate",
        baseline,
        candidate,
        "--no-redact",
        "--html",
        "out/r.html",
        "--markdown",
        "out/r.md",
        "--junit",
        "out/r.xml",
    )
    cli("export", candidate, "--no-redact", "-o", "out/register.jsonl")
    files = [path for folder in ("out", "workspace") for path in Path(folder).rglob("*") if path.is_file()]
    return "".join(
        str(pq.read_table(path).to_pylist())
        if path.suffix == ".parquet"
        else path.read_text(errors="replace")
        for path in files
    )


def test_a_key_in_an_imported_file_reaches_nothing(cli, monkeypatch):
    monkeypatch.setenv("GATEWAY_TOKEN", "canary-from-the-environment")
    settings = {
        "temperature": 0.25,
        "api_key": "canary-1",
        "nested": {"headers": {"X-Anything": "canary-2"}},
        "url": "https://u:canary-3@example.com/?key=canary-4",
    }
    error = json.dumps({"message": "Bad key canary-from-the-environment", "Authorization": "Bearer canary-5"})
    Path("run.jsonl").write_text(
        jsonl(trials("pp", settings=settings, error=error, output="It is canary-from-the-environment"))
    )
    cli("import", "run.jsonl")
    written = everything_written(cli, "run", "run")
    assert ("canary-" in written, "0.25" in written) == (False, True)
