"""Each finished call of an unfinished run, on disk at once, so that none is paid for twice."""

import json
import os
from contextlib import suppress
from pathlib import Path
from time import time_ns

from promptreg.errors import PromptregError
from promptreg.providers.exchange import Reply
from promptreg.store.workspace import Workspace


class Journal:
    def __init__(self, workspace: Workspace, plan_digest: str, *, resume: bool) -> None:
        """Starting afresh leaves an earlier journal of the same plan alone, until this run is finished."""
        workspace.create()
        folder = workspace.path / "journals"
        self._earlier = sorted(folder.glob(f"{plan_digest}-*.jsonl"))
        self._path = folder / f"{plan_digest}-{time_ns()}.jsonl"
        self._file: int | None = None
        self.replies: dict[str, Reply] = {}
        if resume and not self._earlier:
            raise PromptregError(
                "There is no unfinished run of these variants on these cases. Give the same options as before, "
                "or run without --resume."
            )
        for path in self._earlier if resume else ():
            self._read(path)

    def _read(self, path: Path) -> None:
        with path.open("rb") as file:
            for line in file:
                with suppress(ValueError, TypeError):  # a kill can cut the last line short
                    key, fields = json.loads(line)
                    self.replies[key] = Reply.model_validate(fields)

    def record(self, key: str, reply: Reply) -> None:
        self.replies[key] = reply
        line = f"[{json.dumps(key)},{reply.model_dump_json(exclude_defaults=True)}]\n".encode()
        try:
            if self._file is None:
                self._path.parent.mkdir(mode=0o700, exist_ok=True)
                self._file = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            while line:
                line = line[os.write(self._file, line) :]
        except OSError as error:
            raise PromptregError(
                f"The journal {self._path} could not be written: {error.strerror}. Mend that, then use --resume."
            ) from error

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None

    def discard(self) -> None:
        self.close()
        for path in (*self._earlier, self._path):
            path.unlink(missing_ok=True)
