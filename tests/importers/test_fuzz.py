"""Any damage to a file gives an import or a refusal, never a traceback. PROMPTREG_FUZZ_ROUNDS runs it longer."""

import copy
import os
import random

import pytest

from promptreg.errors import PromptregError
from promptreg.store.catalog import Catalog
from tests.importers.examples import EVERY_FORMAT, imported

ROUNDS = int(os.environ.get("PROMPTREG_FUZZ_ROUNDS", "10"))
ODD = [
    None,
    "",
    " ",
    "x",
    "\0",
    "[",
    "1e999",
    0,
    -1,
    2**70,
    0.5,
    float("nan"),
    True,
    [],
    [None],
    [[]],
    {},
    {"a": {}},
]


def places(value):
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(value, key), *places(value[key])]]


def with_odd_values(data, generator):
    data = copy.deepcopy(data)
    for _ in range(generator.randint(1, 2)):
        holder, key = generator.choice(places(data))
        if generator.random() < 0.25:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(generator.choice(ODD))
    return data


def with_damaged_bytes(content, generator):
    content = bytearray(content.encode() if isinstance(content, str) else content)
    at = generator.randrange(len(content))
    content[at : at + generator.choice([0, 1, 1, 20, len(content)])] = generator.randbytes(
        generator.randint(0, 2)
    )
    return bytes(content)


@pytest.mark.parametrize("name", EVERY_FORMAT)
def test_a_damaged_file_is_imported_or_refused(project, name):
    data, write = EVERY_FORMAT[name]
    for seed in range(ROUNDS):
        generator = random.Random(f"{name} {seed}")
        content = (
            write(with_odd_values(data, generator))
            if seed % 3
            else with_damaged_bytes(write(data), generator)
        )
        before = Catalog(project.workspace).listings
        try:
            runs = imported(project, name, content).runs
        except PromptregError as error:
            assert name in str(error) and Catalog(project.workspace).listings == before, seed
        else:
            assert runs and all(run.manifest.summary.trials.total for run in runs), seed
