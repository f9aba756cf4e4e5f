"""Every command and Python call, on every shape."""

from tests.benchmarks.measuring import command, report, stored_pair, timed
from tests.benchmarks.shapes import SHAPES


def run(folder, shapes):
    report("", "--help", command(folder, "--help", times=5))
    for name in shapes:
        project = stored_pair(folder, name, SHAPES[name])
        workspace = project.workspace.path
        for verb in ("compare", "gate"):
            report(name, verb, command(workspace, verb, "old", "new", times=3))
        project.gate("old", "new")
        report(name, "Python: compare", timed(lambda: project.compare("old", "new").to_json(), 3))  # noqa: B023
        report(name, "Python: gate", timed(lambda: project.gate("old", "new").to_json(), 3))  # noqa: B023
        if SHAPES[name].cases > 100_000:
            continue
        report(name, "Python: results", timed(lambda: project.results("new")))  # noqa: B023
        out = folder / "out"
        for title, arguments in {
            "runs": ["runs"],
            "history --case": ["history", "default", "--case", "case-0000050"],
            "gate --markdown --junit": [
                "gate",
                "old",
                "new",
                "--markdown",
                out / "r.md",
                "--junit",
                out / "r.xml",
            ],
            "gate --html": ["gate", "old", "new", "--html", out / "r.html"],
            "verdict": ["verdict", "old", "new", "revise", "--by", "benchmark", "--reason", "timing"],
            "review start": ["review", "start", "old", "new"],
            "review status": ["review", "status", "old", "new"],
            "sql": ["sql", "SELECT result, count(*) FROM results GROUP BY 1"],
            "export, masked": ["export", "new", "-o", out / "register.parquet"],
            "bundle": ["bundle", "-o", out / "all.zip"],
            "verify": ["verify"],
        }.items():
            report(name, title, command(workspace, *arguments))
