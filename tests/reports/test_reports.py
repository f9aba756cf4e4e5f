import csv
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from promptreg import PromptregError
from promptreg.importers.tables.table import guarded, unguarded
from promptreg.redaction import Masker
from promptreg.reports import html_text
from tests.builders import add_run, trial, trials

PRIVATE = (
    "Mail ann@example.com or call 13812345678, card 4111 1111 1111 1111, key sk-abcdefghijklmnop1234, ORD-77"
)
AWKWARD = [
    trial(
        "007",
        {"a": "pass", "hard": "fail"},
        output="=SUM(A1)\r\n退款",
        cost=0.1,
        currency="EUR",
        latency_ms=1.5,
        model="served",
        tags=["x", "中"],
    ),
    trial("007", {"a": "pass"}, trial=2, output="'=quoted", set="golden", priority=1),
    trial("-1", {"a": "pass"}, output="", system_prompt="Be $kind's.", settings={"temperature": 0}),
    trial("NA", {"a": "pass"}, output=None, error="timeout", documents=[{"id": "d1"}]),
    trial("+x", None, score=-0.25, tool_calls=[{"name": "refund", "arguments": {"amount": 600}}]),
    trial("ungraded", None, expected="null"),
    {
        "case_id": "chat",
        "messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}],
        "checks": [{"name": "j", "result": "fail", "reason": "@rude", "judge": "m1", "score": 0.2}],
    },
]


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl", "parquet"])
def test_an_unmasked_register_imports_as_the_same_run(project, cli, suffix):
    run = add_run(project, AWKWARD, "run")
    cli("export", "run", "--output", f"register.{suffix}", "--no-redact")
    (again,) = cli("import", f"register.{suffix}", "--workspace", "elsewhere", "--json").json["runs"]
    assert again["run_revision"] == run.revision


def test_ids_statuses_and_nulls_agree_in_sql_json_csv_and_python(project, cli):
    add_run(project, AWKWARD, "run")
    for suffix in ("json", "csv"):
        cli("export", "run", "-o", f"register.{suffix}")
    columns = ("case_id", "trial", "check", "result", "cost")
    with Path("register.csv").open(encoding="utf-8-sig", newline="") as file:
        from_csv = [
            {name: unguarded(cell) or None for name, cell in row.items()} for row in csv.DictReader(file)
        ]
    frame = project.results("run").astype(object)
    tables = [
        cli("sql", "FROM results", "--json").json["rows"],
        json.loads(Path("register.json").read_text()),
        from_csv,
        frame.where(pd.notna(frame), None).to_dict("records"),
    ]
    first, *others = (
        {tuple(None if row[name] is None else str(row[name]) for name in columns) for row in rows}
        for rows in tables
    )
    assert others == [first] * 3
    assert {
        ("007", "2", "hard", "incomplete", None),
        ("-1", "1", "a", "incomplete", None),
        ("007", "1", "hard", "fail", "0.1"),
    } <= first


@given(st.text("'=+-@ 1a\t", max_size=5))
def test_no_cell_becomes_a_formula_and_none_is_changed_for_good(cell):
    assert unguarded(guarded(cell)) == cell
    assert not re.match(r"\s*[=+@]|-(?!\d+$)", guarded(cell))


@pytest.mark.parametrize(
    "query",
    ["DELETE FROM runs", "COPY runs TO 'out.csv'", "SELECT 1; SELECT 2", "FROM read_text('secret.txt')"],
)
def test_sql_only_reads_and_only_the_views(project, query):
    add_run(project, trials("p"))
    Path("secret.txt").write_text("x")
    with pytest.raises(PromptregError):
        project.sql(query)


def test_the_views_hold_runs_labels_and_verdicts(project, cli):
    runs = add_run(project, trials("pp"), "a"), add_run(project, trials("pf", output="new"), "b")
    Path("labels.csv").write_text("case_id,rater,choice\nc0,Ann,candidate\n")
    cli("review", "import", "a", "b", "labels.csv")
    project.verdict(*runs, "reject", by="Ann", reason="No")
    assert project.runs()[["name", "cases_fail"]].to_numpy().tolist() == [["b", 1], ["a", 0]]
    query = "SELECT run, verdict FROM labels JOIN results USING (case_id, output_digest) JOIN verdicts ON candidate_revision = run_revision"
    assert cli("sql", query, "--json").json["rows"] == [{"run": "b", "verdict": "reject"}]
    assert "a" in cli("sql", "FROM runs").out


@pytest.fixture
def reports(project, cli):
    def write(*options):
        cli("gate", "a", "b", "--markdown", "r.md", "--html", "r.html", "--junit", "r.xml", *options)
        cli("export", "b", "-o", "r.jsonl", *options)
        texts = {path.suffix: path.read_text(encoding="utf-8") for path in Path().glob("r.*")}
        return texts | {".json": cli("gate", "a", "b", "--json", *options).out}

    check = {"name": "tone", "result": "fail", "reason": f"{PRIVATE} <img src=x> ![i](http://x.test/i) @team"}
    add_run(project, [trial("13900001111", {"tone": "pass"}, input=PRIVATE), *trials("pfp")], "a")
    add_run(
        project,
        [
            trial(
                "13900001111",
                None,
                input=PRIVATE,
                output=PRIVATE,
                checks=[check],
                system_prompt=PRIVATE,
                tool_calls=[{"name": "t", "arguments": {"to": PRIVATE}}],
            ),
            *trials("pfi"),
        ],
        "b",
        policy={
            "known_failures": [{"case": "c1", "check": "result", "reason": PRIVATE, "expires": "2999-01-01"}]
        },
    )
    cli("triage", "set", "a", "b", "confirmed", "13900001111", "--by", "Ann", "--note", PRIVATE)
    project.verdict("a", "b", "reject", by="Ann", reason=PRIVATE)
    return write


def test_reports_mask_by_default_and_leave_ids_alone(reports):
    for suffix, text in reports("--mask", r"ORD-\d+").items():
        assert not re.search(r"ann@|13812345678|4111 1111|sk-abcdefghijklmnop|ORD-77", text), suffix
        assert "13900001111" in text, suffix
    assert re.search(r"Masked: \d+ private details \(card", reports()[".md"])
    assert "ann@example.com" in reports("--no-redact")[".html"]


def test_one_option_leaves_out_all_text(reports):
    for suffix, text in reports("--no-text").items():
        assert not re.search("Mail |question c|answer c", text), suffix


def test_reports_agree_on_the_counts_and_keep_text_as_text(reports):
    texts = reports()
    assert all("1 of 4 pass, 2 fail, 1 incomplete" in texts[suffix] for suffix in (".md", ".html"))
    assert not re.search(r"(?<!\\)<img|!\[i\]|@team", texts[".md"])
    assert "<img src=x" not in texts[".html"]
    assert not re.search(r"<(script|link)[^>]+(src|href)=", texts[".html"])
    cases = ElementTree.fromstring(texts[".xml"].encode())[1]
    assert [cases.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["4", "1", "1", "1"]


def test_markdown_fits_in_a_github_comment(project, cli):
    for name, result in (("a", "pass"), ("b", "fail")):
        add_run(project, [trial("x", {f"hard {'很长' * 80} {n}": result for n in range(300)})], name)
    cli("gate", "a", "b", "--markdown", "r.md")
    assert 50_000 < Path("r.md").stat().st_size < 65_536


def test_several_candidates_are_ranked_and_the_worst_sets_the_exit_code(project, cli):
    for name, results, cost in (
        ("base", "ppff", 1),
        ("dear", "pppp", 3),
        ("cheap", "pppp", 2),
        ("bad", "fppp", 1),
    ):
        add_run(project, trials(results, cost=cost), name)
    finished = cli("gate", "base", "dear", "bad", "cheap")
    assert (finished.code, [line.split()[0] for line in finished.out.splitlines()[-3:]]) == (
        4,
        ["cheap", "dear", "bad"],
    )
    assert [gate["status"] for gate in cli("gate", "base", "dear", "bad", "--json").json["gates"]] == [
        "no-regression",
        "needs-review",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "![a](http://x.test/a.png)",
        "<b>x</b>",
        "[a](javascript:x)",
        "$HOME/$USER -> :red[x] -- &amp;",
        "[1]: http://x.test",
        "<http://x.test>",
    ],
)
def test_rendered_markdown_shows_risky_text_as_written(text):
    assert html_text.rendered(text).striptags() == text


def test_markdown_is_rendered_and_json_indented_in_chinese():
    assert "<strong>bold</strong>" in html_text.rendered("**bold**")
    assert "\n  &#34;答&#34;: 1" in html_text.rendered('{"\\u7b54":1}')


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("电话13812345678，身份证11010519491231002X", "电话[phone]，身份证[identity]"),
        ("+44 20 7946 0958 or (415) 555-0132, SSN 078-05-1120", "[phone] or [phone], SSN [identity]"),
        (
            r'"Card:\n4111 1111 1111 1111\nann@example.com\t415-555-0132"',
            r'"Card:\n[card]\n[email]\t[phone]"',
        ),
        (r"\u5bc6sk-abcdefghijklmnop or key%3Dsk-abcdefghijklmnop", r"\u5bc6[secret] or key%3D[secret]"),
        (r"-----BEGIN PRIVATE KEY-----\nMIIE\nvQIB\n-----END", "[secret]-----END"),
        ("4111111111111111 123, Tel.13912345678", "[card] 123, Tel.[phone]"),
        ("Order 4111111111111112 on 2026-11-05 10:30 cost $1,234.56, 0.13812345678", None),
    ],
)
def test_what_is_private_and_what_is_only_a_number(text, masked):
    assert Masker()(text) == (masked or text)


def test_the_terminal_shows_escape_codes_as_text(project, cli):
    add_run(project, [trial("\x1b[2Jx")], "a")
    add_run(project, [trial("\x1b[2Jx", "fail")], "b")
    assert "\ufffd[2Jx" in cli("compare", "a", "b").out
