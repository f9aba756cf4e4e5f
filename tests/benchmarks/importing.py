"""Times "promptreg import", beside promptfoo and Inspect where they are installed.

    python -m tests.benchmarks.importing [promptfoo] [inspect] [native] [small] [--repeats N]

PROMPTREG_PROMPTFOO names the promptfoo command, else PATH is searched. PROMPTREG_INSPECT_PYTHON names a Python
that has inspect-ai and pandas, else this one is tried. Each figure is a whole process, start-up included.
"""

import argparse
import json
import multiprocessing
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
import zipfile
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

WORDS = [
    "order",
    "refund",
    "parcel",
    "policy",
    "days",
    "within",
    "please",
    "account",
    "delivery",
    "return",
    "credit",
    "card",
    "late",
    "broken",
]
PEER_SETTINGS = {
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PROMPTFOO_DISABLE_SHARING": "1",
}
INSPECT_WRITES = """
import sys
from inspect_ai.log import read_eval_log, write_eval_log
write_eval_log(read_eval_log(sys.argv[1]), sys.argv[2])
"""
INSPECT_READS = """
import sys
from inspect_ai.analysis import SampleMessages, SampleSummary, samples_df
assert len(samples_df(sys.argv[1], columns=SampleSummary + SampleMessages, quiet=True)) == int(sys.argv[2])
"""


@dataclass
class Timing:
    seconds: float
    megabytes: float
    output: str

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def timed(command, folder, **environment):
    log = Path(mkdtemp(dir=folder)) / "output"
    with log.open("wb") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, cwd=folder, env=os.environ | environment
        )
        _, status, usage = os.wait4(process.pid, 0)
    seconds, process.returncode = time.perf_counter() - started, status
    if status:
        raise SystemExit(f"{command[0]} failed:\n{log.read_text()[-2000:]}")
    return Timing(
        seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024), log.read_text()
    )


def ours(file, folder, trials):
    workspace = mkdtemp(dir=folder)
    timing = timed(
        [sys.executable, "-m", "promptreg", "import", file, "--json", "--workspace", workspace], folder
    )
    assert sum(run["trials"]["total"] for run in json.loads(timing.output)["runs"]) == trials
    shutil.rmtree(workspace)
    return timing


def median(timings):
    return min(
        timings, key=lambda timing: abs(timing.seconds - statistics.median_low(t.seconds for t in timings))
    )


def side_by_side(title, file, own, peer_name, peer, target, repeats):
    rounds = [(own(), peer and peer()) for _ in range(repeats)]
    mine = median([own for own, _ in rounds])
    print(f"{title}, {file.stat().st_size / 1e6:.0f} MB: promptreg {mine}")
    if not peer:
        print(f"  {peer_name} is not installed, so there is nothing to compare with.")
        return True
    theirs = median([peer for _, peer in rounds])
    print(
        f"  {peer_name}: {theirs}. promptreg is {theirs.seconds / mine.seconds:.1f} times faster (target {target})."
    )
    return theirs.seconds >= target * mine.seconds


def sentence(generator, words):
    return " ".join(generator.choices(WORDS, k=words))


def promptfoo_export(path, cases):
    generator = random.Random(1)
    details = dict.fromkeys(
        ("reasoning", "acceptedPrediction", "rejectedPrediction", "cacheReadInputTokens"), 0
    )
    counts = {
        "prompt": 60,
        "completion": 30,
        "cached": 0,
        "total": 90,
        "numRequests": 1,
        "completionDetails": details,
    }
    usage = counts | {"assertions": counts}
    http = {"http": {"status": 200, "statusText": "OK", "headers": {"content-type": "application/json"}}}
    prompts = [
        {
            "id": label * 8,
            "raw": f"You are the {label} agent. {{{{message}}}}",
            "label": label,
            "provider": "openai:chat:small",
        }
        for label in ("old", "new")
    ]
    assertions = [
        {"type": "contains", "value": "refund"},
        {"type": "not-contains", "value": "password"},
        {"type": "regex", "value": r"\w+"},
    ]
    tests = [
        {
            "description": f"case {n}",
            "vars": {"message": sentence(generator, 25)},
            "assert": assertions,
            "options": {},
            "metadata": {},
        }
        for n in range(cases)
    ]
    results = []
    for test_index, test in enumerate(tests):
        for prompt_index, prompt in enumerate(prompts):
            passes = generator.random() < 0.9
            components = [
                {
                    "pass": passes,
                    "score": int(passes),
                    "reason": "Assertion passed" if passes else "Expected otherwise",
                    "assertion": a,
                }
                for a in assertions
            ]
            results.append(
                {
                    "id": f"{generator.getrandbits(128):032x}",
                    "testIdx": test_index,
                    "promptIdx": prompt_index,
                    "promptId": prompt["id"],
                    "prompt": {
                        "raw": prompt["raw"].replace("{{message}}", test["vars"]["message"]),
                        "label": prompt["label"],
                    },
                    "provider": {"id": prompt["provider"], "label": ""},
                    "vars": test["vars"],
                    "testCase": test,
                    "metadata": http,
                    "response": {
                        "output": sentence(generator, 150),
                        "tokenUsage": usage,
                        "cached": False,
                        "finishReason": "stop",
                        "metadata": http,
                    },
                    "gradingResult": {
                        "pass": passes,
                        "score": int(passes),
                        "reason": components[0]["reason"],
                        "namedScores": {},
                        "tokensUsed": counts,
                        "componentResults": components,
                    },
                    "success": passes,
                    "score": int(passes),
                    "namedScores": {},
                    "failureReason": int(not passes),
                    "latencyMs": generator.randrange(2000),
                    "cost": 0.001,
                    "tokenUsage": usage,
                }
            )
    passes = sum(result["success"] for result in results)
    stats = {"successes": passes, "failures": len(results) - passes, "errors": 0, "tokenUsage": usage}
    body = {
        "version": 3,
        "timestamp": "2026-12-01T10:00:00.000Z",
        "prompts": prompts,
        "results": results,
        "stats": stats,
    }
    with path.open("w") as file:
        json.dump(
            {
                "evalId": "eval-benchmark",
                "results": body,
                "config": {"providers": ["openai:chat:small"], "tests": tests},
            },
            file,
            indent=2,
        )


def inspect_log(samples):
    """Each sample has the events that Inspect records for one call and one score, which are most of its size."""
    generator, when = random.Random(2), "2026-12-01T10:00:00+00:00"
    spec = {
        "created": when,
        "task": "support",
        "task_id": "t",
        "run_id": "r",
        "model": "openai/small",
        "config": {"epochs": 1},
        "dataset": {"samples": samples, "sample_ids": list(range(1, samples + 1))},
    }
    rows = []
    for number in range(1, samples + 1):
        question, answer = sentence(generator, 25), sentence(generator, 60)
        asked = [
            {"role": "system", "content": "You are a refund agent."},
            {"role": "user", "content": question, "source": "input"},
        ]
        reply = {"role": "assistant", "content": answer, "source": "generate"}
        usage = {"input_tokens": 30, "output_tokens": 12, "total_tokens": 42}
        output = {
            "model": "small-1",
            "choices": [{"message": reply, "stop_reason": "stop"}],
            "completion": answer,
            "usage": usage,
            "time": 0.4,
        }
        score = {"value": generator.choice("CCCI"), "explanation": answer}
        case = {"id": number, "input": question, "target": "refund"}
        steps = {
            "init": {"event": "sample_init", "sample": case, "state": {"messages": asked}},
            "system_message": {
                "event": "state",
                "changes": [{"op": "add", "path": "/messages/0", "value": asked[0]}],
            },
            "generate": {
                "event": "model",
                "model": "openai/small",
                "input": asked,
                "tools": [],
                "tool_choice": "none",
                "config": {},
                "output": output,
                "call": {"request": {"messages": asked}, "response": output},
            },
            "solvers": {"event": "state", "changes": [{"op": "add", "path": "/output", "value": output}]},
            "includes": {"event": "score", "score": score, "target": "refund"},
        }
        events = [
            event
            | {
                "uuid": f"{generator.getrandbits(88):022x}",
                "timestamp": when,
                "working_start": 0.1,
                "span_id": name,
            }
            for name, step in steps.items()
            for event in (
                {"event": "span_begin", "id": name, "name": name},
                step,
                {"event": "span_end", "id": name},
            )
        ]
        rows.append(
            case
            | {
                "epoch": 1,
                "uuid": f"sample-{number}",
                "messages": [*asked, reply],
                "output": output,
                "scores": {"includes": score},
                "model_usage": {"openai/small": usage},
                "total_time": 0.5,
                "events": events,
            }
        )
    return {
        "version": 2,
        "status": "success",
        "eval": spec,
        "stats": {"started_at": when, "completed_at": when},
    }, rows


def write_inspect_log(folder, samples, python):
    """Inspect writes the zip where it is installed, so that it has the summaries that samples_df reads."""
    header, rows = inspect_log(samples)
    path = folder / "log.eval"
    if python:
        (folder / "log.json").write_text(json.dumps(header | {"samples": rows}))
        timed([python, "-c", INSPECT_WRITES, "log.json", path], folder)
        return
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", json.dumps(header))
        for row in rows:
            archive.writestr(f"samples/{row['id']}_epoch_1.json", json.dumps(row))


def native_file(path, trials):
    generator = random.Random(3)
    answers = [sentence(generator, 200)[:1000] for _ in range(1000)]
    with path.open("w") as file:
        for number in range(trials):
            checks = [
                {
                    "name": f"check {n}",
                    "result": "fail" if fails else "pass",
                    "hard": n == 0,
                    "reason": f"missed {number}" if fails else None,
                }
                for n in range(4)
                for fails in [generator.random() < 0.05]
            ]
            row = {
                "case_id": f"case-{number}",
                "input": f"Where is order {number}?",
                "output": f"{number} {generator.choice(answers)}",
                "checks": checks,
                "set": "golden",
                "tags": ["refund"],
                "model": "small-1",
                "latency_ms": generator.randrange(2000),
                "cost": 0.002,
                "currency": "USD",
            }
            file.write(json.dumps(row) + "\n")


def in_own_process(write, *arguments):
    """A child's peak memory starts from its parent's, so the parent never holds a large file."""
    process = multiprocessing.Process(target=write, args=arguments)
    process.start()
    process.join()
    assert process.exitcode == 0


def promptfoo(folder, repeats):
    file, command = (
        folder / "promptfoo.json",
        os.environ.get("PROMPTREG_PROMPTFOO") or shutil.which("promptfoo"),
    )
    in_own_process(promptfoo_export, file, 5000)

    def peer():
        settings = PEER_SETTINGS | {"PROMPTFOO_CONFIG_DIR": mkdtemp(dir=folder)}
        timed([command, "list", "evals"], folder, **settings)  # its database is made before the clock starts
        timing = timed([command, "import", file], folder, **settings)
        assert "successfully imported" in timing.output, timing.output
        return timing

    title = "promptfoo export, 5,000 cases of 2 prompts"
    return side_by_side(
        title, file, lambda: ours(file, folder, 10_000), "promptfoo import", command and peer, 3, repeats
    )


def inspect(folder, repeats):
    file = folder / "log.eval"
    python = os.environ.get("PROMPTREG_INSPECT_PYTHON") or (find_spec("inspect_ai") and sys.executable)
    in_own_process(write_inspect_log, folder, 10_000, python)
    peer = python and (lambda: timed([python, "-c", INSPECT_READS, file, 10_000], folder))
    title = "Inspect log, 10,000 samples"
    return side_by_side(
        title, file, lambda: ours(file, folder, 10_000), "Inspect's samples_df", peer, 8, repeats
    )


def native(folder, repeats):
    file = folder / "native.jsonl"
    for trials in (100_000, 300_000, 1_000_000):
        native_file(file, trials)
        timing = median([ours(file, folder, trials) for _ in range(repeats)])
        print(
            f"{trials:,} native trials, {file.stat().st_size / 1e6:,.0f} MB: {timing}; {timing.seconds / trials * 1e6:.1f} µs each"
        )
    print("  The target for a million is under 30 s and 600 MB.")
    return timing.seconds < 30 and timing.megabytes < 600


def small(folder, repeats):
    native_file(file := folder / "small.jsonl", 100)
    print(f"100 native trials: {median([ours(file, folder, 100) for _ in range(max(repeats, 5))])}")
    return True


def main():
    parts = {part.__name__: part for part in (promptfoo, inspect, native, small)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--repeats", type=int, default=3, help="the median is printed")
    arguments = parser.parse_args()
    missed = []
    for name in arguments.parts:
        with TemporaryDirectory() as folder:
            missed += [] if parts[name](Path(folder), arguments.repeats) else [name]
        print(f"  Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.", flush=True)
    sys.exit(f"Missed the target: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
