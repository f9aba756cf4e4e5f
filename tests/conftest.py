import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from promptreg import Project
from promptreg.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty workspace, which commands use too. The test runs in the folder above it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PROMPTREG_WORKSPACE", str(tmp_path / "workspace"))
    return Project()


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(project, capfd):
    """Runs the promptreg command in this process."""

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as exit_:
            main([str(argument) for argument in arguments])
        return Finished(exit_.value.code or 0, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def samples():
    """Real files from other tools, which are not part of this repository."""
    if not (folder := os.environ.get("PROMPTREG_SAMPLES")):
        pytest.skip("PROMPTREG_SAMPLES names no folder of real files")
    return Path(folder).resolve()
