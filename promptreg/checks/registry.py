"""The check types that a suite can name."""

from promptreg.checks import budgets, citations, judge, python, safety, similarity, structure, text, tools
from promptreg.checks.check import Check

CHECKS: dict[str, type[Check]] = {
    "exact": text.Exact,
    "contains": text.Contains,
    "contains_any": text.ContainsAny,
    "not_contains": text.NotContains,
    "regex": text.Regex,
    "length": text.Length,
    "json_schema": structure.JsonSchema,
    "json_value": structure.JsonValue,
    "tool_called": tools.ToolCalled,
    "tool_not_called": tools.ToolNotCalled,
    "tool_order": tools.ToolOrder,
    "tool_count": tools.ToolCount,
    "tool_arguments": tools.ToolArguments,
    "tool_rule": tools.ToolRule,
    "citations_present": citations.CitationsPresent,
    "citations_retrieved": citations.CitationsRetrieved,
    "citations_permitted": citations.CitationsPermitted,
    "quotations": citations.Quotations,
    "refuses": safety.Refuses,
    "answers": safety.Answers,
    "no_secrets": safety.NoSecrets,
    "no_personal_details": safety.NoPersonalDetails,
    "no_canary": safety.NoCanary,
    "cost": budgets.Cost,
    "tokens": budgets.Tokens,
    "retries": budgets.Retries,
    "latency": budgets.Latency,
    "allowed_models": budgets.AllowedModels,
    "python": python.PythonCheck,
    "judge": judge.JudgeCheck,
    "similarity": similarity.Similarity,
}
# The check that each of a case's expected behaviours implies.
IMPLIED = {"answer": "answers", "refuse": "refuses", "call_tool": "tool_called", "no_tool": "tool_not_called"}
