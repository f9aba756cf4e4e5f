"""What a run needs from git: today's commit, and a suite's files as they are at a ref."""

import os
import shutil
import subprocess
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from promptreg.errors import PromptregError
from promptreg.importers.source import Source

_CHECKOUT = "checkout"
_MOST_COPIED_BYTES = 100_000_000


def _git(folder: Path, *arguments: str, **variables: str) -> bytes | None:
    """None where git is absent or refuses."""
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", "--literal-pathspecs", *arguments],
            cwd=folder,
            env=os.environ | variables,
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


def _is_small(path: Path) -> bool:
    files = (
        (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
        if path.is_dir()
        else [path]
    )
    return all(total <= _MOST_COPIED_BYTES for total in accumulate(file.lstat().st_size for file in files))


def _bring(original: Path, place: Path) -> None:
    """A copy, so that neither side sees what the other writes; a link only to what is too large for that."""
    with suppress(OSError):
        place.rmdir()  # a submodule is an empty folder in a checkout
    if place.exists() or not place.parent.is_dir():
        return
    with suppress(OSError):  # such as a socket. An agent that needs it will say so
        if not _is_small(original):
            place.symlink_to(original)
        elif original.is_dir():
            shutil.copytree(original, place, symlinks=True)
        else:
            shutil.copy2(original, place)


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
            if _git(
                self._top, "ls-files", "--others", "--ignored", "--exclude-standard", "--", self._inside(path)
            ):
                return Source(path)  # git never holds it, so today's is the only one
            raise PromptregError(
                f"{self._inside(path)} does not exist at {self.name}, so there is no baseline there."
            )
        return source

    def export(self, into: Path) -> None:
        """Writes the repository as it is at the ref, with today's copy of what git does not hold, such as .env."""
        copy = into / _CHECKOUT
        copy.mkdir()
        # An index of its own leaves the user's alone. "git archive" would drop files marked export-ignore.
        for command in (("read-tree", self.commit), ("checkout-index", "--all", f"--prefix={copy}/")):
            if _git(self._top, *command, GIT_INDEX_FILE=str(into / "index")) is None:
                raise PromptregError(f"The files of {self.name} could not be taken from git.")
        _git(copy, "init", "--quiet")  # for an agent that asks git where its root is
        for name in self._ignored_and_submodules():
            # Under an earlier link, the path would lead back into the user's own folder.
            if Path(name).name != "__pycache__" and (copy / name).parent.resolve().is_relative_to(
                copy.resolve()
            ):
                _bring(self._top / name, copy / name)

    def _ignored_and_submodules(self) -> list[str]:
        def names(*options: str) -> list[str]:
            return os.fsdecode(_git(self._top, "ls-files", "-z", *options) or b"").split("\0")[:-1]

        submodules = (entry.partition("\t")[2] for entry in names("--stage") if entry.startswith("160000"))
        return [*names("--others", "--ignored", "--exclude-standard", "--directory"), *submodules]

    def exported(self, path: Path, into: Path) -> Path:
        """A path outside the repository stays as it is."""
        return (
            into / _CHECKOUT / self._inside(path)
            if path.resolve().is_relative_to(self._top)
            else path.resolve()
        )
