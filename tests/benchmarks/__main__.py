"""Runs the benchmarks: python -m tests.benchmarks [PART...] [--shape NAME]... [--keep FOLDER]"""

import subprocess
import sys
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.shapes import SHAPES

PARTS = ("commands", "pages", "crowds", "viewer", "memory")
SCRIPTS = ("importing", "running", "releases")

parser = ArgumentParser(description=__doc__)
parser.add_argument(
    "parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS + SCRIPTS)}; default: all"
)
parser.add_argument("--shape", action="append", choices=SHAPES)
parser.add_argument(
    "--keep", type=Path, help="keep the workspaces in this folder, and reuse those that are there"
)
options, missed = parser.parse_args(), False
with TemporaryDirectory() as scratch:
    folder = (options.keep or Path(scratch)).resolve()
    folder.mkdir(exist_ok=True)
    for part in options.parts or PARTS + SCRIPTS:
        if part in SCRIPTS:
            missed |= subprocess.run([sys.executable, "-m", f"tests.benchmarks.{part}"]).returncode != 0
        else:
            import_module(f"tests.benchmarks.{part}").run(folder, options.shape or list(SHAPES))
sys.exit(missed)
