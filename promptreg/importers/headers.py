"""The fields of a trial, and the column headers that usually mean each."""

from functools import lru_cache
from re import sub

from promptreg.importers.tables.table import header_key

_USUAL = {
    "case_id": "id case test_id sample_id example_id question_id 编号 編號 序号 序號 用例编号 用例id",
    "run": "run_name variant 运行",
    "trial": "repeat epoch attempt 轮次",
    "description": "描述",
    "input": "question prompt query 问题 問題 输入 輸入 提问",
    "expected": "expected_output expected_answer reference reference_answer ground_truth 参考答案 參考答案 標準答案 标准答案 "
    "期望输出 期望结果 预期输出 预期结果 預期結果",
    "context": "上下文",
    "variables": "vars",
    "documents": "",
    "tenant": "",
    "role": "",
    "fixtures": "",
    "set": "测试集",
    "type": "类型",
    "priority": "优先级",
    "tags": "tag 标签 標籤",
    "output": "answer response completion actual_output 回答 回复 回覆 输出 輸出 答案 prediction model_output "
    "model_answer model_response 模型回答 模型回复 模型输出 实际输出 实际结果 實際結果",
    "tool_calls": "",
    "messages": "transcript",
    "checks": "",
    "check": "检查项",
    "result": "pass passed pass_fail correct 结果 結果 是否通过 是否通過 通过 通過 测试结果 測試結果 是否正确",
    "score": "rating 评分 評分 得分 分数 分數",
    "hard": "",
    "reason": "evidence 原因",
    "error": "错误 錯誤",
    "finish_reason": "stop_reason",
    "model": "served_model model_runtime 模型",
    "latency_ms": "耗时毫秒",
    "cost": "成本 费用",
    "currency": "货币",
    "input_tokens": "prompt_tokens",
    "output_tokens": "completion_tokens",
    "system_prompt": "系统提示词",
    "asked_model": "",
    "settings": "",
    "tools": "",
    "date": "recorded_at timestamp 日期",
    "commit": "",
}
FIELDS = tuple(_USUAL)
# In a table with a column for each variant, each variant can have its own of these.
PER_RUN = (
    *("output", "messages", "tool_calls", "checks", "result", "score", "reason", "error", "finish_reason"),
    *(
        "model",
        "latency_ms",
        "cost",
        "input_tokens",
        "output_tokens",
        "system_prompt",
        "asked_model",
        "settings",
    ),
)
_FIELD_OF = {
    header_key(header): field for field, usual in _USUAL.items() for header in (field, *usual.split())
}
_SCALE = r"[(（]\s*\d+\s*(-|–|~|～|to|\.\.)\s*\d+\s*分?\s*[)）]\s*$"  # as in: score (1-5)
# Beside another column that can only be the model's output, such a one is the right answer.
_OUTPUT_OR_REFERENCE = ("answer", "答案")
# These are the output only where nothing plainer is: they can also be a classifier's label, or a result.
_OUTPUT_AT_A_PINCH = ("prediction", "实际结果", "實際結果")
_SIDES = (
    ("baseline", "old", "before", "基线", "基線", "旧版", "舊版", "修改前", "旧", "舊"),
    ("candidate", "new", "after", "候选", "候選", "新版", "修改后", "修改後", "新"),
)


@lru_cache(maxsize=4096)
def meaning(header: str) -> tuple[str, int | None] | None:
    """The field that a header names and, for one such as old_answer, the side: 0 baseline, 1 candidate."""
    key = header_key(sub(r" \(\d+\)$|" + _SCALE, "", header))
    if key in _FIELD_OF:
        return _FIELD_OF[key], None
    for side, words in enumerate(_SIDES):
        for word in words:
            for rest in {key.removeprefix(word), key.removesuffix(word)} - {key}:
                field = _FIELD_OF.get(rest.removeprefix("的")) if rest else "output"
                if field in PER_RUN:
                    return field, side
    return None


def sort_out_outputs(rivals: list[str]) -> tuple[list[str], str | None]:
    """Of headers that could each be the output: those that still could, and one that is the reference instead."""
    either = [header for header in rivals if header_key(header) in _OUTPUT_OR_REFERENCE]
    if len(either) == 1 and len(rivals) == 2 and not rivals[1].startswith(rivals[0]):
        return [header for header in rivals if header not in either], either[0]
    return [header for header in rivals if header_key(header) not in _OUTPUT_AT_A_PINCH] or rivals, None
