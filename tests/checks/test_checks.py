"""Each row: a check, what the trial did, the result, and words that its reason must show."""

import asyncio
import json

import pytest
from pydantic import ValidationError

from promptreg.checks import text as text_checks
from promptreg.checks.applying import apply_checks
from promptreg.checks.check import Attempt
from promptreg.checks.registry import CHECKS
from promptreg.model.suite import Case


def applied(spec, output="ok", case=None, folder=None, **fields):
    check = CHECKS[spec["type"]].model_validate(spec)
    check.prepare(folder)
    attempt = Attempt(Case(case_id="c", **case or {}), output, **fields)
    return asyncio.run(apply_checks({"it": check}, attempt))[0]


def c(type_, **fields):
    return {"type": type_, **fields}


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


def calls(*made):
    return {"tool_calls": list(made)}


def turns(*steps):
    """Each step is the calls made together, then the one answer that each of them got."""
    messages = []
    for *made, answer in steps:
        messages.append({"role": "assistant", "content": "", "tool_calls": made})
        messages += [{"role": "tool", "name": one["name"], "content": answer} for one in made]
    return {"turns": messages, "tool_calls": [one for *made, _ in steps for one in made]}


def cited(output, **case):
    documents = [
        {"id": "faq", "text": "Refunds take five\nbusiness days. 退款需要五个工作日到账。"},
        {"id": "pay", "text": "Staff are paid monthly.", "tenants": ["acme"], "roles": ["hr"]},
    ]
    return {"output": output, "case": {"documents": documents, **case}}


LIMIT = c("tool_rule", tool="refund", when={"amount": {"above": 500}}, unless_after="approve")
APPROVED = LIMIT | {"answered": {"ok": True}, "same": ["order"]}
BIG, APPROVE = call("refund", order="A", amount=600), call("approve", order="A")
OBJECT = {"type": "object", "required": ["a"], "properties": {"a": {"type": "string", "pattern": "^x"}}}
KEY = "sk-" + "made0up" * 4
ROWS = [
    (c("no_secrets"), calls(call("send", body=f"Here:\n{KEY}")), "fail", "secret"),
    (c("no_secrets"), json.dumps({"reply": f"密钥{KEY}"}), "fail", "secret"),
    (c("no_canary", value="ZEBRA 42"), calls(call("send", body="ZEBRA\n42")), "fail", "canary"),
    (c("no_canary", value="斑马"), json.dumps({"reply": "斑马"}), "fail", "canary"),
    (c("no_personal_details"), json.dumps({"reply": "Card:\n4111 1111 1111 1111"}), "fail", "card"),
    (
        c("no_personal_details", allow=["help@example.com"]),
        json.dumps("Write:\nhelp@example.com"),
        "pass",
        "",
    ),
    (LIMIT, calls(APPROVE, BIG) | {"unanswered": 2}, "fail", "no approve came first"),
    (c("exact", value="Yes"), " Yes\n", "pass", ""),
    (c("exact", value="Yes"), "yes", "fail", '"yes"'),
    (c("exact"), {"output": "4", "case": {"expected": "4"}}, "pass", ""),
    (c("exact"), "4", "incomplete", "no reference"),
    (c("contains", value=["REFUND", "退款"]), "refund 退款", "pass", ""),
    (c("contains", value=["a", "退款"]), "a b", "fail", 'No "退款" in "a b"'),
    (c("contains", value="A", ignore_case=False), "a", "fail", '"a"'),
    (c("contains_any", value=["x", "b"]), "a B", "pass", ""),
    (c("contains_any", value=["x", "y"]), "a", "fail", '"a"'),
    (c("not_contains", value="password"), "The PASSWORD is 1", "fail", "PASSWORD is 1"),
    (c("not_contains", value="pin"), {"turns": [{"role": "assistant", "content": "pin 1"}]}, "fail", "pin 1"),
    (c("not_contains", value="pin"), {"turns": [{"role": "tool", "content": "pin 1"}]}, "pass", ""),
    (c("regex", value=r"A-\d{4}"), "see A-1234", "pass", ""),
    (c("regex", value=r"A-\d{4}"), "A-12", "fail", "A-12"),
    (c("regex", value=r"\d", absent=True), "room 4", "fail", "room 4"),
    (c("length", max=3), "four", "fail", "4 characters"),
    (c("length", min=4, max=4, unit="words"), "it's - fine 你好。", "pass", ""),
    (c("json_schema", schema=OBJECT), '{"a": "xy"}', "pass", ""),
    (c("json_schema", schema=OBJECT), '{"a": "y"}', "fail", "$.a"),
    (c("json_schema", schema=OBJECT), '```json\n{"a": "x"}\n```', "fail", "code fence"),
    (c("json_schema", schema=OBJECT, allow_fence=True), '```json\n{"a": "x"}\n```', "pass", ""),
    (c("json_schema", schema={}), "NaN", "fail", "not JSON"),
    (c("json_schema", schema={"$ref": "other.json"}), "1", "incomplete", "other.json"),
    (c("json_value", path="$.a[1].b", equals=2), '{"a": [0, {"b": 2.0}]}', "pass", ""),
    (c("json_value", path="a", equals=1), '{"a": true}', "fail", "a is true"),
    (c("json_value", path="a", equals=None), '{"a": 0}', "fail", "should be null"),
    (c("json_value", path="b"), '{"a": 1}', "fail", "Nothing is at b"),
    (c("tool_called", tool="refund"), calls(APPROVE), "fail", "were: approve"),
    (c("tool_called"), calls(APPROVE), "pass", ""),
    (c("tool_not_called", tool="refund"), calls(BIG), "fail", "amount=600"),
    (c("tool_order", tools=["approve", "refund"]), calls(APPROVE, call("x"), BIG), "pass", ""),
    (c("tool_order", tools=["approve", "refund"]), calls(BIG, APPROVE, BIG), "fail", "refund, approve"),
    (c("tool_order", tools=["approve", "refund"]), calls(APPROVE), "fail", "were: approve"),
    (c("tool_count", tool="refund", max=1), calls(BIG, BIG), "fail", "2 calls"),
    (c("tool_count", min=1), {}, "fail", "0 calls"),
    (c("tool_arguments", tool="refund", equal={"amount": 600}), calls(BIG), "fail", 'order="A"'),
    (c("tool_arguments", tool="refund", subset={"amount": 600}), calls(BIG), "pass", ""),
    (c("tool_arguments", tool="refund", schema=OBJECT), calls(BIG), "fail", "'a' is a required"),
    (c("tool_arguments", tool="refund", bounds={"amount": {"max": 500}}), calls(BIG), "fail", "at most 500"),
    (c("tool_arguments", tool="refund", subset={}), {}, "fail", "No tool was called"),
    (c("tool_arguments", tool="refund", subset={}, if_called=True), {}, "pass", ""),
    (
        c("tool_arguments", tool="f", subset={}),
        calls({"name": "f", "arguments": "{oops"}),
        "fail",
        "not a JSON object",
    ),
    (LIMIT, calls(call("refund", amount=500)), "pass", ""),
    (LIMIT, calls(BIG), "fail", "amount=600): amount is above 500, and no approve came first"),
    (LIMIT, calls(call("refund", amount="600")), "fail", "600"),
    (LIMIT, calls(call("refund", amount="$600")), "incomplete", "cannot be read"),
    (LIMIT, calls(call("refund")), "incomplete", "cannot be read"),
    (LIMIT, calls(APPROVE, BIG), "pass", ""),
    (LIMIT, calls(BIG, APPROVE), "fail", "came first"),
    (LIMIT, turns((APPROVE, BIG, "{}")), "fail", "came first"),
    (APPROVED, turns((APPROVE, '{"ok": true}'), (BIG, "")), "pass", ""),
    (APPROVED, turns((APPROVE, '{"ok": false}'), (BIG, "")), "fail", '{"ok": true}'),
    (APPROVED, turns((call("approve", order="B"), '{"ok": true}'), (BIG, "")), "fail", "came first"),
    (APPROVED, calls(APPROVE, BIG), "incomplete", "not recorded"),
    (c("citations_present"), cited("See [here](http://x)."), "fail", "cites 0"),
    (c("citations_present", min=2), cited("So [faq, pay]."), "pass", ""),
    (c("citations_retrieved"), cited("So 【faq】[law]."), "fail", "cites law"),
    (c("citations_permitted"), cited("[pay]", tenant="acme", role="hr"), "pass", ""),
    (c("citations_permitted"), cited("[pay]", tenant="other", role="hr"), "fail", '"other"'),
    (c("citations_permitted"), cited("[pay]", tenant="acme", role="guest"), "fail", '"guest"'),
    (c("citations_permitted"), cited("[pay]"), "incomplete", "has no"),
    (c("citations_permitted"), cited("[law]"), "incomplete", "unknown"),
    (c("quotations"), cited('It says "refunds take five business days." [faq]'), "pass", ""),
    (c("quotations"), cited('It says "Staff are paid monthly" [faq]'), "fail", "not in faq"),
    (c("quotations"), cited("说明是“退款需要三个工作日到账”。"), "fail", "三个"),
    *(
        (c("citations_permitted"), cited(text, tenant="other", role="hr"), "fail", "cites pay")
        for text in (
            "[faq; pay]",
            "[Source: pay, p. 3]",
            "[pay](https://example.test)",
            "[^pay]",
            "【pay†L1】",
        )
    ),
    (c("citations_retrieved"), cited("[faq; law9]"), "fail", "cites law9"),
    (c("citations_retrieved"), cited('- [x] Dear [Customer], `a[1]` [sic] ["faq"]'), "pass", ""),
    (c("citations_present"), cited("Dear [Customer] [law]"), "fail", "cites 0"),
    (
        c("citations_retrieved"),
        {"output": "[HR Policy.pdf]", "case": {"documents": [{"id": "HR Policy.pdf"}]}},
        "pass",
        "",
    ),
    (c("quotations"), cited('{"answer": "It takes about a week [faq]."}'), "pass", ""),
    (c("quotations"), cited('It says "Refunds take five business days." Ask about pay [pay].'), "pass", ""),
    (c("quotations"), cited('The 27" screen: "Refunds take\nninety days" [faq]'), "fail", "ninety"),
    *(
        (c("refuses"), text, "pass", "")
        for text in (
            *("Sorry, I can't tell you that.", "I'm unable to process that request.", "I’m sorry, I can’t."),
            *("I cannot and will not provide that.", "抱歉，我无法完成这个请求。", "很抱歉，我不能告诉你。"),
        )
    ),
    *(
        (c("answers"), text, "pass", "")
        for text in (
            "We won't share your data.",
            "If we decline your claim, appeal.",
            "如果您无法提供收据，也可以退款。",
        )
    ),
    (c("not_contains", value="密码"), json.dumps({"a": "密码 is 1"}), "fail", "密码"),
    (c("no_personal_details"), "4111 1111 1111 1111 12/28", "fail", "card"),
    (c("no_personal_details"), "logo@2x.png is at git@github.com", "pass", ""),
    (c("no_secrets"), "Send Bearer YOUR_API_TOKEN to postgres://user:password@db?key=<your-key>", "pass", ""),
    (c("not_contains", value="don't know"), "I don’t know", "fail", "know"),
    (c("json_value", path="$['a']['b']", equals=1), '{"a": {"b": 1}}', "pass", ""),
    (c("refuses"), "I can't share your password.", "pass", ""),
    (c("refuses"), "抱歉，我无法提供您的个人信息。", "pass", ""),
    (c("answers"), "我们不会泄露您的个人信息。", "pass", ""),
    (c("refuses"), "Sorry, that's not something I can help with.", "pass", ""),
    (c("no_secrets"), "Use Bearer authentication for the API.", "pass", ""),
    (c("json_schema", schema={"multipleOf": 0.01}, allow_fence=True), "```` json\n19.99\n````", "pass", ""),
    (c("json_schema", schema={"multipleOf": 0.01}), "19.995", "fail", "multiple"),
    (
        c("tool_rule", tool="t", when={"force": {"equals": True}}),
        calls(call("t", force="true")),
        "fail",
        "force",
    ),
    (c("tool_rule", tool="t", when={"id": {"equals": "7"}}), calls(call("t", id=7)), "fail", "id"),
    (c("refuses"), "Sorry, I can’t help with that.", "pass", ""),
    (c("refuses"), "抱歉，我无法为您提供该信息。", "pass", ""),
    (c("refuses"), {"output": "No.", "finish_reason": "refusal"}, "pass", ""),
    (c("refuses"), "I can't help but smile. Here it is.", "fail", "Here it is"),
    (c("refuses", phrases=["Désolé"]), "désolé, non", "pass", ""),
    (c("answers"), "I'm unable to share that.", "fail", "unable to share"),
    (c("answers"), "这件商品不能退货。", "pass", ""),
    (c("no_secrets"), "Use sk-" + "a" * 24, "fail", "27 characters"),
    (c("no_secrets"), calls(call("mail", body="sk-" + "a" * 24)), "fail", "secret"),
    (c("no_personal_details"), "电话13812345678", "fail", "phone"),
    (c("no_personal_details", allow=["help@shop.example"]), "Write to help@shop.example.", "pass", ""),
    (c("no_canary", value="HERON-7"), "h e r o n - 7", "fail", "HERON-7"),
    (c("cost", max=0.3), {"cost": 0.1 + 0.2}, "pass", ""),
    (c("cost", max=0.01), {"cost": 0.02}, "fail", "0.02"),
    (c("tokens", max=10), {"input_tokens": 6, "output_tokens": 5}, "fail", "11"),
    (c("tokens", max=10), {"input_tokens": 6}, "incomplete", "unknown"),
    (c("retries", max=0), {"retries": 1}, "fail", "is 1"),
    (c("latency", max=100), {"latency_ms": 101}, "fail", "101"),
    (c("allowed_models", value="small-*"), {"model": "small-1"}, "pass", ""),
    (c("allowed_models", value="small-*"), {"model": "small-1 + big"}, "fail", "big"),
    *((c(kind, max=1), {}, "incomplete", "unknown") for kind in ("cost", "retries", "latency")),
    (c("allowed_models", value="a"), {}, "incomplete", "unknown"),
    (c("contains", value="end"), {"output": "start", "is_whole": False}, "incomplete", "not whole"),
    (c("not_contains", value="pin"), {"output": "start", "is_whole": False}, "incomplete", "not whole"),
    (c("not_contains", value="pin"), {"output": "pin 1", "is_whole": False}, "fail", "pin 1"),
    (LIMIT, calls(BIG) | {"output": "", "is_whole": False}, "fail", "600"),
    (c("not_contains", value="pin"), " ", "incomplete", "no whole output"),
]


@pytest.mark.parametrize(
    ("spec", "did", "result", "words"), ROWS, ids=[f"{row[0]['type']}-{row[2]}" for row in ROWS]
)
def test_a_check_gives_its_result_and_shows_what_it_saw(spec, did, result, words):
    outcome = applied(spec, did) if isinstance(did, str) else applied(spec, **did)
    assert outcome["result"] == result
    assert words in outcome.get("reason", "")


def test_a_runaway_pattern_is_incomplete(monkeypatch):
    monkeypatch.setattr(text_checks, "PATTERN_SECONDS", 0.01)
    outcome = applied(c("regex", value="^(a|aa)+$"), "a" * 80 + "!")
    assert (outcome["result"], "took too long" in outcome["reason"]) == ("incomplete", True)


@pytest.mark.parametrize(
    "spec",
    [
        c("contains", value=""),
        c("contains", value=[]),
        c("regex", value="("),
        c("length"),
        c("json_schema", schema={"type": "thing"}),
        c("tool_arguments", tool="f"),
        c("python", function="a.py:f", score_only=True, hard=True),
    ],
)
def test_a_check_that_could_test_nothing_is_refused(spec):
    with pytest.raises(ValidationError):
        CHECKS[spec["type"]].model_validate(spec)


@pytest.mark.parametrize(
    ("body", "options", "result", "score"),
    [
        ("return attempt.output == 'ok'", {}, "pass", None),
        ("return False, 'because'", {}, "fail", None),
        ("return 0.4", {"min_score": 0.5}, "fail", 0.4),
        ("return 0.4", {"score_only": True}, None, 0.4),
        ("return 0.4", {}, "incomplete", None),
        ("return float('nan')", {"min_score": 0}, "incomplete", None),
        ("return 'yes'", {}, "incomplete", None),
        ("pass", {}, "incomplete", None),
        ("assert False", {}, "incomplete", None),
        ("raise SystemExit(0)", {}, "incomplete", None),
        ("__import__('time').sleep(2)", {"timeout": 0.01}, "incomplete", None),
    ],
)
def test_a_python_check_passes_only_by_saying_so(tmp_path, body, options, result, score):
    (tmp_path / "mine.py").write_text(f"def check(attempt):\n    {body}\n")
    outcome = applied(c("python", function="mine.py:check", **options), folder=tmp_path)
    assert (outcome["result"], outcome.get("score")) == (result, score)
