"""A file to import, wherever its bytes are."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import chardet

from promptreg.errors import FileError
from promptreg.importers.json_text import parse_json

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5hkscs", "cp1252")
_SAMPLE_BYTES = 4_000_000
MOST_BYTES = 8 * 10**9


class Source:
    def __init__(
        self, path: str | Path, *, encoding: str | None = None, content: bytes | None = None
    ) -> None:
        """With `content`, as from an upload, the path is only the file's name."""
        self.path = Path(path)
        self.name = str(path)
        self._encoding = encoding
        self._content = content

    def binary(self) -> io.BufferedReader | io.BytesIO:
        if self._content is not None:
            return io.BytesIO(self._content)
        try:
            return self.path.open("rb")
        except OSError as error:
            raise FileError(self.name, f"cannot be opened: {error.strerror}.") from error

    def too_large(self, how: str, limit: int = MOST_BYTES) -> FileError:
        return FileError(
            self.name, f"is over {limit / 10**6:,.0f} MB {how}, which is past the limit. Split it."
        )

    @cached_property
    def digest(self) -> str:
        with self.binary() as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @cached_property
    def head(self) -> bytes:
        with self.binary() as file:
            return file.read(_SAMPLE_BYTES)

    @property
    def is_workbook(self) -> bool:
        return self.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))

    @property
    def is_parquet(self) -> bool:
        return self.head.startswith(b"PAR1")

    @property
    def is_binary(self) -> bool:
        return self.is_workbook or self.is_parquet

    @cached_property
    def encoding(self) -> str:
        encoding = (
            self._encoding
            or chardet.detect(
                self.head, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS, compat_names=False
            )["encoding"]
        )
        if encoding is None:
            raise FileError(self.name, "is not a text file. If it is one, name its encoding with --encoding.")
        return encoding

    @contextmanager
    def text(self, *, keep_line_endings: bool = False) -> Iterator[IO[str]]:
        """Any line ending reads as a line feed, inside cells too, so that it cannot make a case look edited."""
        try:
            file = io.TextIOWrapper(
                self.binary(), encoding=self.encoding, newline="" if keep_line_endings else None
            )
        except LookupError:
            raise FileError(
                self.name, f'"{self.encoding}" is no known encoding. Try utf-8, gbk or big5.'
            ) from None
        try:
            with file:
                if file.read(1) != "\ufeff":
                    file.seek(0)
                yield file
        except UnicodeError as error:
            cause = f"is not valid {self.encoding} throughout. It may be cut off; if not, name its encoding with --encoding."
            raise FileError(self.name, cause) from error

    @cached_property
    def first_lines(self) -> list[str]:
        """Its first two lines that are not blank."""
        with self.text() as file:
            lines = (line.strip() for line in file if not line.isspace())
            return [line for line in (next(lines, ""), next(lines, "")) if line]

    @cached_property
    def is_json(self) -> bool:
        if self.is_binary:
            return False
        if not self.first_lines:
            raise FileError(self.name, "is empty.")
        start = self.first_lines[0][:1000].replace(" ", "").replace("\t", "")
        suffix = self.path.suffix.lower()
        return (
            start in ("{", "[", "[]", "{}")
            or start.startswith(('{"', "[{"))
            or (start[0] in "{[" and suffix in (".json", ".jsonl", ".ndjson"))
        )

    @cached_property
    def is_json_lines(self) -> bool:
        if not self.is_json or len(self.first_lines) < 2:
            return False
        first, second = self.first_lines
        return first.startswith("{") and second.startswith("{") and not first.endswith(("[", ",", ":"))

    @cached_property
    def document(self) -> Any:
        """The file as one JSON value, or None when it is not that."""
        if not self.is_json or self.is_json_lines:
            return None
        with self.text() as file:
            text = file.read()
        try:
            return parse_json(text)
        except ValueError as error:
            raise FileError(self.name, str(error)) from None

    def json_lines(self) -> Iterator[tuple[int, Any]]:
        with self.text() as file:
            for number, line in enumerate(file, 1):
                if line.isspace():
                    continue
                try:
                    value = parse_json(line.rstrip("\n"))
                except ValueError as error:
                    cause = str(error).replace("line 1 column", "character")
                    raise FileError(self.name, cause, row=number) from None
                yield number, value
