"""Workers that import, label and record verdicts until they are killed. Each says what was acknowledged.

They are forked from one process that has only imported the code, so that a kill lands in real work.
"""

import os
import random
import signal
import sys
import time
from itertools import count
from pathlib import Path

import pandas  # noqa: F401  (Arrow imports it on first use)

from promptreg import Project
from promptreg.review.reviews import list_reviews
from tests.builders import add_run, trials
from tests.reviewing import Desk, prefers


def work(kind, name, log):
    project = Project()
    runs = project.pair("before", "after")
    desk = Desk(project, runs, review=list_reviews(project.workspace)[0]) if kind == "label" else None
    for step in count():
        if kind == "import":
            acknowledged = add_run(project, trials("ppf", output=f"{name} {step}"), f"{name}-{step}").id
        elif kind == "label":
            acknowledged = " ".join(action.token for action in desk.label(name, 1, prefers("new")))
        else:
            acknowledged = project.verdict(*runs, "revise", by=name, reason="Again").id
        os.write(log, f"{kind} {name} {acknowledged}\n".encode())


def main(path, kills):
    log = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    generator, workers = random.Random(8), {}
    for number in range(kills + 3):
        kind = ("import", "label", "verdict")[number % 3]
        if kind in workers:
            time.sleep(generator.uniform(0, 0.1))
            os.kill(workers[kind], signal.SIGKILL)
            assert os.WIFSIGNALED(os.waitpid(workers.pop(kind), 0)[1]), "a worker failed by itself"
        if number >= kills:
            continue
        if not (pid := os.fork()):
            try:
                work(kind, f"w{number}", log)
            finally:
                sys.excepthook(*sys.exc_info())
                os._exit(1)
        workers[kind] = pid
        # Each worker is killed only after it has got going.
        while f" w{number} " not in Path(path).read_text() and not os.waitid(
            os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT
        ):
            time.sleep(0.01)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
