import gzip
import io
import json
import subprocess
import sys
import zipfile

import pytest
import xlsxwriter

from promptreg.errors import PromptregError
from promptreg.importers import limits
from tests.importers.examples import as_xlsx, as_zip, imported, inspect_log


def far_cell():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "answer"])
        sheet.write("XFD1048576", "stray")
    return content.getvalue()


def zip_that_claims_gigabytes():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("header.json", "{}")
        archive.getinfo("header.json").file_size = 10**9
    return content.getvalue()


def aliases():
    levels = "".join(f"  k{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))
    return f"- id: &a0 x\n{levels}".encode()


PAST_A_LIMIT = {
    "bomb.csv.gz": (lambda: gzip.compress(b"a" * 10**7) * 2000, "unpacks to over 500 times"),
    "bomb.eval": (zip_that_claims_gigabytes, "unpacks to over 500 times"),
    "far.xlsx": (far_cell, "column XFD and row 1,048,576"),
    "deep.json": (lambda: b'[{"id": ' + b"[" * 100_000, "nested more than 200"),
    "deep.yaml": (lambda: b"- id: " + b"[" * 500, "depth"),
    "aliases.yaml": (aliases, "aliases expand"),
    "plan.json": (lambda: json.dumps(inspect_log(epochs=10**9)).encode(), "plans over 5,000,000 trials"),
}
CAPPED = """
import resource, sys
from promptreg.cli.main import main
import promptreg.api, promptreg.importers.importing
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 300 * 10**6,) * 2)
for file in sys.argv[1:]:
    try:
        main(["import", file])
    except SystemExit as exit_:
        print(exit_.code)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is measured from /proc")
def test_files_past_a_limit_are_refused_under_a_memory_cap(project, tmp_path):
    for name, (content, _) in PAST_A_LIMIT.items():
        (tmp_path / name).write_bytes(content())
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MOST_BYTES + 1)  # sparse, so it takes no room
    (tmp_path / "large.json").write_text('[{"id": 1, "output": "' + "x" * 170_000_000 + '"}]')
    expected = {name: message for name, (_, message) in PAST_A_LIMIT.items()}
    expected |= {"huge.csv": "over 8,000 MB", "large.json": "needs more memory"}
    finished = subprocess.run(
        [sys.executable, "-c", CAPPED, *expected], capture_output=True, text=True, check=False
    )
    (tmp_path / "large.json").unlink()
    assert finished.stdout.split() == ["2"] * len(expected), finished.stderr
    for (name, message), line in zip(expected.items(), finished.stderr.splitlines(), strict=True):
        assert name in line and message in line


@pytest.mark.parametrize(
    ("limit", "name", "content"),
    [
        (
            "limits.MOST_LINE_CHARACTERS",
            "a.jsonl",
            '{"id": 1, "output": "x"}\n' + json.dumps({"id": 2, "output": "x" * 200}),
        ),
        ("limits.MOST_CELL_CHARACTERS", "a.csv", "id,answer\n1," + "x" * 200),
        ("limits.MOST_CELL_CHARACTERS", "a.json", json.dumps([{"id": 1, "output": "x" * 200}])),
        ("limits.MOST_BYTES_READ_WHOLE", "a.json", json.dumps([{"id": 1, "output": "x" * 200}])),
        ("limits.MOST_BYTES_READ_WHOLE", "a.xlsx", as_xlsx([["id", "answer"], [1, "x"]])),
        ("limits.MOST_BYTES_READ_WHOLE", "a.eval", as_zip([("header.json", inspect_log())])),
        ("limits.MOST_YAML_BYTES", "a.yaml", "- id: 1\n  output: " + "x" * 200),
    ],
    ids=lambda value: value[:28] if isinstance(value, str) else "bytes",
)
def test_each_size_limit_is_enforced(project, monkeypatch, limit, name, content):
    monkeypatch.setattr(f"promptreg.importers.{limit}", 100)
    with pytest.raises(PromptregError, match="past the limit"):
        imported(project, name, content)
