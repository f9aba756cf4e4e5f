"""A file to import, wherever its bytes are."""

import gzip
import hashlib
import io
import re
import zlib
from collections.abc import Callable, Generator, Hashable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import chardet

from promptreg.errors import FileError
from promptreg.importers import limits
from promptreg.importers.json_text import parse_json

Value = TypeVar("Value")
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5hkscs", "cp1252")
_CHUNK = 4_000_000
_ASCII_STRETCH = re.compile(rb"[\x01-\x7f]{24,}")
_YAML_START = re.compile(r"(---\s*(#.*)?|- +\{?[^\s,;]+: .*|[^\s,;]+:)")


class Source:
    def __init__(
        self,
        path: str | Path,
        *,
        encoding: str | None = None,
        content: bytes | None = None,
        sheet: str | None = None,
    ) -> None:
        """With `content`, as from an upload, the path is only the file's name."""
        self.path = Path(path)
        self.name = str(path)
        unpacked_name = Path(re.sub(r"(?i)(?<=.)\.gz$", "", self.path.name))
        self.stem, self.suffix = unpacked_name.stem, unpacked_name.suffix.lower()
        self.stem += f"-{sheet}" if sheet else ""
        self.sheet = sheet  # of a workbook
        self._encoding = encoding
        self._content = content
        self._parsed: dict[Hashable, Any] = {}

    def parsed(self, key: Hashable, parse: Callable[[], Value]) -> Value:
        """Several importers look at a file before one reads it, and they share one parsing."""
        if key not in self._parsed:
            self._parsed[key] = parse()
        return cast(Value, self._parsed[key])

    def release(self) -> None:
        self._parsed.clear()
        for sample in ("head", "opening", "_opening_in_lower_case", "first_lines"):
            vars(self).pop(sample, None)

    def _stored(self) -> IO[bytes]:
        if self._content is not None:
            return io.BytesIO(self._content)
        try:
            return self.path.open("rb")
        except OSError as error:
            raise FileError(self.name, f"cannot be opened: {error.strerror}.") from error

    @cached_property
    def _is_gzip(self) -> bool:
        with self._stored() as file:
            if not file.seekable():
                # A pipe can be read only once.
                self._content = file.read()
                return self._content.startswith(b"\x1f\x8b")
            return file.read(2) == b"\x1f\x8b"

    @cached_property
    def size(self) -> int:
        """Unpacked. A damaged or oversized file is refused here, before any of it is kept in memory."""
        is_gzip = self._is_gzip
        with self._stored() as file:
            size = self._unpacked_size(file) if is_gzip else file.seek(0, io.SEEK_END)
        limits.require_size(self.name, size, limits.MOST_BYTES, "in size")
        return size

    def _unpacked_size(self, file: IO[bytes]) -> int:
        size = 0
        try:
            with gzip.open(file) as unpacked:
                while chunk := unpacked.read(_CHUNK):
                    size += len(chunk)
                    limits.require_expansion(self.name, file.tell(), size)
        except (EOFError, OSError, zlib.error) as error:
            raise FileError(self.name, f"is a gzip file that is cut off or damaged ({error}).") from None
        return size

    @contextmanager
    def _stream(self) -> Iterator[IO[bytes]]:
        with self._stored() if self.size else io.BytesIO() as file:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb")) if self._is_gzip else file

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        """The unpacked bytes, in which a reader can seek freely."""
        if self._is_gzip:
            limits.require_size(self.name, self.size, limits.MOST_BYTES_READ_WHOLE, "unpacked")
        with self._stream() as file:
            yield io.BytesIO(file.read()) if self._is_gzip else file

    @cached_property
    def digest(self) -> str:
        """Of the file as it is stored."""
        with self._stored() as file:
            return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()

    @cached_property
    def head(self) -> bytes:
        with self._stream() as file:
            return file.read(_CHUNK)

    @property
    def is_zip(self) -> bool:
        return self.head.startswith(b"PK\x03\x04")

    @property
    def is_workbook(self) -> bool:
        return self.is_zip or self.head.startswith(b"\xd0\xcf\x11\xe0")

    @property
    def is_parquet(self) -> bool:
        return self.head.startswith(b"PAR1")

    @property
    def is_binary(self) -> bool:
        return self.is_workbook or self.is_parquet

    @cached_property
    def encoding(self) -> str:
        if self._encoding:
            return self._encoding
        # ASCII says nothing about the encoding, and long stretches of it drown out the words that do.
        sample = (
            _ASCII_STRETCH.sub(_ends_of, self.head) if b"\0" in self.head or not self.head.isascii() else b""
        )
        encoding = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
        if encoding is None:
            raise FileError(self.name, "is not a text file. If it is one, name its encoding with --encoding.")
        return encoding

    @contextmanager
    def text(self, *, keep_line_endings: bool = False) -> Iterator[IO[str]]:
        """Any line ending reads as a line feed, inside cells too, so that it cannot make a case look edited."""
        with self._stream() as stream:
            try:
                file = io.TextIOWrapper(stream, self.encoding, newline="" if keep_line_endings else None)
            except LookupError:
                cause = f'"{self.encoding}" is no known encoding. Try utf-8, gbk or big5.'
                raise FileError(self.name, cause) from None
            try:
                with file:
                    if file.read(1) != "\ufeff":
                        file.seek(0)
                    yield file
            except UnicodeError as error:
                cause = f"is not valid {self.encoding} throughout. It may be cut off; if not, name its encoding with --encoding."
                raise FileError(self.name, cause) from error

    def lines(self, *, keep_line_endings: bool = False) -> Generator[str]:
        most = limits.MOST_LINE_CHARACTERS
        with self.text(keep_line_endings=keep_line_endings) as file:
            for line in iter(partial(file.readline, most + 1), ""):
                if len(line) > most:
                    raise FileError(
                        self.name, f"has a line of over {most:,} characters, which is past the limit."
                    )
                yield line

    @cached_property
    def first_lines(self) -> list[str]:
        """Its first two lines that are not blank, less the middle of a very long one."""
        with self.text() as file:
            return list(islice(filter(None, _shortened_lines(file)), 2))

    def mentions(self, word: str) -> bool:
        """Whether the word is near the file's start. A binary file might hold any."""
        return self.is_binary or word.lower() in self._opening_in_lower_case

    @cached_property
    def _opening_in_lower_case(self) -> str:
        return self.opening.lower()

    @cached_property
    def opening(self) -> str:
        with self.text() as file:
            return file.read(_CHUNK // 4)

    @cached_property
    def is_json(self) -> bool:
        if self.is_binary:
            return False
        if not self.first_lines:
            raise FileError(self.name, "is empty.")
        is_named_json = self.suffix in (".json", ".jsonl", ".ndjson")
        if is_named_json and self.first_lines[0].startswith(("```", "//", "/*", "#")):
            raise FileError(
                self.name,
                "starts with a comment or a code fence, which JSON does not allow. Remove it.",
                row=1,
            )
        start = self.first_lines[0][:1000].replace(" ", "").replace("\t", "")
        return (
            start in ("{", "[", "[]", "{}")
            or start.startswith(('{"', "[{"))
            or (start[0] in "{[" and is_named_json)
        )

    @cached_property
    def is_json_lines(self) -> bool:
        if not self.is_json or len(self.first_lines) < 2:
            return False
        first, second = self.first_lines
        return first.startswith("{") and second.startswith("{") and not first.endswith(("[", ",", ":"))

    @cached_property
    def is_yaml(self) -> bool:
        if self.is_binary or self.is_json:
            return False
        is_named_otherwise = self.suffix in (".csv", ".tsv")
        return self.suffix in (".yaml", ".yml") or (
            not is_named_otherwise and bool(_YAML_START.fullmatch(self.first_lines[0]))
        )

    @property
    def document(self) -> Any:
        """The file as one JSON value, or None when it is not that."""
        return self.parsed("json", self._parse_document) if self.is_json and not self.is_json_lines else None

    def _parse_document(self) -> Any:
        limits.require_size(self.name, self.size, limits.MOST_BYTES_READ_WHOLE, "as one JSON value")
        with self.text() as file:
            text = file.read()
        try:
            return parse_json(text)
        except ValueError as error:
            raise FileError(self.name, str(error)) from None

    @property
    def first_object(self) -> dict[str, Any]:
        """The JSON object that the file is, or that its first line is. Empty where there is none."""
        value = next(self.json_lines())[1] if self.is_json_lines else self.document
        return value if isinstance(value, dict) else {}

    def json_lines(self) -> Iterator[tuple[int, Any]]:
        if not self.is_json_lines:
            yield 1, self.document
            return
        for number, line in enumerate(self.lines(), 1):
            if not line.isspace():
                yield number, self.json_line(number, line)

    def json_line(self, number: int, line: str) -> Any:
        try:
            return parse_json(line.rstrip("\n"))
        except ValueError as error:
            raise FileError(self.name, str(error).replace("line 1 column", "character"), row=number) from None


def _ends_of(stretch: re.Match[bytes]) -> bytes:
    """An even number of bytes is dropped, which keeps UTF-16 in step."""
    return stretch[0][:8] + stretch[0][-8 - len(stretch[0]) % 2 :]


def _shortened_lines(file: IO[str]) -> Iterator[str]:
    while start := file.readline(_CHUNK):
        end = ""
        while not (end or start).endswith("\n") and (more := file.readline(_CHUNK)):
            end = end[-100:] + more[-100:]
        yield (start + end).strip()
