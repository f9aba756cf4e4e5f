from pathlib import Path

import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from tests.builders import add_run, open_text_pair, trial
from tests.reviewing import Desk, prefers


def write_labels(rows, header="case_id,rater,choice"):
    Path("labels.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    return ("review", "import", "before", "after", "labels.csv")


def status(cli):
    return cli("review", "status", "before", "after", "--json").json


@pytest.mark.parametrize(("started_first", "state"), [(True, "cleared"), (False, "undecided")])
def test_imported_labels_decide_only_a_review_started_beforehand(project, cli, started_first, state):
    open_text_pair(project, 30)
    steps = [("review", "start", "before", "after"), write_labels(f"c{i},Ann,candidate" for i in range(30))]
    for step in (steps if started_first else steps[::-1]) + steps[1:]:
        assert cli(*step).code == 0
    assert (status(cli)["decision"]["state"], status(cli)["majority"]["candidate"]) == (state, 30)


@pytest.mark.parametrize(
    ("mistaken", "corrected", "code"), [("candidate", "baseline", 1), ("baseline", "candidate", 4)]
)
def test_a_decision_does_not_outlive_labels_that_rule_it_out(project, cli, mistaken, corrected, code):
    open_text_pair(project, 30)
    cli("review", "start", "before", "after")
    for choice in (mistaken, corrected):
        cli(*write_labels(f"c{i},Ann,{choice}" for i in range(30)))
    assert cli("gate", "before", "after").code == code
    assert "but later labels" in status(cli)["decision"]["sentence"]


def test_people_and_judges_are_never_pooled_and_an_odd_choice_is_counted(project, cli):
    open_text_pair(project, 3)
    rows = [
        "c0,Ann,Baseline,,",
        "c1,Ann,maybe,,",
        "c0,bot,candidate,judge,baseline",
        "c0,bot,baseline,judge,candidate",
        "c1,bot,??,judge,",
    ]
    cli(*write_labels(rows, "Case ID,Rater,Choice,Kind,First"))
    found = status(cli)
    assert (found["majority"], found["items"]["labelled"], found["apart"]["incomplete"]) == (
        {"baseline": 1, "candidate": 0, "tie": 0},
        1,
        1,
    )
    (judge,) = found["judges"]
    assert (
        judge["verdicts"],
        judge["incomplete"],
        judge["consistent"],
        judge["agree"],
        judge["compared"],
    ) == ({"tie": 1}, 1, {"count": 0, "of": 1}, 0, 1)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["c0,Ann,tie", "c9,Ann,tie"], 'row 3, column "case_id": these runs have no case "c9"'),
        (["c0,,tie"], 'row 2, column "rater": the rater\'s name is blank'),
        (["c0,Ann,tie", "c0,ann,baseline"], 'row 3: Ann answers case "c0" otherwise on row 2'),
    ],
)
def test_a_faulty_label_file_saves_nothing(project, cli, rows, message):
    open_text_pair(project, 2)
    assert message in cli(*write_labels(rows)).err
    assert status(cli)["items"]["labelled"] == 0


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_exported_labels_import_to_the_same_tallies(project, cli, suffix):
    runs = open_text_pair(project, 4)
    Desk(project, runs, "support-quality").label(
        "安", 3, lambda texts: [5, 2, 1, "cannot_judge", "pass", "fail", *prefers("new")(texts)]
    )
    cli("review", "export", "before", "after", "-o", f"labels.{suffix}")
    back = (
        "review",
        "import",
        "before",
        "after",
        f"labels.{suffix}",
        "--rubric",
        "support-quality",
        "--json",
    )
    assert cli(*back).json["added"] == 0
    open_text_pair(type(project)("elsewhere"), 4)
    assert cli(*back, "--workspace", "elsewhere").json["added"] == 21
    assert (
        cli("review", "status", "before", "after", "--json", "--workspace", "elsewhere").json["criteria"]
        == status(cli)["criteria"]
    )


def fill(path, change):
    header, *rows = (
        CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    )
    with xlsxwriter.Workbook("filled.xlsx", {"strings_to_formulas": False}) as book:
        sheet = book.add_worksheet()
        for number, cells in enumerate(
            [header, *(change(dict(zip(header, row, strict=True))).values() for row in rows[::-1])]
        ):
            sheet.write_row(number, 0, cells)
    return rows


def test_a_workbook_is_blind_holds_its_slots_and_comes_back(project, cli):
    runs = [
        add_run(
            project, [trial(f"c{i}", None, output=f"{text} {i}", model=f"{name}-7") for i in range(8)], name
        )
        for name, text in (("before", "=OLD()"), ("after", "新的"))
    ]
    desk = Desk(project, runs)
    cli("review", "workbook", "before", "after", "--rater", "Bo", "--items", 6, "-o", "bo.xlsx")
    assert len(desk.take("Ann", 8)) == 2
    rows = fill(
        "bo.xlsx", lambda row: row | {"your answer: overall": "a" if row["A"].startswith("新的") else "B"}
    )
    assert not {"before", "after", "baseline", "candidate"} & set(str(rows).replace("-", " ").split())
    assert all(any(cell.startswith("=OLD()") for cell in row) for row in rows)
    assert [cli("review", "import", "filled.xlsx", "--json").json["added"] for _ in range(2)] == [6, 0]
    assert desk.status.deciding.in_words().startswith("6 for the candidate")
    for wins, letters in ((0, "BA"), (6, "AB")):
        fill(
            "bo.xlsx",
            lambda row, letters=letters: row | {"your answer: overall": letters[row["B"].startswith("新的")]},
        )
        assert "Replaced: 6 earlier answers" in cli("review", "import", "filled.xlsx").out
        assert desk.status.deciding.majority["candidate"] == wins
    fill("bo.xlsx", lambda row: row | {"your answer: overall": "both"})
    assert (
        'row 2, column "your answer: overall": "both" is not one of'
        in cli("review", "import", "filled.xlsx").err
    )
    fill("bo.xlsx", lambda row: row | {"your answer: overall": "A", "rater": "Cy"})
    assert "the rater or the token was changed" in cli("review", "import", "filled.xlsx").err


def test_a_rubrics_wording_cannot_change_under_one_version(project, cli):
    open_text_pair(project, 2)
    text = "name: mine\nversion: {}\ndecides: q\ncriteria:\n- {{name: q, type: scale, question: {}, points: {{1: bad, 2: good}}}}\n"
    codes = []
    for version, question in ((1, "Clear"), (1, "Short"), (2, "Short")):
        Path("rubric.yaml").write_text(text.format(version, question))
        codes.append(cli("review", "start", "before", "after", "--rubric", "rubric.yaml").code)
    assert codes == [0, 2, 0]
    assert "1 earlier review of this comparison was superseded" in cli("gate", "before", "after").out
