"""Small runs, written as real files and imported as a user would."""

import json
from itertools import count

from promptreg.importers.source import Source

_numbers = count()


def trial(case_id, result="pass", **fields):
    """A native row. `result` may be None for an ungraded trial, or a dict of check names to results."""
    row = {"case_id": case_id, "input": f"question {case_id}", "output": f"answer {case_id}"}
    if isinstance(result, dict):
        row["checks"] = [
            {"name": name, "result": value, "hard": name.startswith("hard")} for name, value in result.items()
        ]
    elif result is not None:
        row["result"] = result
    return row | fields


def trials(results, **fields):
    """From a string such as "ppfi": pass, pass, fail, incomplete, for the cases c0, c1 and so on."""
    words = {"p": "pass", "f": "fail", "i": "incomplete", "u": None}
    return [trial(f"c{index}", words[letter], **fields) for index, letter in enumerate(results)]


def jsonl(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def source(name, content):
    return Source(name, content=content.encode() if isinstance(content, str) else content)


def add_run(project, rows, name=None, **options):
    name = name or f"run-{next(_numbers)}"
    return project.import_runs(source(f"{name}.jsonl", jsonl(rows)), **options).runs[0]


def open_text_pair(project, size, **fields):
    """Two ungraded runs whose outputs start with "old" and "new"."""
    return tuple(
        add_run(
            project, [trial(f"c{i}", None, output=f"{word} answer {i}", **fields) for i in range(size)], name
        )
        for name, word in (("before", "old"), ("after", "new"))
    )
