"""Zip files, which workbooks and Inspect's logs both are."""

import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from promptreg.errors import FileError
from promptreg.importers import limits
from promptreg.importers.source import Source

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

Archive = zipfile.ZipFile


@contextmanager
def open_zip(source: Source, limit: int = limits.MOST_BYTES) -> Iterator[Archive]:
    try:
        with source.binary() as file, zipfile.ZipFile(file) as archive:
            sizes = [member.file_size for member in archive.infolist()]
            limits.require_expansion(source.name, source.size, sum(sizes), limit)
            limits.require_size(
                source.name, max(sizes, default=0), limits.MOST_BYTES_READ_WHOLE, "in one part"
            )
            yield archive
    except (
        zipfile.BadZipFile,
        zlib.error,
        ZstdError,
        EOFError,
        OSError,
        RuntimeError,
        UnicodeError,
    ) as error:
        raise FileError(source.name, f"is a zip file that is cut off or damaged ({error}).") from None


def read_member(archive: Archive, name: str) -> bytes:
    """In small steps, so that a member which understates its size is stopped there."""
    with archive.open(name) as member:
        return b"".join(iter(partial(member.read, 16_384), b""))
