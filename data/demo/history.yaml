# The synthetic weeks before suite.yaml's own comparison. Each step is run against the last one that was kept.
- {name: v1-first-draft, days_ago: 44, prompt: v1, model: synthetic-large-2026-06, cases: [cases.jsonl]}
- name: v2-own-language
  days_ago: 37
  prompt: v2
  model: synthetic-large-2026-06
  cases: [cases.jsonl]
  verdict: [keep, Customers who write in Chinese are now answered in Chinese.]
- name: v3-one-sentence
  days_ago: 29
  prompt: v3
  model: synthetic-large-2026-06
  cases: [cases.jsonl]
  verdict: [reject, "Shorter and cheaper, but it no longer says when the money arrives."]
- name: v4-cite-policy
  days_ago: 22
  prompt: v4
  model: synthetic-large-2026-06
  cases: [cases.jsonl]
  verdict: [keep, Policy answers now cite their source.]
- name: v4-swift-model
  days_ago: 14
  prompt: v4
  model: synthetic-swift-2026-10
  cases: [cases.jsonl]
  verdict: [keep, "The same prompt on the smaller model, at a fraction of the cost."]
- {name: v5-store-credit, days_ago: 6, prompt: v5, model: synthetic-swift-2026-10, cases: [cases.jsonl, lost-parcels.jsonl]}
