"""How often the gate stops simulated releases of 100 cases: python -m tests.benchmarks.releases [RELEASES]"""

import sys
from tempfile import TemporaryDirectory

from promptreg.store.workspace import Workspace
from tests.runner.simulation import CASES, SCENARIOS, Releases


def main(count):
    missed = False
    with TemporaryDirectory() as folder:
        releases = Releases(Workspace(folder))
        print(f"{count:,} releases each. Percentages: measured (design).")
        for name, scenario in SCENARIOS.items():
            releases.extra_calls = 0
            measured = list(zip(releases.stopped(name, count), scenario.stopped, strict=True))
            missed |= any(abs(found - stated) > 3 for found, stated in measured)
            blocked, stopped = (f"{found:5.1f} ({stated})" for found, stated in measured)
            extra = releases.extra_calls / (2 * CASES * count)
            print(
                f"{name:<20}blocked {blocked:<13}or needs-review {stopped:<13}re-runs add {extra:.0%}",
                flush=True,
            )
    sys.exit(missed)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 4000)
