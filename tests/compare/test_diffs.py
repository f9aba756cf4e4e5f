from hypothesis import given
from hypothesis import strategies as st

from promptreg.compare.diffs import key_diff, line_up, word_diff


def changed(before, after):
    return [[span.text for span in side if span.changed] for side in word_diff(before, after)]


def test_english_differs_by_word_and_chinese_by_character():
    assert changed("Your refund is approved today.", "Your refund is not possible today.") == [
        ["approved"],
        ["not possible"],
    ]
    assert changed("退款已批准，订单A12", "退款未批准，订单A13") == [["已", "A12"], ["未", "A13"]]


@given(st.text("ab 退款\n.", max_size=40), st.text("ab 退款\n.", max_size=40))
def test_a_diff_loses_no_text(before, after):
    assert ["".join(span.text for span in side) for side in word_diff(before, after)] == [before, after]


def test_a_long_text_differs_by_sentence():
    lines = [f"Line number {n}.\n" for n in range(5000)]
    assert changed("".join(lines), "".join([*lines[:9], "Another.\n", *lines[10:]])) == [
        ["Line number 9."],
        ["Another."],
    ]


def test_json_differs_by_key_whatever_the_order():
    changes = key_diff(
        {"a": 1, "b": {"c": [1, 2]}, "t": True, "x.y": 0}, {"b": {"c": [1]}, "a": 1, "t": 1, "x": {"y": 0}}
    )
    assert {change.path: change.kind for change in changes if change.kind != "same"} == {
        "b.c[1]": "removed",
        "t": "changed",
        '"x.y"': "removed",
        "x.y": "added",
    }


def test_calls_to_the_same_tool_stand_opposite():
    def calls(names):
        return [{"name": name, "arguments": {}} for name in names.split()]

    rows = line_up(calls("look escalate reply"), calls("greet look refund reply"))
    assert [[call and call["name"] for call in row] for row in rows] == [
        [None, "greet"],
        ["look", "look"],
        ["escalate", "refund"],
        ["reply", "reply"],
    ]
