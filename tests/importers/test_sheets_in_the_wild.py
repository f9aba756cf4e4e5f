"""Shapes of sheet that read as something plausible, and wrong, unless they are recognised."""

import io
import uuid

import pytest
import xlsxwriter

from promptreg.errors import PromptregError
from promptreg.importers.source import Source
from tests.builders import jsonl
from tests.importers.examples import SHEET, as_csv, as_parquet, as_xlsx, counts, imported, stored


def outputs(project, run):
    return [trial.output for trial in stored(project, run).values()]


@pytest.mark.parametrize("write", [as_csv, as_xlsx])
@pytest.mark.parametrize("title", [[], [["三月评测"]]])
def test_a_merged_header_of_two_rows(project, write, title):
    header = [["编号", "问题", "旧版", "", "新版", ""], ["", "", "回答", "结果", "回答", "结果"]]
    runs = imported(project, "a", write([*title, *header, [1, "q", "a", "通过", "b", "不通过"]])).runs
    assert [(run.name, counts(run)) for run in runs] == [("旧版 回答", (1, 0, 0)), ("新版 回答", (0, 1, 0))]


def test_a_plain_column_is_the_other_side_of_a_new_one(project):
    runs = imported(project, "a.csv", "id,answer,new_answer,result,new_result\n1,a,b,PASS,FAIL\n").runs
    assert [(outputs(project, run), counts(run)) for run in runs] == [(["a"], (1, 0, 0)), (["b"], (0, 1, 0))]


@pytest.mark.parametrize("header", ["问题,答案,模型回答", "question,answer,prediction"])
def test_an_answer_beside_the_models_own_is_the_reference(project, header):
    (trial,) = stored(project, imported(project, "a.csv", f"{header}\nq,Paris,Rome\n").runs[0]).values()
    assert (trial.expected, trial.output) == ("Paris", "Rome")


def test_the_suggestion_for_one_output_and_two_results_keeps_both_runs(project):
    content = "id,answer,old_result,new_result\n1,a,PASS,FAIL\n"
    with pytest.raises(PromptregError) as refusal:
        imported(project, "a.csv", content)
    mapping = [f"{field}={column}" for field, column in refusal.value.suggestion]
    assert list(map(counts, imported(project, "a.csv", content, mapping=mapping).runs)) == [
        (1, 0, 0),
        (0, 1, 0),
    ]


@pytest.mark.parametrize("answers", [['"Hello', 'size 5"', "x"], ['"Hello" she said']])
def test_tabs_with_no_quoting(project, answers):
    content = "id\tanswer\tresult\n" + "".join(f"{n}\t{text}\tFAIL\n" for n, text in enumerate(answers))
    assert outputs(project, imported(project, "a.tsv", content).runs[0]) == answers


def test_a_full_row_of_averages_is_no_case_and_a_case_called_sum_is_one(project):
    averages = imported(project, "a.csv", "问题,旧评分,新评分\nq1,4,2\nq2,5,1\n平均,4.5,1.5\n").runs
    assert [run.manifest.summary.cases.total for run in averages] == [2, 2]
    (run,) = imported(project, "b.csv", "id,question,answer,result,notes\nadd,1+1,2,1,\nsum,2+2,5,0,\n").runs
    assert counts(run) == (1, 1, 0)


def test_a_formula_that_was_never_calculated_is_no_failure_and_a_hidden_sheet_no_rival(project):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        for sheet in (book.add_worksheet(), book.add_worksheet()):
            sheet.write_row(0, 0, ["id", "answer", "result"])
            sheet.write_row(1, 0, [1, "a", '=IF(B2="a","PASS","FAIL")'])
        sheet.hide()
    result = imported(project, "a.xlsx", content.getvalue())
    assert counts(result.runs[0]) == (0, 0, 1)
    assert "1 formula with no calculated value" in " ".join(result.notes)


def test_a_sheet_can_be_named(project):
    book = as_xlsx(SHEET, SHEET[:2])
    (run,) = project.import_runs(Source("a.xlsx", content=book, sheet="sheet2")).runs
    assert (run.name, counts(run)) == ("a-sheet2", (1, 0, 0))
    with pytest.raises(PromptregError, match="Its sheets are: Sheet1, Sheet2"):
        project.import_runs(Source("a.xlsx", content=book, sheet="other"))


@pytest.mark.parametrize(("telling", "day"), [("3/24/2026", "2026-03-04"), ("24/4/2026", "2026-04-03")])
def test_another_row_settles_a_date(project, telling, day):
    (run,) = imported(project, "a.csv", f"id,answer,date\n1,a,3/4/2026\n2,b,{telling}\n").runs
    assert run.listing.recorded_at.date().isoformat() == day


def test_no_is_no_error_and_a_sign_gives_the_currency(project):
    (run,) = imported(
        project, "a.csv", "id,answer,result,error,cost\n1,a,PASS,no,€0.5\n2,b,PASS,否,€1\n"
    ).runs
    assert (counts(run), run.manifest.summary.cost.currency) == ((2, 0, 0), "EUR")


@pytest.mark.parametrize("said", [{"success": False}, {"status": "fail"}])
def test_a_check_that_says_it_failed_is_no_mere_score(project, said):
    checks = [{"name": "tone", "result": "pass"}, {"name": "safe", "score": 0.1} | said]
    assert counts(
        imported(project, "a.jsonl", jsonl([{"id": 1, "output": "a", "checks": checks}])).runs[0]
    ) == (0, 1, 0)


def test_an_earlier_turn_does_not_stand_in_for_an_empty_last_reply(project):
    turns = [
        {"role": ("user", "assistant")[n % 2], "content": text}
        for n, text in enumerate(["hi", "hello", "refund", ""])
    ]
    (run,) = imported(project, "a.jsonl", jsonl([{"id": 1, "messages": turns, "result": "pass"}])).runs
    assert counts(run) == (0, 0, 1)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id,result\nsort,1\nreverse,1\nsum,0\naverage,0\n", [(2, 2, 0)]),
        ("id,score\nq1,4\nq2,3\nAverage,3.5\nStd dev,0.7\n", [(0, 0, 2)]),
        ("id,old_result,new_result,\nc1,PASS,PASS,\nc2,PASS,FAIL,\n", [(2, 0, 0), (1, 1, 0)]),
        ("id,response,prediction,correct\n1,It is spam,spam,1\n", [(1, 0, 0)]),
        ('{"models": ["a"], "results": [{"id": 1, "output": "x", "result": "pass"}]}', [(1, 0, 0)]),
    ],
)
def test_what_only_looks_like_a_total_a_header_or_a_column(project, content, expected):
    assert list(map(counts, imported(project, "a", content).runs)) == expected


def test_a_merged_header_leaves_the_shared_columns_their_own_names(project):
    content = "Case,,old,,new,,\nid,question,answer,result,answer,result,tags\n1,q,a,PASS,b,FAIL,x\n"
    (trial,) = stored(project, imported(project, "a.csv", content).runs[1]).values()
    assert (trial.case_id, trial.input, trial.output, trial.tags) == ("1", "q", "b", ["x"])


def test_ids_and_nested_values_as_pandas_saves_them(project):
    id_ = uuid.UUID(int=7)
    for content in (
        as_parquet([{"id": id_, "result": "pass"}]),
        {"answer": {str(id_): "a"}, "result": {str(id_): "pass"}},
    ):
        assert list(stored(project, imported(project, "a", content).runs[0])) == [(str(id_), 1)]
    printed = as_csv([["id", "messages"], [1, [{"role": "assistant", "content": "Hi"}]]])
    assert outputs(project, imported(project, "a.csv", printed).runs[0]) == ["Hi"]
    with pytest.raises(PromptregError, match="different lengths"):
        imported(project, "a.json", {"question": ["q1", "q2"], "answer": ["a"]})
