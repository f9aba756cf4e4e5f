"""Fresh trials on both sides tell a regressed case from noise."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from promptreg.compare.comparison import Side
from promptreg.model.policy import Stage
from promptreg.model.triage import Rerun
from promptreg.runner.trials import Finished
from promptreg.stats import evalue


@dataclass
class Retrial:
    """One regressed case. It keeps what it has seen, so that a run that stops midway hides nothing."""

    case_id: str
    checks: list[str]  # those that regressed; with none, the trial's result counts
    regressed_cases: int
    trials: dict[Side, list[Finished]] = field(default_factory=lambda: {"baseline": [], "candidate": []})
    _e_value: float = 1

    async def run(self, make: Callable[[Side, int], Awaitable[Finished]]) -> None:
        """`make` gives a side's fresh trial for a round."""
        for round_ in range(1, evalue.MOST_ROUNDS + 1):
            for side in list(self.trials)[:: 1 if round_ % 2 else -1]:
                self.trials[side].append(await make(side, round_))
            before, after = (trials[-1].passes(self.checks) for trials in self.trials.values())
            if before is not None and after is not None:
                self._e_value *= evalue.round_factor(before, after)
            if evalue.standing(self._e_value, self.regressed_cases) != "open":
                return

    def record(self, rules: Stage) -> Rerun:
        rounds = min(map(len, self.trials.values()))
        before, after = (
            sum(trial.passes(self.checks) is True for trial in trials[:rounds])
            for trials in self.trials.values()
        )
        return Rerun(
            case=self.case_id,
            outcome=evalue.standing(self._e_value, self.regressed_cases),
            rounds=rounds,
            baseline_passes=before,
            candidate_passes=after,
            broken=sorted({name for trial in self.trials["candidate"] for name in trial.broken(rules)}),
        )
