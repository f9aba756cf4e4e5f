"""What a run needs from git: today's commit, and a suite's files as they are at a ref."""

import io
import subprocess
import tarfile
from pathlib import Path

from promptreg.errors import PromptregError
from promptreg.importers.source import Source


def _git(folder: Path, *arguments: str) -> bytes | None:
    """None where git is absent or refuses."""
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", "--literal-pathspecs", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    except OSError:
        return None
    return None if done.returncode else done.stdout


def _commit(folder: Path, ref: str) -> str | None:
    found = _git(folder, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    return found.decode().strip() if found else None


def checkout_state(folder: Path) -> tuple[str | None, bool | None]:
    """The commit, and whether tracked files differ from it."""
    if (commit := _commit(folder, "HEAD")) is None:
        return None, None
    return commit, bool(_git(folder, "status", "--porcelain", "--untracked-files=no"))


class Ref:
    def __init__(self, name: str, folder: Path) -> None:
        if not (top := _git(folder, "rev-parse", "--show-toplevel")):
            raise PromptregError(f"--baseline-ref needs git, and {folder.resolve()} to be in a repository.")
        self.name, self._top = name, Path(top.decode().rstrip("\r\n")).resolve()
        # A checkout in CI has origin/main, and no main.
        commit = _commit(folder, name) or _commit(folder, f"origin/{name}")
        if commit is None:
            raise PromptregError(
                f'git has no commit "{name}". In a shallow clone, fetch it first: git fetch --depth=1 origin '
                f"{name}:refs/remotes/origin/{name}"
            )
        self.commit = commit

    def _inside(self, path: Path) -> str:
        if not path.resolve().is_relative_to(self._top):
            raise PromptregError(f"{path} is outside the repository, so it cannot be read at {self.name}.")
        return path.resolve().relative_to(self._top).as_posix()

    def find(self, path: Path) -> Source | None:
        inside = self._inside(path)
        content = _git(self._top, "cat-file", "blob", f"{self.commit}:{inside}")
        return None if content is None else Source(f"{self.name}:{inside}", content=content)

    def open(self, path: Path) -> Source:
        if (source := self.find(path)) is None:
            raise PromptregError(
                f"{self._inside(path)} does not exist at {self.name}, so there is no baseline there."
            )
        return source

    def export(self, folder: Path, into: Path) -> None:
        """Writes the folder as it is at the ref, where `exported` says."""
        archive = _git(self._top, "archive", "--format=tar", self.commit, "--", self._inside(folder))
        try:
            with tarfile.open(fileobj=io.BytesIO(archive or b"")) as files:
                files.extractall(into, filter="data")
        except tarfile.TarError as error:
            raise PromptregError(f"{folder} could not be taken from {self.name}: {error}.") from None

    def exported(self, path: Path, into: Path) -> Path:
        return into / self._inside(path)
