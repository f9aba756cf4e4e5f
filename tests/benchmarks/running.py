"""Times 10,000 requests with four checks at concurrency 32 against an instant mock, stored and gated.

    python -m tests.benchmarks.running [--requests N] [--times N]

The peers do the same work where PROMPTREG_PYDANTIC_EVALS_PYTHON names a Python that has pydantic-evals,
openai[aiohttp] and jsonschema, and where PROMPTREG_PROMPTFOO names promptfoo's command. Each time is that of a whole process.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.mock_provider import MockProvider

REPLY = json.dumps(
    {"reply": "Your refund for order A-1234 is on its way, and should arrive within five days."}
)
PROMPTS = {"baseline": "You are a refund agent.", "candidate": "You are a refund agent. Reply in JSON."}
SCHEMA = {"type": "object", "required": ["reply"]}
PATTERN = r"A-\d{4}"
TARGETS = {"pydantic-evals": 2, "promptfoo": 6}
QUIET = {
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PROMPTFOO_DISABLE_SHARING": "1",
    "PROMPTFOO_DISABLE_REMOTE_GENERATION": "1",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
}

PYDANTIC_EVALS = """
import asyncio, json, re
from dataclasses import dataclass
import jsonschema, openai
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains, Evaluator
from pydantic_evals.reporting import EvaluationReportAdapter

work = json.load(open("work.json"))
validator, pattern = jsonschema.Draft202012Validator(work["schema"]), re.compile(work["pattern"])

@dataclass
class NoPassword(Evaluator):
    async def evaluate(self, ctx): return "password" not in ctx.output.lower()

@dataclass
class Pattern(Evaluator):
    async def evaluate(self, ctx): return bool(pattern.search(ctx.output))

@dataclass
class Schema(Evaluator):
    async def evaluate(self, ctx): return validator.is_valid(json.loads(ctx.output))

async def main():
    cases = [Case(name=str(n), inputs=text) for n, text in enumerate(work["questions"])]
    dataset = Dataset(name="bench", cases=cases, evaluators=[Contains("refund"), NoPassword(), Pattern(), Schema()])
    async with openai.AsyncOpenAI(base_url=work["url"], api_key="none", http_client=openai.DefaultAioHttpClient()) as client:
        for name, prompt in work["prompts"].items():
            async def task(question):
                messages = [{"role": "system", "content": prompt}, {"role": "user", "content": question}]
                return (await client.chat.completions.create(model="mock-1", messages=messages)).choices[0].message.content
            report = await dataset.evaluate(task, max_concurrency=32, progress=False)
            assert report.averages().assertions == 1 and not report.failures
            open(f"{name}.json", "wb").write(EvaluationReportAdapter.dump_json(report))

asyncio.run(main())
"""

SDK_ALONE = """
import asyncio, json, httpx2, openai

work = json.load(open("work.json"))
waiting = ((prompt, question) for question in work["questions"] for prompt in work["prompts"].values())

async def main():
    async with openai.AsyncOpenAI(base_url=work["url"], api_key="none", http_client=openai.DefaultAioHttpClient()) as client:
        async def worker():
            for prompt, question in waiting:
                messages = [{"role": "system", "content": prompt}, {"role": "user", "content": question}]
                await client.post("/chat/completions", body={"model": "mock-1", "messages": messages}, cast_to=httpx2.Response)
        await asyncio.gather(*(worker() for _ in range(32)))

asyncio.run(main())
"""


def write_work(folder, url, questions):
    def write(name, data):
        (folder / name).write_text(json.dumps(data))

    write(
        "work.json",
        {"url": url, "questions": questions, "prompts": PROMPTS, "schema": SCHEMA, "pattern": PATTERN},
    )
    lines = (json.dumps({"case_id": f"c{n}", "input": text}) + "\n" for n, text in enumerate(questions))
    (folder / "cases.jsonl").write_text("".join(lines))
    write(
        "suite.yaml",
        {
            "name": "bench",
            "provider": {"type": "openai", "base_url": url},
            "model": "mock-1",
            "concurrency": 32,
            "variants": {name: {"system": prompt} for name, prompt in PROMPTS.items()},
            "cases": "cases.jsonl",
            "checks": [
                {"type": "contains", "value": "refund"},
                {"type": "not_contains", "value": "password", "hard": True},
                {"type": "regex", "value": PATTERN},
                {"type": "json_schema", "schema": SCHEMA},
            ],
        },
    )
    for name, prompt in PROMPTS.items():
        write(
            f"prompt-{name}.json",
            [{"role": "system", "content": prompt}, {"role": "user", "content": "{{q}}"}],
        )
    assertions = [
        ("icontains", "refund"),
        ("not-icontains", "password"),
        ("regex", PATTERN),
        ("is-json", SCHEMA),
    ]
    write(
        "promptfooconfig.json",
        {
            "providers": [{"id": "openai:chat:mock-1", "config": {"apiBaseUrl": url, "apiKey": "none"}}],
            "prompts": [f"file://prompt-{name}.json" for name in PROMPTS],
            "defaultTest": {"assert": [{"type": kind, "value": value} for kind, value in assertions]},
            "tests": [{"vars": {"q": text}} for text in questions],
        },
    )


def commands():
    python, promptfoo = (
        os.environ.get("PROMPTREG_PYDANTIC_EVALS_PYTHON"),
        os.environ.get("PROMPTREG_PROMPTFOO") or shutil.which("promptfoo"),
    )
    quietly = ["--no-cache", "--no-table", "--no-progress-bar", "--no-share"]
    return {
        "promptreg": [sys.executable, "-m", "promptreg", "run", "suite.yaml", "--json"],
        "the SDK alone": [sys.executable, "-c", SDK_ALONE],
        "pydantic-evals": python and [python, "-c", PYDANTIC_EVALS],
        "promptfoo": promptfoo and [promptfoo, "eval", "-c", "promptfooconfig.json", "-j", "32", *quietly],
    }


def timed(command, mock, requests):
    """Seconds on the clock and of CPU, from an empty folder."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_work(
            folder, f"{mock.url}/v1", [f"Refund order A-{n:04}, please." for n in range(requests // 2)]
        )
        homes = {
            "PROMPTREG_WORKSPACE": str(folder / "workspace"),
            "PROMPTFOO_CONFIG_DIR": str(folder / "promptfoo"),
        }
        mock.count, used, started = 0, cpu_seconds(), time.perf_counter()
        done = subprocess.run(
            command, cwd=folder, env=os.environ | QUIET | homes, capture_output=True, text=True
        )
        seconds = time.perf_counter() - started
    if done.returncode or mock.count != requests:
        sys.exit(
            f"{command[0]} made {mock.count} requests and exited with {done.returncode}:\n{done.stdout}{done.stderr}"
        )
    return seconds, cpu_seconds() - used


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=10_000)
    parser.add_argument("--times", type=int, default=3)
    options = parser.parse_args()
    tools = commands()
    times = {name: [] for name, command in tools.items() if command}
    with MockProvider(lambda asked: REPLY, remember=False) as mock:
        for _ in range(options.times):  # in turns, so that other load falls on all alike
            for name, taken in times.items():
                taken.append(timed(tools[name], mock, options.requests))
    print(
        f"{options.requests:,} requests, median of {options.times}; {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}"
    )
    own, missed = median(seconds for seconds, _ in times["promptreg"]), False
    for name in tools:
        if name not in times:
            print(f"{name:<16}not installed, so not timed")
            continue
        seconds, cpu = (median(column) for column in zip(*times[name], strict=True))
        against = (
            f"  {seconds / own:.1f} times promptreg's (target {TARGETS[name]})" if name in TARGETS else ""
        )
        missed |= seconds / own < TARGETS.get(name, 0)
        print(f"{name:<16}{seconds:6.1f} s, {cpu:5.1f} s of CPU{against}")
    sys.exit(missed)


if __name__ == "__main__":
    main()
