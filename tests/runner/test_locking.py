"""The lock, and a pull request against a ref."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runner.reading import rules

IN_PLACE = {"agent": {"system_file": "prompt.md"}}


def lock(cli):
    assert cli("lock", "suite.yaml", "--by", "the test", "--data", "synthetic").code == 0


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    return subprocess.run(
        ["git", *identity, *arguments], check=True, capture_output=True, text=True
    ).stdout.strip()


def commit():
    git("init", "-b", "main")
    git("add", ".")
    git("commit", "-m", "Start")


def cases(**inputs):
    return [{"case_id": id_, "input": text} for id_, text in inputs.items()]


def test_a_later_variant_edited_in_place_is_pointed_out(cli):
    cli("init")
    for command in (
        "init -q -b main",
        "add suite.yaml agent.py",
        "-c user.name=t -c user.email=t@example.com commit -qm start",
    ):
        subprocess.run(["git", *command.split()], check=True)
    suite = Path("suite.yaml")
    suite.write_text(suite.read_text().replace("Give the order number.", ""))
    assert "add --variant candidate" in cli("run", "suite.yaml", "--baseline-ref", "main").err
    assert cli("run", "suite.yaml", "--baseline-ref", "main", "--variant", "candidate").code == 1


def test_the_lock_holds_the_dataset_revision_of_its_runs_whatever_the_order(cli, suite):
    suite(cases(a="1", b="2"))
    lock(cli)
    done = cli("run", suite(cases(b="2", a="1")), "--json")
    locked = json.loads(Path("suite.lock.json").read_text())
    assert locked["dataset_revision"] == done.json["comparison"]["candidate"]["dataset_revision"]
    assert "synthetic data, reviewed by the test" in rules(done, "met")["lock"]["message"]


def test_a_run_against_a_changed_lock_stops_and_names_each_change(cli, suite, mock):
    suite(cases(a="1", b="2", c="3", d="4"))
    lock(cli)
    changed = [*cases(a="1", b="two", e="5"), {"case_id": "d", "input": "4", "priority": 3}]
    done = cli("run", suite(changed, policy={"max_incomplete": 5}))
    assert "Added: e. Removed: c. Edited: b, d. Changed in the policy: max_incomplete." in done.err
    assert (done.code, mock.count) == (2, 0)


def test_a_prompt_edited_in_place_is_compared_with_the_ref_on_todays_cases(cli, project, suite, mock):
    Path("prompt.md").write_text("old")
    suite(2, variants=IN_PLACE)
    lock(cli)
    commit()
    assert "only variant" in cli("run", "suite.yaml").err
    assert "identical" in cli("run", "suite.yaml", "--baseline-ref", "main").err
    Path("prompt.md").write_text("new")
    suite(3, variants=IN_PLACE)
    lock(cli)
    done = cli("run", "suite.yaml", "--baseline-ref", "main", "--json")
    assert (done.code, done.json["comparison"]["pairs"]["both_pass"]) == (0, 3)
    baseline = project.run("agent-at-main")
    assert (baseline.manifest.variant.prompt, baseline.listing.commit) == ("old", git("rev-parse", "main"))
    assert project.run("agent").manifest.variant.prompt == "new"
    assert "git fetch" in cli("run", "suite.yaml", "--baseline-ref", "--no-such").err


@pytest.mark.parametrize("locked", [True, False])
def test_a_weakened_suite_needs_review_also_in_a_later_gate(cli, suite, locked):
    Path("prompt.md").write_text("old")
    suite(cases(a="1", b="2", c="3"), variants=IN_PLACE, policy={"min_pass_rate": 0.9})
    if locked:
        lock(cli)
    commit()
    suite(cases(a="1", b="easier"), variants=IN_PLACE)
    lock(cli)
    assert cli("run", "suite.yaml", "--baseline-ref", "main").code == 4
    cli("grade", "agent", "suite.yaml")
    for candidate in ("agent", "agent-graded"):
        found = rules(cli("gate", "agent-at-main", candidate, "--json"))
        assert {rule: finding["cases"] for rule, finding in found.items()} == {
            "cases_removed_since_ref": ["c"],
            "cases_edited_since_ref": ["b"],
            "policy_changed_since_ref": [],
        }


def test_a_python_agent_and_its_neighbours_come_from_the_ref(cli, suite):
    Path("agent.py").write_text("from phrasebook import WORD\ndef reply(request):\n    return WORD\n")
    Path("phrasebook.py").write_text("WORD = 'ok'\n")
    suite(variants={"agent": {}}, provider={"type": "python", "function": "agent.py:reply"})
    commit()
    Path("phrasebook.py").write_text("WORD = 'wrong'\n")
    done = cli("run", "suite.yaml", "--baseline-ref", "main", "--json")
    assert rules(done)["confirmed_regression"]["cases"] == ["c0", "c1"]
    assert "identical_variants" not in rules(done, "notes")


@pytest.mark.parametrize("edited", ["logic.py", "texts/word.txt"])
def test_the_refs_agent_imports_and_opens_the_refs_files_however_late(cli, suite, edited):
    Path("texts").mkdir()
    files = {
        ".gitattributes": "texts/ export-ignore",
        ".gitignore": ".env",
        ".env": "!",
        "texts/word.txt": "k",
        "logic.py": "WORD = 'o'",
        "agent.py": "def reply(request):\n    import logic\n    print('noise')\n"
        "    return logic.WORD + open('texts/word.txt').read() + open('.env').read()\n",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    suite(variants={"agent": {}}, provider={"type": "python", "function": "agent.py:reply"})
    commit()
    Path(edited).write_text("WORD = 'x'")
    done = cli("run", "suite.yaml", "--baseline-ref", "main", "--json")
    sys.modules.pop("logic")
    assert rules(done)["confirmed_regression"]["cases"] == ["c0", "c1"]


@pytest.mark.parametrize(
    ("code", "exit_code", "words"),
    [
        ("raise ValueError('at load')", 2, "at load"),
        ("def reply(request): raise ValueError('at work')", 3, "at work"),
        ("import os\ndef reply(request): os._exit(1)", 3, "process ended"),
    ],
)
def test_a_fault_of_the_refs_agent_is_named(cli, project, suite, code, exit_code, words):
    Path("agent.py").write_text(code)
    suite(variants={"agent": {}}, provider={"type": "python", "function": "agent.py:reply"})
    commit()
    Path("agent.py").write_text("def reply(request): return 'ok'")
    done = cli("run", "suite.yaml", "--baseline-ref", "main")
    assert done.code == exit_code
    assert words in (done.err if exit_code == 2 else project.results("agent-at-main").error[0])


def test_the_refs_agent_writes_nothing_into_todays_folder(cli, suite):
    Path(".gitignore").write_text("state.txt\ncases.jsonl")
    Path("state.txt").write_text("mine")
    Path("cases.jsonl").write_text('{"case_id": "c0", "input": "q"}')
    Path("agent.py").write_text(
        "import enum, os\nWord = enum.StrEnum('Word', 'ok')\n"
        "def reply(request):\n    open(os.environ['PWD'] + '/state.txt', 'w').close()\n    return Word.ok"
    )
    suite("cases.jsonl", variants={"agent": {}}, provider={"type": "python", "function": "agent.py:reply"})
    commit()
    Path("agent.py").write_text("def reply(request): return 'ok'")
    status = git("status", "--porcelain")
    assert cli("run", "suite.yaml", "--baseline-ref", "main").code == 0
    assert (Path("state.txt").read_text(), git("status", "--porcelain")) == ("mine", status)
