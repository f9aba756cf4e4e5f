"""Runs and what people did with them, as one checksummed zip file that any workspace can merge."""

import hashlib
import json
import re
import shutil
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import IO

from promptreg.custody.purging import finish_purges
from promptreg.custody.selection import events_of
from promptreg.custody.verifying import damage_in_words, names_by_revision
from promptreg.errors import FileError, PromptregError
from promptreg.gate.verdicts import list_verdicts
from promptreg.importers.importing import Imported
from promptreg.importers.limits import require_expansion
from promptreg.importers.source import Source
from promptreg.model.digests import digest, short
from promptreg.model.run import FORMAT_VERSION, Run
from promptreg.phrases import plural
from promptreg.review.reviews import list_reviews
from promptreg.review.rubric_library import saved_rubrics
from promptreg.store.catalog import Catalog
from promptreg.store.integrity import fault_in
from promptreg.store.ledger import Event
from promptreg.store.workspace import Workspace

_MARK, _EVENTS, _CHECKSUMS = "promptreg-bundle", "events.jsonl", "checksums.json"
_RUN_FILE = re.compile(
    r"runs/([0-9a-f]{64})/(manifest\.json|trials\.parquet|(outcomes|checks|cases)/\d+\.parquet)"
)


@dataclass(frozen=True)
class Bundled:
    revisions: list[str]
    events: int  # written, or new to this workspace
    damaged: list[str] = field(default_factory=list)  # in words; their files are left out


def write_bundle(
    workspace: Workspace, file: IO[bytes], scratch: Path, runs: Sequence[Run] | None = None
) -> Bundled:
    """Of these runs, or of everything. The ledger is read at one moment, so people can go on working."""
    with workspace.ledger.transaction():
        events, catalog = workspace.ledger.everything(), Catalog(workspace)
    revisions = {listing.revision for listing in catalog.listings.values()}
    if runs is not None:
        revisions, events = events_of(workspace, catalog, runs, events)
    # A bundle with one damaged run would be refused whole, and would be no backup of the rest.
    faults = {
        one: fault
        for one in revisions
        if (fault := fault_in(workspace, workspace.tables(one).folder, one, scratch))
    }
    revisions -= faults.keys()
    checksums = {}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        # First and uncompressed, so that the start of the file says what it is.
        archive.writestr(_MARK, str(FORMAT_VERSION), zipfile.ZIP_STORED)
        lines = "".join(f"{json.dumps(event.to_row(), ensure_ascii=False)}\n" for event in events).encode()
        archive.writestr(_EVENTS, lines)
        checksums[_EVENTS] = hashlib.sha256(lines).hexdigest()
        for revision in sorted(revisions):
            for path in sorted(workspace.tables(revision).folder.rglob("*.*")):
                name = path.relative_to(workspace.path).as_posix()
                archive.write(path, name)
                checksums[name] = _sha256(path)
        archive.writestr(_CHECKSUMS, json.dumps(checksums))
    names = names_by_revision(catalog)
    damaged = [damage_in_words(names[one], one, fault) for one, fault in sorted(faults.items())]
    return Bundled(sorted(revisions), len(events), damaged)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_bundle(source: Source) -> bool:
    return source.head.startswith(b"PK") and source.head[30:].startswith(_MARK.encode())


def import_bundles(workspace: Workspace, sources: Sequence[Source], *, is_described: bool) -> Imported:
    if is_described or not all(map(is_bundle, sources)):
        raise PromptregError(
            "A bundle brings its own names, suites and policies. Import it without these, and apart from other files."
        )
    known = Catalog(workspace).listings.keys()
    merged = merge_bundles(workspace, sources)
    runs = [run for run in reversed(Catalog(workspace).runs()) if run.revision in merged.revisions]
    note = f"Merged {plural(merged.events, 'new record')} of names, policies, reviews, labels, triage and verdicts."
    return Imported(runs, {run.id for run in runs} - known, [note])


def merge_bundles(workspace: Workspace, sources: Sequence[Source]) -> Bundled:
    """All of them or none. The order, and how often each is merged, make no difference."""
    folders: dict[str, Path] = {}
    events: list[Event] = []
    with workspace.staging() as staging:
        for number, source in enumerate(sources):
            unpacked = staging / str(number)
            events += _unpack(source, unpacked)
            for folder in unpacked.glob("runs/*"):
                if fault := fault_in(workspace, folder, folder.name, staging):
                    raise FileError(source.name, f"its run {short(folder.name)} is damaged: {fault}.")
                folders[folder.name] = folder
        with workspace.ledger.transaction():
            added = workspace.ledger.merge(events)
            _require_readable(workspace, sources[0].name)
            for revision in folders.keys() & {
                listing.revision for listing in Catalog(workspace).listings.values()
            }:
                workspace.keep(folders[revision], revision)
    finish_purges(workspace)
    return Bundled(sorted(folders), added)


def _require_readable(workspace: Workspace, file: str) -> None:
    """Runs inside the merge's transaction, so that a bundle that would break the workspace changes nothing."""
    try:
        listings = Catalog(workspace).listings.values()
        for read in (list_verdicts, list_reviews, saved_rubrics):
            read(workspace)
    except (ValueError, LookupError, TypeError) as error:
        raise FileError(file, f"holds a record that this promptreg cannot read: {error}") from None
    if strange := [run.name for run in listings if not re.fullmatch("[0-9a-f]{64}", run.revision)]:
        raise FileError(file, f'lists the run "{strange[0]}" under something that is no revision.')


def _unpack(source: Source, target: Path) -> list[Event]:
    try:
        with source.binary() as file, zipfile.ZipFile(file) as archive:
            require_expansion(
                source.name, source.size, sum(member.file_size for member in archive.infolist())
            )
            if (version := int(archive.read(_MARK))) > FORMAT_VERSION:
                raise PromptregError(
                    f"{source.name} has format version {version}, and this promptreg reads up to {FORMAT_VERSION}. Upgrade promptreg."
                )
            checksums = json.loads(archive.read(_CHECKSUMS))
            for name in {*checksums, *archive.namelist()} - {_MARK, _CHECKSUMS}:
                if name != _EVENTS and not _RUN_FILE.fullmatch(name):
                    raise ValueError(f"{name} does not belong in it")
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                with archive.open(name) as member, (target / name).open("wb") as copy:
                    shutil.copyfileobj(member, copy)
                if _sha256(target / name) != checksums.get(name):
                    raise ValueError(f"{name} does not match its checksum")
            return [_event(json.loads(line)) for line in archive.read(_EVENTS).splitlines()]
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        NotImplementedError,
        RuntimeError,
        ValueError,
        LookupError,
        TypeError,
    ) as error:
        raise FileError(
            source.name, f"is a bundle that is cut off or damaged ({error}). Nothing was merged."
        ) from None


def _event(row: list[str]) -> Event:
    *fields, checksum = row
    if digest(fields) != checksum:
        raise ValueError(f"the event {fields[0]} does not match its checksum")
    id_, at, kind, subject, body = fields
    return Event(id_, datetime.fromisoformat(at), kind, subject, dict(json.loads(body)))
