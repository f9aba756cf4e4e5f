"""Seeded runs of many shapes. All of their text is synthetic."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

_ENGLISH = "refund order parcel policy days card bank late broken sorry thanks account return label"
_CHINESE = "退款订单包裹政策工作日银行卡抱歉感谢账户退货快递已经批准请您耐心等待"


@dataclass(frozen=True)
class Shape:
    cases: int
    characters: int = 1000
    checks: int = 4
    repeats: int = 1
    turns: int = 0
    chinese: bool = False


SHAPES = {
    "100": Shape(100),
    "10,000": Shape(10_000),
    "100,000": Shape(100_000),
    "1,000,000": Shape(1_000_000),
    "transcripts": Shape(1000, characters=400, turns=60),
    "Chinese": Shape(10_000, chinese=True),
    "20 checks": Shape(10_000, checks=20),
    "10 repeats": Shape(10_000, repeats=10),
    "1.5 MB outputs": Shape(100, characters=1_500_000),
}


def write_run(path: Path, shape: Shape, side: int) -> Path:
    generator = random.Random(side)
    pieces = generator.choices(_CHINESE if shape.chinese else _ENGLISH.split(), k=200_000 + shape.characters)
    corpus = ("" if shape.chinese else " ").join(pieces)

    def text(length: int) -> str:
        start = generator.randrange(len(corpus) - length)
        return corpus[start : start + length]

    with path.open("w", encoding="utf-8") as file:
        for case in range(shape.cases):
            for trial in range(shape.repeats):
                checks = [
                    {
                        "name": f"check {n}",
                        "result": "fail" if generator.random() < 0.02 + side / 200 else "pass",
                        "hard": False,
                    }
                    for n in range(shape.checks)
                ]
                checks[0]["score"] = round(generator.random(), 3)
                row = {
                    "case_id": f"case-{case:07}",
                    "trial": trial,
                    "input": f"Question {case} about ticket T{case % 997}X",
                    "output": text(shape.characters),
                    "checks": checks,
                    "set": ("smoke", "golden", "adversarial")[case % 3],
                    "tags": [f"topic-{case % 12}"],
                    "latency_ms": generator.randrange(200, 2000),
                    "cost": 0.001,
                }
                if shape.turns:
                    row["messages"] = [
                        {"role": ("user", "assistant")[n % 2], "content": text(shape.characters)}
                        for n in range(shape.turns)
                    ]
                file.write(json.dumps(row, ensure_ascii=False) + "\n")
    return path
