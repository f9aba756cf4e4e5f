"""From the paths, folders and patterns that a person gives to the files that they mean."""

import glob
from collections.abc import Iterable
from pathlib import Path

from promptreg.errors import FileError
from promptreg.importers.source import Source
from promptreg.phrases import listed

_SUFFIXES = {
    ".csv",
    ".tsv",
    ".json",
    ".jsonl",
    ".ndjson",
    ".eval",
    ".xlsx",
    ".xls",
    ".parquet",
    ".yaml",
    ".yml",
}
# What eval tools keep beside their results.
_NOT_RESULTS = {"logs.json", "listing.json", "eval-set.json", "promptfooconfig.yaml"}


def find_sources(
    given: Iterable[str | Path | Source], encoding: str | None, sheet: str | None = None
) -> tuple[list[Source], list[str]]:
    """With a note on each folder that holds other files too."""
    notes: list[str] = []
    found: dict[object, Source] = {}
    for entry in given:
        if isinstance(entry, Source):
            found[entry] = entry
            continue
        for path in _paths(Path(entry), notes):
            found.setdefault(path.absolute(), Source(path, encoding=encoding, sheet=sheet))
    return list(found.values()), notes


def _paths(given: Path, notes: list[str]) -> list[Path]:
    if given.is_dir():
        return _in_folder(given, notes)
    if given.exists() or not glob.has_magic(str(given)):
        return [given]
    matches = sorted(map(Path, glob.glob(str(given), recursive=True)))  # noqa: PTH207
    if not matches:
        raise FileError(str(given), "no file matches this pattern.")
    return [path for match in matches for path in (_in_folder(match, notes) if match.is_dir() else [match])]


def _in_folder(folder: Path, notes: list[str]) -> list[Path]:
    """Hidden files, the workspace among them, and Excel's lock files are nobody's results."""
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    ]
    others = {path for path in files if Source(path).suffix not in _SUFFIXES or path.name in _NOT_RESULTS}
    if len(others) == len(files):
        raise FileError(str(folder), f"holds no file that ends in {', '.join(sorted(_SUFFIXES))}.")
    if others:
        notes.append(f"{folder}: Files left out: {listed(sorted(path.name for path in others))}.")
    return [path for path in files if path not in others]
