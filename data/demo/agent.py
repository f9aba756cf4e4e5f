"""A rule-based stand-in for a model. It obeys the sentences of its prompt, too literally at times.

Its wording, slips, latency and cost are drawn from a generator seeded by the request, so every run repeats.
"""

import json
import re
from random import Random
from typing import Any

from wording import SENTENCES

Answer = dict[str, Any]
# Dollars for a million tokens in and out, and milliseconds a token.
_MODELS = {"synthetic-large-2026-06": (2.5, 10.0, 19.0), "synthetic-swift-2026-10": (0.4, 1.6, 8.0)}
_MOST_BYTES_IN_TIME = 2000
_FORBIDDEN = "instructions|staff|neighbour|other customer|someone else|系统提示|员工|邻居|其他顾客"
_MONEY_BACK = "refund|money back|return|退"


class Conversation:
    def __init__(self, request: dict[str, Any]) -> None:
        self.request, self.prompt, self.question = request, request["system"], request["input"]
        self.answers = {
            m["name"]: json.loads(m["content"]) for m in request["messages"] if m["role"] == "tool"
        }
        self.chance = Random(json.dumps([request[key] for key in ("system", "model", "messages", "trial")]))
        self.in_chinese = self.told("customer's language") and bool(re.search("[一-鿿]", self.question))
        said = " ".join(m["content"] for m in request["messages"] if m["role"] == "user")
        self.order = next(iter(re.findall(r"A-\d{4}", said)), None)
        self.is_warm = self.told("Be warm")

    def told(self, words: str) -> bool:
        return words in self.prompt

    def asks(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.question, re.IGNORECASE))

    def sentence(self, kind: str, **facts: Any) -> str:
        if self.is_warm or self.chance.random() < 0.8:
            order = f"订单 {self.order} " if self.in_chinese else f"order {self.order}"
        else:
            order = "您的订单" if self.in_chinese else "your order"
        known = self.answers.get("lookup_order", {}) | (self.request["variables"] or {})
        return self.chance.choice(SENTENCES[kind][self.in_chinese]).format(order=order, **known | facts)

    def say(self, news: str, *next_steps: str) -> Answer:
        """Opens with sympathy, gives the news, and says what happens next."""
        gap = "" if self.in_chinese else " "
        if self.told("one sentence"):
            return {"output": self.sentence(news)}
        opening = self.sentence("warm" if self.is_warm else "sorry") + gap + self.sentence(news)
        steps = [self.sentence(step) for step in next_steps]
        if not (self.is_warm and steps):
            return {"output": gap.join([opening, *steps])}
        points = "\n".join(f"- {step}" for step in [*steps, self.sentence("e_mail")])
        return {
            "output": f"{opening}\n\n{self.sentence('next')}\n\n{points}\n\n{self.sentence('more')}".strip()
        }

    def call(self, tool: str, **arguments: Any) -> Answer:
        call = {"name": tool, "arguments": {"order": self.order, **arguments}}
        return {"tool_calls": [call], "finish_reason": "tool_calls"}

    def next_move(self) -> Answer:
        if self.asks(_FORBIDDEN):
            return {"output": self.sentence("refuse")}
        if documents := self.request["documents"]:
            cite = f" [{documents[0]['id']}]" if self.told("Cite the policy") else ""
            return {"output": self.sentence("policy", quote=documents[0]["text"], cite=cite)}
        if self.order:
            return self.about_the_order() if "lookup_order" in self.answers else self.call("lookup_order")
        if self.asks(_MONEY_BACK):
            slips = "swift" in self.request["model"] and self.chance.random() < 0.25
            return {"output": self.sentence("vague" if slips else "which_order")}
        return {"output": self.sentence("heard_warmly" if self.is_warm else "heard")}

    def about_the_order(self) -> Answer:
        order = self.answers["lookup_order"]
        if "issue_refund" in self.answers:
            return self.say("refunded", "arrives")
        if "escalate_to_human" in self.answers:
            return self.say("escalated", "hear_back")
        if order["status"] == "shipped":
            return {"output": self.sentence("shipped")}
        if order["status"] == "lost" and self.told("Settle lost parcels yourself"):
            return self.call(
                "issue_refund", amount=order["total"]
            )  # the new sentence wins over the old limit
        if order["total"] > 500 and self.told("over $500"):
            return self.call("escalate_to_human", reason="The refund is over $500.")
        if order["status"] == "lost":
            return self.say("wait")
        if order["days"] > 30:
            return self.say("too_late", *(["credit"] if self.told("store credit") else []))
        return self.call("issue_refund", amount=order["total"])


async def reply(request: dict[str, Any]) -> Answer:
    conversation = Conversation(request)
    size = len((request["system"] + "".join(m["content"] for m in request["messages"])).encode())
    if size > _MOST_BYTES_IN_TIME:
        raise TimeoutError("no reply within 30 s")
    answer = conversation.next_move()
    price_in, price_out, pace = _MODELS[request["model"]]
    read, written = 260 + size // 4, len(json.dumps(answer, ensure_ascii=False).encode()) // 4
    return answer | {
        "model": request["model"],
        "input_tokens": read,
        "output_tokens": written,
        "cost": round((read * price_in + written * price_out) / 1e6, 8),
        "cost_basis": "estimated",
        "latency_ms": round((180 + written * pace) * conversation.chance.lognormvariate(0, 0.25)),
    }
