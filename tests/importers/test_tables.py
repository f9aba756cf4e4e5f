import gzip
import json
import shlex
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from promptreg.errors import PromptregError
from promptreg.importers import plain
from promptreg.importers.reading import Reading
from promptreg.store.rows import to_row
from tests.builders import jsonl, source
from tests.importers.examples import (
    SHEET,
    as_csv,
    as_parquet,
    as_records,
    as_xlsx,
    counts,
    imported,
    native,
    stored,
)

_COMMAS = [
    [str(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in line] for line in SHEET
]
_UNTIDY = [
    ["Refund eval, March"],
    [],
    *(["", *line, ""] for line in SHEET[:3]),
    [""] * 7,
    *(["", *line, ""] for line in SHEET[3:]),
]
_YAML = "".join(
    f"- id: {json.dumps(id_) if id_ == '#2' else id_}\n"
    + "".join(f"  {k}: {json.dumps(v)}\n" for k, v in zip(SHEET[0][1:], rest, strict=True))
    for id_, *rest in SHEET[1:]
)
SAVED = {
    "semicolons.csv": as_csv(_COMMAS, ";"),
    "tabs.tsv": as_csv(SHEET, "\t"),
    "crlf.csv": as_csv(SHEET).replace("\n", "\r\n"),
    "cr.csv": as_csv(SHEET).replace("\n", "\r"),
    "bom.csv": as_csv(SHEET).encode("utf-8-sig"),
    "utf16.txt": as_csv(SHEET, "\t").encode("utf-16"),
    "gb.csv": as_csv(SHEET).encode("gb18030"),
    "fenced.csv": f"```csv\n{as_csv([SHEET[0], ['---'] * 5, *SHEET[1:]])}```\n",
    "totals.csv": as_csv([*SHEET, ["Total", "", "", "50%", 19.75], ["", "平均分", "", "", 3.29]]),
    "totals.xlsx": as_xlsx([*SHEET, [], ["Average:", "", "", "", 3.29]]),
    "figures.csv": as_csv([*SHEET, ["平均得分", "", "", "", 3.29], ["Pass rate", "50%"]]).rstrip(),
    "details.csv": as_csv([["模型", "qwen", "日期", "2026-01-02", "by Mei"], *SHEET]),
    "legend.xlsx": as_xlsx([["分数", "描述"], [5, "好"]], SHEET),
    "columns.json": json.dumps({name: column for name, *column in zip(*SHEET, strict=True)}),
    "pandas.json": json.dumps({name: dict(enumerate(column)) for name, *column in zip(*SHEET, strict=True)}),
    "split.json": json.dumps({"columns": SHEET[0], "data": SHEET[1:]}),
    "test-sheet.csv": as_csv([["用例编号", "输入", "实际结果", "测试结果", "评分（1-5）"], *SHEET[1:]]),
    "untidy.csv": as_csv(_UNTIDY),
    "untidy.xlsx": as_xlsx([["Notes"]], _UNTIDY),
    "chinese.csv": as_csv([["编号", "问题", "回答", "结果", "评分"], *SHEET[1:]]),
    "shouting.csv": as_csv([["Case ID", " PROMPT ", "Response", "Pass/Fail", "Rating"], *SHEET[1:]]),
    "rows.json": json.dumps(as_records(SHEET)),
    "wrapped.json": json.dumps({"name": "x", "results": as_records(SHEET)}, indent=2),
    "rows.jsonl": jsonl(as_records(SHEET)),
    "rows.parquet": as_parquet([row | {"id": str(row["id"])} for row in as_records(SHEET)]),
    "rows.yaml": _YAML,
    "yaml-by-content": _YAML,
    "rows.csv.gz": gzip.compress(as_csv(SHEET).encode()),
    "rows.xlsx.gz": gzip.compress(as_xlsx(SHEET)),
}


def test_ids_and_cells_stay_as_typed(project):
    (run,) = imported(project, "clean.csv", as_csv(SHEET)).runs
    trials = stored(project, run)
    assert [case_id for case_id, _ in trials] == ["007", "1e3", "#2", "NA", "no", "7"]
    assert (counts(run), trials["007", 1].output) == ((3, 2, 1), SHEET[1][2])
    assert run.manifest.summary.scores["score"].mean == pytest.approx(19.75 / 6)


@pytest.mark.parametrize("name", SAVED)
def test_a_table_is_the_same_run_however_it_is_saved(project, name):
    clean, saved = project.import_runs(source("clean.csv", as_csv(SHEET)), source(name, SAVED[name])).runs
    assert saved.revision == clean.revision


@pytest.mark.parametrize(
    ("encoding", "text", "ascii_rows"),
    [
        ("gbk", "您的退款已经批准，请耐心等待三个工作日。", 0),
        ("big5", "您的退款已經批准，請耐心等待三個工作日。", 0),
        ("cp1252", "Déjà remboursé, 20 €", 0),
        ("gbk", "您的退款已经批准，请耐心等待三个工作日。", 300),
        ("utf-8", "退款", 4500),
    ],
)
def test_encodings_also_after_a_long_stretch_of_ascii(project, encoding, text, ascii_rows):
    lines = [["id", "answer"], *([n, "plain words " * 83] for n in range(ascii_rows)), ["last", text]]
    (run,) = imported(project, "a.csv", as_csv(lines).encode(encoding)).runs
    assert project.sql("SELECT output FROM results WHERE case_id = 'last'")["output"].tolist() == [text]
    assert run.manifest.summary.cases.total == ascii_rows + 1


@pytest.mark.parametrize("write", [as_csv, lambda lines: jsonl(as_records(lines))])
def test_a_cell_of_five_megabytes(project, write):
    (run,) = imported(project, "big", write([["id", "answer"], ["a", "x, " * 1_700_000], ["b", "y"]])).runs
    assert [len(trial.output) for trial in stored(project, run).values()] == [5_100_000, 1]


@pytest.mark.parametrize(
    "headers",
    [["baseline", "candidate"], ["old_answer", "New Answer"], ["旧回答", "新回答"], ["修改前", "修改后"]],
)
def test_a_wide_sheet_is_two_runs_with_the_baseline_first(project, headers):
    runs = imported(project, "a.csv", as_csv([["问题", *headers[::-1]], ["q", "after", "before"]])).runs
    assert [(run.name, *(t.output for t in stored(project, run).values())) for run in runs] == [
        (headers[0], "before"),
        (headers[1], "after"),
    ]


def test_only_a_last_row_of_figures_is_a_total_and_the_import_says_so(project):
    content = "question,answer,score,tags\nTotal,12,5,\nSum,It is 4,3,\nTotal,,8,\n"
    result = imported(project, "a.csv", content)
    assert [trial.output for trial in stored(project, result.runs[0]).values()] == ["12", "It is 4"]
    assert "a.csv: Left out: the totals on row 4." in result.notes


def test_several_scores_of_one_output_are_named_after_their_columns(project):
    content = as_csv([["id", "answer", "tone", "facts"], ["a", "x", 5, 2], ["b", "y", 4, 4]])
    (run,) = imported(project, "a.csv", content, mapping=["score=tone", "score=facts"], pass_at=3).runs
    assert (counts(run), {k: s.mean for k, s in run.manifest.summary.scores.items()}) == (
        (1, 1, 0),
        {"facts": 3, "tone": 4.5},
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,answer,result\n1,x,maybe\n", 'a.csv, row 2, column "result": "maybe" is not a result'),
        ("a.csv", "id,answer\n1,x\n2,y\n1,z\n", r'row 2 and row 4.*"trial" column'),
        ("a.csv", 'id,answer\n1,"cut', "may be cut off"),
        ("a.csv", "id,result,answer,error\n1,pass,x,\n2,pass,The refund wi", "row 3.*may be cut off"),
        (
            "a.jsonl",
            '{"id": 1, "checks": [{"name": "safe", "fine": false, "score": 0.1}]}',
            '"fine" and no "result"',
        ),
        ("a.xlsx", as_xlsx(SHEET, SHEET), "several sheets.*--sheet"),
        ("a.json", "```json\n[]\n```", "code fence"),
        ("a.csv", " \n", "is empty"),
        ("a.csv", "id,answer\n", "holds no cases"),
        ("a.yaml", "- id: 1\n  result: pass\n- id: 2\n  result: maybe\n", 'row 3, column "result"'),
        ("a.jsonl", '{"id": 1, "output": "x"}\n{"id": 2, "out', "row 2.*cut off"),
        ("a.csv.gz", SAVED["rows.csv.gz"][:-9], "gzip file that is cut off"),
        ("a.xlsx", SAVED["untidy.xlsx"][:-90], "cut off"),
        ("a.parquet", SAVED["rows.parquet"][:-9], "cut off"),
        ("a.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a text file"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_named_and_nothing_is_stored(project, name, content, message):
    with pytest.raises(PromptregError, match=message):
        project.import_runs(source("good.csv", as_csv(SHEET)), source(name, content))
    assert not [*project.workspace.path.glob("*/*"), *project.workspace.ledger.events("run_listed")]


@pytest.mark.parametrize(
    ("rows", "line", "runs"),
    [
        (
            [
                {
                    "idx": 1,
                    "instruction": "Add",
                    "input": "2 and 2",
                    "response1": "four",
                    "response2": "five",
                    "annotator": 1,
                }
            ],
            "--map case_id=idx --map input=instruction --map input=input --map output=response1 --map output=response2",
            2,
        ),
        (
            [
                {
                    "task_id": 1,
                    "reward": 1.0,
                    "info": {"reward": 1.0, "outputs": "x"},
                    "traj": [{"role": "assistant", "content": "Hi"}],
                }
            ],
            "--map case_id=task_id --map result=reward --map messages=traj",
            1,
        ),
        (
            [
                {
                    "query": "Hello",
                    "raw": {"choices": [{"message": {"role": "assistant", "content": "Hi"}}], "reply": "Hi"},
                }
            ],
            "--map input=query --map output=raw.reply",
            1,
        ),
        (
            [{"Text": "Hello", "GPT 4": "Hi", "Claude": "Hey"}],
            "--map input=Text --map 'output=GPT 4' --map output=Claude",
            2,
        ),
    ],
)
def test_unclear_columns_get_a_map_line_that_works(cli, rows, line, runs):
    Path("a.json").write_text(json.dumps(rows))
    refused = cli("import", "a.json")
    assert (refused.code, refused.err.strip().partition("for example: ")[2]) == (2, line)
    assert len(cli("import", "a.json", "--json", *shlex.split(line)).json["runs"]) == runs


_LOOSE = st.sampled_from(
    [None, "", " x ", "pass", "PASS", "[1]", 0, 1, -1, 2.5, True, [], ["b", "a", "a"], {}, float("nan")]
)


@settings(max_examples=200)
@given(
    st.lists(
        st.tuples(st.sampled_from([*native()[0], *native()[1], *native()[0]["checks"][0]]), _LOOSE),
        max_size=2,
    )
)
def test_the_fast_way_for_native_rows_agrees_with_the_cell_readers(changes):
    row = native()[0]
    for field, value in changes:
        (
            row["checks"][0]
            if field in ("name", "hard", "reason", "score", "judge")
            and row["checks"] == native()[0]["checks"]
            else row
        )[field] = value

    def read(mapping):
        try:
            return [
                to_row(trial, 0)["digest"]
                for _, trial in plain.IMPORTER.read(
                    Reading(source("a.jsonl", jsonl([native()[1], row])), mapping)
                )
            ]
        except PromptregError as error:
            return str(error)

    with patch.object(plain, "_COLUMNS_WITHIN", 1):
        assert read([]) == read([("case_id", "case_id")])
