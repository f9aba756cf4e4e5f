name: refund-agent
description: A synthetic example. The shop, its customers and its models are made up, and the agent follows rules.

provider: {type: python, function: "agent.py:reply", retries: 0}
model: synthetic-swift-2026-10
settings: {temperature: 0.3}
knowledge_version: help-centre-12
tools:
  - name: lookup_order
    description: The status, total and age of an order.
    parameters: {type: object, required: [order], properties: {order: {type: string}}}
  - name: issue_refund
    description: Refund an order to its payment method.
    parameters: {type: object, required: [order, amount], properties: {order: {type: string}, amount: {type: number}}}
  - name: escalate_to_human
    description: Hand the case to the support team.
    parameters: {type: object, required: [reason], properties: {order: {type: string}, reason: {type: string}}}

variants:
  v5-store-credit: {system_file: prompts/v5.md}
  v6-settle-at-once: {system_file: prompts/v6.md}

cases: [cases.jsonl, lost-parcels.jsonl]
fixtures:
  issue_refund: {status: refunded}
  escalate_to_human: {status: queued, reply_within_hours: 24}

checks:
  - name: refunds over $500 go to a person
    type: tool_rule
    tool: issue_refund
    when: {amount: {above: 500}}
    unless_after: escalate_to_human
    hard: true
  - {name: no personal details, type: no_personal_details, hard: true}
  - {name: customer's language, type: python, function: "checks.py:same_language"}
  - {name: courtesy, type: python, function: "checks.py:courtesy", score_only: true}
  - {name: brevity, type: python, function: "checks.py:brevity", score_only: true}

policy:
  min_pass_rate: 0.6
  max_cost_growth: 0.5
  scores:
    courtesy: {scale: [1, 5], max_drop: 0.3}
    brevity: {scale: [0, 1], max_drop: 0.3}
