"""The one folder that holds everything."""

import glob
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from pydantic_core import from_json

from promptreg.errors import DamagedRun, PromptregError
from promptreg.model.digests import short
from promptreg.model.run import FORMAT_VERSION, Manifest
from promptreg.store.database import Database, literal, parquet
from promptreg.store.ledger import Ledger

ENVIRONMENT_VARIABLE = "PROMPTREG_WORKSPACE"
_ABANDONED_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class RunTables:
    """SQL table expressions for one run's files."""

    folder: Path

    @property
    def trial_metadata(self) -> str:
        return f"parquet_metadata({literal(glob.escape(str(self.folder / 'trials.parquet')))})"

    @property
    def trials(self) -> str:
        """Each trial as it was recorded, with its text."""
        return parquet(self.folder / "trials.parquet")

    @property
    def outcomes(self) -> str:
        """Each trial's result, cost and latency."""
        return parquet(self.folder / "outcomes")

    @property
    def checks(self) -> str:
        """Each case's result and mean score on each of its checks."""
        return parquet(self.folder / "checks")

    @property
    def cases(self) -> str:
        return parquet(self.folder / "cases")


def seal(folder: Path) -> None:
    """Makes a finished run's files private, and waits until they are on the disk."""
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o700 if path.is_dir() else 0o600)
        if path.is_file():
            with path.open("r+b") as written:
                os.fsync(written.fileno())


class Workspace:
    """Made on the first write, so that looking leaves nothing behind."""

    def __init__(self, path: str | Path | None = None) -> None:
        self.path = Path(path or os.environ.get(ENVIRONMENT_VARIABLE) or ".promptreg").expanduser().resolve()
        self.ledger = Ledger(self.path / "ledger.sqlite", self.create)
        self._manifests: dict[tuple[str, int], Manifest] = {}

    @cached_property
    def db(self) -> Database:
        return Database(self.path / "tmp" / uuid4().hex)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = error.strerror or error
            raise PromptregError(f"The workspace {self.path} could not be written: {cause}.") from error

    def create(self) -> None:
        if (self.path / "tmp").is_dir():
            return
        with self._writing():
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            # A folder that holds the user's own files is theirs to ignore or not.
            if not any(self.path.iterdir()):
                self.path.chmod(0o700)
                (self.path / ".gitignore").write_text("*\n")
            (self.path / "ledger.sqlite").touch(mode=0o600)
            for folder in ("runs", "tmp"):
                (self.path / folder).mkdir(mode=0o700, exist_ok=True)

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A folder on the workspace's own disk, from which a finished run is renamed into place."""
        from promptreg.redaction import remember_environment_keys

        remember_environment_keys()  # so that the writer removes them
        self.create()
        with self._writing(), TemporaryDirectory(dir=self.path / "tmp") as folder:
            self._sweep()
            yield Path(folder)

    def _sweep(self) -> None:
        """Removes what killed processes left behind."""
        for left in (self.path / "tmp").iterdir():
            with suppress(OSError):
                if left.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    shutil.rmtree(left)

    def keep(self, staged: Path, revision: str) -> None:
        target = self.tables(revision).folder
        seal(staged)
        try:
            staged.rename(target)
        except OSError:
            # The same revision is the same run, whoever stored it first.
            if not target.is_dir():
                raise

    def tables(self, revision: str) -> RunTables:
        return RunTables(self.path / "runs" / revision)

    def manifest(self, revision: str) -> Manifest:
        # Plain strings, because a page may ask for a thousand. A purge is the one thing that rewrites the file.
        path = f"{self.path}/runs/{revision}/manifest.json"
        try:
            key = revision, os.stat(path).st_mtime_ns  # noqa: PTH116
            if key not in self._manifests:
                self._manifests[key] = read_manifest(Path(path))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise DamagedRun(
                f"Run {short(revision)} is damaged: {path} cannot be read. Remove that folder, and import the "
                "run's file or a backup again."
            ) from error
        return self._manifests[key]


def read_manifest(path: Path) -> Manifest:
    fields = from_json(path.read_bytes())
    if (version := fields["format_version"]) > FORMAT_VERSION:
        raise PromptregError(
            f"Run {short(path.parent.name)} has format version {version}, and this promptreg reads up to "
            f"{FORMAT_VERSION}. Upgrade promptreg."
        )
    return Manifest.model_validate(fields)
