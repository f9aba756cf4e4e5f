import pytest

from promptreg.compare.browsing import Browser, CaseFilter
from promptreg.compare.changes import in_words, what_differs
from promptreg.compare.slices import slices, spread
from tests.builders import add_run, trial, trials

PAIRS = {
    "missing": (trial("x"), None),
    "edited": (trial("x"), trial("x", "fail", input="another question")),
    "regressed": (trial("x"), trial("x", "fail")),
    "regressed inside a failing case": (
        trial("x", {"a": "pass", "b": "fail"}),
        trial("x", {"a": "fail", "b": "fail"}),
    ),
    "regressed beside an undecided check": (
        trial("x", {"a": "pass", "b": "pass"}),
        trial("x", {"a": "fail", "b": "incomplete"}),
    ),
    "ungraded": (trial("x", None), trial("x", None)),
    "incomplete on the baseline": (trial("x", error="timeout"), trial("x", "fail")),
    "incomplete for a check on one side": (trial("x", {"a": "pass", "b": "pass"}), trial("x", {"a": "pass"})),
    "incomplete for grading on one side": (trial("x"), trial("x", None)),
    "fixed": (trial("x", "fail"), trial("x")),
    "both_fail": (trial("x", "fail"), trial("x", "fail")),
    "both_pass where one side alone records a reference": (trial("x", expected="yes"), trial("x")),
}


@pytest.mark.parametrize("title", PAIRS)
def test_a_pair_falls_in_the_first_group_that_fits(project, title):
    runs = [add_run(project, [trial("anchor"), *filter(None, [row])]) for row in PAIRS[title]]
    assert project.compare(*runs).to_frame().set_index("case_id")["group"]["x"] == title.split()[0]


def test_cases_pair_by_id_as_text_and_never_by_position(project):
    before = add_run(project, [trial("007"), trial("b", "fail")])
    after = add_run(project, [trial("b", "fail"), trial("7")])
    assert {group: n for group, n in project.compare(before, after).groups.items() if n} == {
        "missing": 2,
        "both_fail": 1,
    }


def test_a_dropped_repeat_is_incomplete_but_other_repeat_counts_compare(project):
    full = [trial(case, trial=n) for case in "abc" for n in range(3)]
    assert project.compare(add_run(project, full), add_run(project, full[:-1])).groups["incomplete"] == 1
    cut_off = [row for row in full if row["trial"] < 2 or row["case_id"] == "a"]
    assert project.compare(add_run(project, full), add_run(project, cut_off)).groups["incomplete"] == 2
    assert project.compare(add_run(project, cut_off), add_run(project, cut_off)).groups["both_pass"] == 3
    assert project.compare(add_run(project, full[::3]), add_run(project, full)).groups["both_pass"] == 3


def test_the_difference_uses_complete_pairs_and_the_rates_use_all(project):
    figures = project.compare(add_run(project, trials("pppfp")), add_run(project, trials("pffpi"))).to_json()
    assert (figures["baseline"]["pass_rate"], figures["candidate"]["pass_rate"]) == (0.8, 0.4)
    assert (figures["difference"]["estimate"], figures["difference"]["n"]) == (-0.25, 4)


def test_what_a_run_did_not_record_is_never_called_unchanged(project):
    before, after = (
        add_run(project, trials("p", system_prompt="Be kind.")),
        add_run(project, trials("p", system_prompt="Be brief.")),
    )
    assert (
        in_words(what_differs(before, after))
        == "Changed: prompt. Same: dataset. Not recorded: model, served model, settings, tools."
    )


@pytest.fixture
def browser(project):
    before = [
        trial("fine", {"tone": "pass"}, score=0.9, set="smoke", latency_ms=10),
        trial("mended", {"tone": "fail"}, score=0.2, tags=["中文"], output="退款已批准"),
        trial("slipped", {"tone": "pass"}, score=0.8, set="smoke", tags=["中文"]),
        trial("unsafe", {"hard rule": "fail"}, score=0.5, output="100% O'Brien"),
    ]
    changes = [
        {"score": 0.1, "latency_ms": 30},
        trial("mended", {"tone": "pass"}),
        trial("slipped", {"tone": "fail"}),
        {},
    ]
    after = [row | change for row, change in zip(before, changes, strict=True)]
    return Browser(project.compare(add_run(project, before), add_run(project, after)))


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ({}, ["unsafe", "slipped", "mended", "fine"]),
        ({"group": "fixed"}, ["mended"]),
        ({"group": "broken"}, ["unsafe"]),
        ({"check": "tone"}, ["slipped", "mended"]),
        ({"set": "smoke", "tag": "中文"}, ["slipped"]),
        ({"text": "批准"}, ["mended"]),
        ({"text": "% o'b"}, ["unsafe"]),
        ({"text": "_"}, []),
        ({"score": "score"}, ["fine", "unsafe", "slipped", "mended"]),
        ({"ids": ("fine", "mended")}, ["mended", "fine"]),
    ],
    ids=str,
)
def test_the_list_is_filtered_and_worst_first(browser, wanted, expected):
    cases = browser.cases(CaseFilter(**wanted))
    assert [pair.case_id for pair in cases.page(0, 2) + cases.page(2, 2)] == expected
    assert [cases.index_of(case_id) for case_id in expected] == list(range(cases.total))


def test_slices_and_spreads_keep_their_denominators(browser):
    assert [(s.name, s.difference.estimate, s.difference.n) for s in slices(browser.comparison, "set")] == [
        ("smoke", -0.5, 2)
    ]
    assert {s.name: s.difference.n for s in slices(browser.comparison, "check")} == {
        "tone": 3,
        "hard rule": 1,
    }
    assert spread(browser.comparison, "Latency (ms)").counts == {"baseline": {0: 1}, "candidate": {29: 1}}
    assert spread(browser.comparison, "Cost") is None
