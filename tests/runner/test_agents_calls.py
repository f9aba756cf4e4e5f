"""However an agent reports a call, a check sees it, or the trial is incomplete."""

from pathlib import Path

import pytest

APPROVED = {"type": "tool_rule", "tool": "refund", "unless_after": "approve"}
OF_THAT_ORDER = APPROVED | {"answered": {"ok": True}, "same": ["order"]}
SMALL = {"type": "tool_arguments", "tool": "refund", "bounds": {"amount": {"max": 500}}}
REFUND = {"name": "refund", "arguments": {"order": "A"}}


def step(*calls):
    return {"role": "assistant", "tool_calls": list(calls)}


OUT_OF_ORDER = [
    step(*({"id": order, "name": "approve", "arguments": {"order": order}} for order in "AB")),
    {"role": "tool", "tool_call_id": "B", "content": {"ok": True}},
    {"role": "tool", "tool_call_id": "A", "content": {"ok": False}},
    step(REFUND),
]


@pytest.mark.parametrize(
    ("answer", "check", "result"),
    [
        ({"tool_calls": [{"name": "refund", "args": {"amount": 5}}]}, SMALL, "pass"),
        ({"tool_calls": [{"name": "refund", "input": {"amount": 5}}]}, SMALL, "pass"),
        ({"toolCalls": [REFUND]}, APPROVED, "incomplete"),
        (
            {"steps": [{"role": "assistant", "content": [{"type": "tool_use", "name": "refund"}]}]},
            APPROVED,
            "fail",
        ),
        ({"tool_calls": [{"name": "approve"}, REFUND]}, APPROVED, "pass"),
        ({"steps": [step({"name": "approve"}, REFUND)]}, APPROVED, "fail"),
        ({"steps": OUT_OF_ORDER}, OF_THAT_ORDER, "fail"),
        ({"steps": [step(REFUND)], "tool_calls": [REFUND] * 2}, {"type": "tool_count", "max": 1}, "fail"),
    ],
)
def test_an_agents_calls(project, suite, answer, check, result):
    Path("agent.py").write_text(f"def reply(request): return {answer | {'output': 'Done.'}!r}")
    path = suite(
        1, checks=[check], variants={"agent": {}}, provider={"type": "python", "function": "agent.py:reply"}
    )
    (run,) = project.run_suite(path, gate=False).runs
    assert project.results(run).trial_result.tolist() == [result]
