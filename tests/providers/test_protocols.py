"""Both protocols, through their SDKs, against a real server."""

import asyncio
from types import SimpleNamespace

import pytest

from promptreg.errors import PromptregError
from promptreg.model.suite import Price, ProviderSpec, Tool
from promptreg.providers import provider as provider_module
from promptreg.providers.exchange import KEY_REMOVED, Request
from promptreg.providers.faults import AccessDenied
from promptreg.providers.prices import estimated_cost
from promptreg.providers.registry import open_provider
from tests.mock_provider import HANG_UP, MockProvider, Raw, Say, http_error

both = pytest.mark.parametrize("protocol", ["openai", "anthropic"])


@pytest.fixture
def mock():
    with MockProvider() as server:
        yield server


@pytest.fixture
def waits(monkeypatch):
    """What the provider would have slept. Its clock moves on by as much, and no time passes."""
    slept = []

    async def sleep(seconds):
        slept.append(seconds)

    monkeypatch.setattr(provider_module, "asyncio", SimpleNamespace(sleep=sleep, timeout=asyncio.timeout))
    monkeypatch.setattr(provider_module, "perf_counter", lambda: sum(slept))
    monkeypatch.setattr(provider_module, "monotonic", lambda: 100.0)
    return slept


def ask(spec, times=1, **fields):
    async def call():
        async with open_provider(ProviderSpec(**spec)) as provider:
            request = Request("m-1", [{"role": "user", "content": "你好"}], **fields)
            return [await provider.complete(request) for _ in range(times)][-1]

    return asyncio.run(call())


@both
def test_a_reply_has_its_text_served_model_and_tokens(mock, protocol):
    mock.replies(Say("您好", model="m-1-0613"))
    reply = ask(mock.spec(protocol), system="Be kind.")
    assert (reply.text, reply.model, reply.input_tokens, reply.output_tokens) == ("您好", "m-1-0613", 10, 5)
    assert (reply.error, reply.cost, reply.cost_basis) == (None, None, None)
    assert (mock.requests[0].system, mock.requests[0].question) == ("Be kind.", "你好")
    assert mock.requests[0].path == {"openai": "/v1/chat/completions", "anthropic": "/v1/messages"}[protocol]


@both
def test_only_declared_or_required_settings_are_sent(mock, protocol):
    ask(mock.spec(protocol))
    ask(mock.spec(protocol), settings={"temperature": 0, "max_tokens": 7})
    bare, declared = (asked.body for asked in mock.requests)
    assert bare.keys() - {"model", "messages"} == ({"max_tokens"} if protocol == "anthropic" else set())
    assert (declared["temperature"], declared["max_tokens"]) == (0, 7)


def test_openrouter_gets_require_parameters_and_its_cost_is_billed(mock):
    mock.replies(Say("ok", usage={"cost": 0.002}, headers={"X-OpenRouter-Cache-Status": "HIT"}))
    reply = ask(mock.spec("openrouter"), settings={"provider": {"order": ["a"]}})
    assert mock.requests[0].body["provider"] == {"require_parameters": True, "order": ["a"]}
    assert (reply.cost, reply.cost_basis, reply.cached) == (0.002, "billed", True)


def test_anthropics_cached_tokens_are_added_to_the_input(mock):
    mock.replies(Say("ok", usage={"cache_read_input_tokens": 100, "cache_creation_input_tokens": 20}))
    reply = ask(mock.spec("anthropic", price={"input": 1, "output": 10}))
    assert (reply.input_tokens, reply.cost, reply.cost_basis) == (130, pytest.approx(180e-6), "estimated")


def test_a_list_price_applies_only_to_its_own_service_and_a_known_model():
    usage = {"input_tokens": 1_000_000, "output_tokens": 0}
    listed = estimated_cost("https://api.openai.com/v1", "gpt-4o-2024-08-06", None, **usage)
    assert listed == {"cost": 2.5, "cost_basis": "estimated"}
    assert estimated_cost("https://api.openai.com/v1", "no-such-model", None, **usage) == {}
    assert estimated_cost("http://127.0.0.1:1/v1", "gpt-4o-2024-08-06", None, **usage) == {}
    assert estimated_cost("", None, Price(input=1, output=1), input_tokens=None, output_tokens=3) == {}


@both
def test_tools_are_declared_and_calls_read(mock, protocol):
    mock.replies(Say(None, [("find", {"id": 7})]))
    reply = ask(mock.spec(protocol), tools=[Tool(name="find")])
    assert reply.tool_calls == [{"id": "id0", "name": "find", "arguments": {"id": 7}}]
    (tool,) = mock.requests[0].body["tools"]
    assert (tool["input_schema"] if protocol == "anthropic" else tool["function"]["parameters"]) == {
        "type": "object"
    }


@both
@pytest.mark.parametrize("text", ["No.", ""])
def test_a_refusal_is_marked(mock, protocol, text):
    mock.replies(Say(text or (None if protocol == "anthropic" else "Not that."), refusal=True))
    reply = ask(mock.spec(protocol))
    assert reply.finish_reason == "refusal" and reply.text


@both
@pytest.mark.parametrize(
    "fault",
    [
        http_error(429),
        http_error(529),
        HANG_UP,
        Raw("<html>"),
        Raw({"error": {"code": 502, "message": "down"}}),
    ],
)
def test_a_passing_fault_is_retried_and_the_wait_is_not_latency(mock, protocol, fault, waits):
    mock.replies(fault, "fine")
    reply = ask(mock.spec(protocol))
    assert (reply.text, reply.retries, reply.latency_ms, len(waits)) == ("fine", 1, 0, 1)


@both
def test_exhausted_retries_are_an_error_after_the_asked_waits(mock, protocol, waits):
    mock.replies(http_error(503, "busy", wait=7))
    reply = ask(mock.spec(protocol))
    assert (reply.error, reply.passing) == ("HTTP 503: busy (after 3 attempts)", True)
    assert (mock.count, waits, reply.latency_ms) == (3, [7, 7], None)


@both
@pytest.mark.parametrize(
    "fault",
    [
        http_error(400),
        http_error(429, wait=3600),
        http_error(403, "Input was flagged by moderation"),
        Raw("", 500, {"x-should-retry": "false"}),
        Raw("", 307, {"location": "/elsewhere"}),
        Raw({"choices": [], "content": 3}),
        Raw([]),
    ],
)
def test_a_lasting_fault_is_an_error_at_once(mock, protocol, fault):
    mock.replies(fault)
    reply = ask(mock.spec(protocol))
    assert (bool(reply.error), reply.passing, mock.count) == (True, False, 1)


@both
@pytest.mark.parametrize(
    "fault",
    [
        http_error(401),
        http_error(403),
        http_error(402, wait=None),
        http_error(429, type="insufficient_quota"),
        http_error(429, wait=None, details={"error_code": "enforced_spend_limit_reached"}),
        Raw({"error": {"code": 402, "message": "no credit"}}),
    ],
)
def test_a_bad_key_or_a_spent_quota_is_never_retried(mock, protocol, fault):
    mock.replies(fault)
    with pytest.raises(AccessDenied):
        ask(mock.spec(protocol))
    assert mock.count == 1


@both
def test_a_slow_reply_times_out(mock, protocol):
    mock.respond = lambda asked: asyncio.sleep(60)
    assert ask(mock.spec(protocol, timeout=0.05, retries=0)).error == "Timed out after 0.05 s."


def test_an_error_beside_partial_text_keeps_the_text(mock):
    choice = {
        "message": {"content": "The code is"},
        "finish_reason": "error",
        "error": {"code": 502, "message": "lost"},
    }
    mock.replies(Raw({"choices": [choice]}))
    reply = ask(mock.spec())
    assert (reply.text, reply.error) == ("The code is", "An error inside HTTP 200: lost")


def test_half_a_character_does_not_lose_the_reply(mock):
    mock.replies(Say("cut \ud83d"))
    assert ask(mock.spec()).text == "cut ?"


def test_the_rate_limit_spaces_requests(mock, waits):
    ask(mock.spec(requests_per_minute=30), times=3)
    assert waits == [0, 2, 4]


@both
def test_the_usual_key_goes_to_no_other_address(mock, protocol, monkeypatch):
    monkeypatch.setenv(f"{protocol.upper()}_API_KEY", "usual-key-for-the-hosted-service")
    ask(mock.spec(protocol))
    assert "usual-key" not in str(dict(mock.requests[0].headers))


@both
def test_a_named_key_is_sent_and_removed_where_it_is_echoed(mock, protocol, monkeypatch):
    monkeypatch.setenv("MINE", "plain words 42")
    mock.replies("[removed] plain words 42")
    reply = ask(mock.spec(protocol, api_key_env="MINE", api_key_header="api-key", query={"api-version": "1"}))
    assert reply.text == f"[removed] {KEY_REMOVED}"
    (asked,) = mock.requests
    assert (asked.headers["authorization"], asked.headers["api-key"]) == (
        "Bearer plain words 42",
        "plain words 42",
    )
    assert asked.query == {"api-version": "1"}


def test_a_missing_key_is_named(mock, monkeypatch):
    monkeypatch.delenv("ABSENT_KEY", raising=False)
    with pytest.raises(PromptregError, match="ABSENT_KEY is not set"):
        ask(mock.spec(api_key_env="ABSENT_KEY"))
