"""Simulated releases of 100 cases, through the product's own confirmation and gate.

85% of cases pass with a chance from Beta(199, 1), and the rest from Uniform(0.3, 0.9). Cases are
exchangeable, so releases with the same numbers of fixed and regressed cases share one stored pair of runs.
"""

import asyncio
from dataclasses import replace
from random import Random
from typing import NamedTuple

from promptreg.gate.evidence import Evidence
from promptreg.gate.gate import evaluate, findings_on, status_of
from promptreg.model.run import Variant
from promptreg.model.triage import Confirmation
from promptreg.runner.storing import NewRun, store_runs
from promptreg.runner.trials import Finished
from promptreg.running import retrials_for

CASES = 100
_FAILING_BEFORE = 25  # in the stored baseline: more than any release fixes


class Scenario(NamedTuple):
    drop: float
    broken: int
    stopped: tuple[int, int]  # the design's percentages: blocked, and blocked or needs-review


SCENARIOS = {
    "no change": Scenario(0, 0, (2, 3)),
    "a 5-point drop": Scenario(0.05, 0, (29, 45)),
    "a 10-point drop": Scenario(0.10, 0, (73, 88)),
    "three broken cases": Scenario(0, 3, (100, 100)),
}


def _trial(number, passed):
    return {
        "case_id": f"c{number:03}",
        "output": "a",
        "checks": [{"name": "c", "result": "pass" if passed else "fail"}],
    }


class Releases:
    def __init__(self, workspace):
        self._workspace, self._gates, self._statuses = workspace, {}, {}
        self._baseline = self._stored(0, 0)
        self.extra_calls = 0

    def _stored(self, fixed, regressed):
        trials = [_trial(n, n < fixed or _FAILING_BEFORE <= n < CASES - regressed) for n in range(CASES)]
        name = f"{fixed}-{regressed}"
        return store_runs(self._workspace, [NewRun(name, name, Variant(prompt=name), trials)])[0]

    def _gate(self, fixed, regressed):
        if (fixed, regressed) not in self._gates:
            assert fixed <= _FAILING_BEFORE
            gate = evaluate(self._workspace, self._baseline, self._stored(fixed, regressed))
            self._gates[fixed, regressed] = gate, retrials_for(gate)
        return self._gates[fixed, regressed]

    async def _status(self, scenario, chance):
        before = [
            chance.betavariate(199, 1) if chance.random() < 0.85 else chance.uniform(0.3, 0.9)
            for _ in range(CASES)
        ]
        scale = 1 - scenario.drop / (sum(before) / CASES)
        after = [0] * scenario.broken + [p * scale for p in before[scenario.broken :]]
        pairs = [(chance.random() < p, chance.random() < q) for p, q in zip(before, after, strict=True)]
        regressed = [n for n, pair in enumerate(pairs) if pair == (True, False)]
        counts = pairs.count((False, True)), len(regressed)
        gate, blanks = self._gate(*counts)
        reruns = []
        for blank, n in zip(blanks, regressed, strict=True):

            async def make(side, round_, n=n):
                self.extra_calls += 1
                return Finished(_trial(n, chance.random() < (before if side == "baseline" else after)[n]))

            retrial = replace(blank, trials={"baseline": [], "candidate": []})
            await retrial.run(make)
            reruns.append(retrial.record(gate.evidence.rules))
        key = counts, frozenset(rerun.outcome for rerun in reruns)
        if key not in self._statuses:
            evidence = Evidence(gate.comparison, gate.evidence.rules)
            evidence.confirmations = {"simulated": Confirmation(reruns=reruns, runs=[])}
            self._statuses[key] = status_of(findings_on(evidence))
        return self._statuses[key]

    def stopped(self, name, releases):
        """The percentages blocked, and blocked or sent to review."""
        chance = Random(name)

        async def simulate():
            return [await self._status(SCENARIOS[name], chance) for _ in range(releases)]

        statuses = asyncio.run(simulate())
        blocked = statuses.count("blocked")
        return 100 * blocked / releases, 100 * (blocked + statuses.count("needs-review")) / releases
