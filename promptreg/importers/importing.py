"""Stores the runs of some files: all of them, or none."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from pydantic import TypeAdapter, ValidationError

from promptreg.errors import FileError, PromptregError
from promptreg.importers.reading import Reading
from promptreg.importers.registry import importer_for
from promptreg.importers.source import Source
from promptreg.model.digests import short
from promptreg.model.run import DEFAULT_SUITE, Listing, Manifest, Run, RunDraft, Variant
from promptreg.model.trial import Trial
from promptreg.phrases import pass_counts
from promptreg.store.catalog import Catalog, listing_event
from promptreg.store.ledger import now
from promptreg.store.workspace import Workspace
from promptreg.store.writer import RunWriter

_TRIAL = TypeAdapter(Trial)
_PROGRESS_EVERY = 5000
MOST_RUNS_IN_A_FILE = 500


@dataclass(frozen=True)
class ImportOptions:
    name: str | None = None
    suite: str | None = None
    mapping: Sequence[tuple[str, str]] = ()
    prefix_with_file: bool = False
    progress: Callable[[str, int, int | None], None] = lambda file, trials, total: None


@dataclass
class Imported:
    runs: list[Run] = field(default_factory=list)  # in the files' order
    added: set[str] = field(default_factory=set)  # ids of the runs that were not listed before
    notes: list[str] = field(default_factory=list)

    def in_words(self) -> list[str]:
        return [
            f"{'Added' if run.id in self.added else 'Already stored:'} {run.suite}/{run.name} "
            f"({short(run.revision)}): {pass_counts(run.manifest.summary)}."
            for run in self.runs
        ]


@dataclass(frozen=True)
class _Staged:
    listing: Listing
    manifest: Manifest
    folder: Path


def import_sources(
    workspace: Workspace,
    sources: Sequence[Source],
    options: ImportOptions,
    before_listing: Callable[[list[Manifest]], None] = lambda manifests: None,
) -> Imported:
    """`before_listing` runs in the import's transaction: it can add events to it, or refuse the import."""
    imported = Imported()
    with workspace.staging() as folder:
        staged = [
            run for source in sources for run in _stage(source, folder, options, len(sources), imported.notes)
        ]
        with workspace.ledger.transaction():
            before_listing([run.manifest for run in staged])
            known = Catalog(workspace).listings
            # A run is invisible until the ledger lists it, so a crash here leaves nothing half made.
            for run in staged:
                workspace.keep(run.folder, run.manifest.revision)
            events = [listing_event(_as_known(run.listing, list(known.values()), options)) for run in staged]
            workspace.ledger.append(events)
    catalog = Catalog(workspace)
    imported.runs = [catalog.run(event.id) for event in events]
    imported.added = {event.id for event in events} - known.keys()
    for run in imported.runs:
        if catalog.get(f"{run.suite}/{run.name}").revision != run.revision:
            imported.notes.append(
                f'A newer run is also called "{run.name}". This one is {catalog.reference(run)}.'
            )
    return imported


def _as_known(listing: Listing, known: list[Listing], options: ImportOptions) -> Listing:
    """The page and the terminal name a file's runs differently. The same file still adds nothing."""
    same = [
        other
        for other in known
        if (other.suite, other.revision, other.source_file, other.source_digest)
        == (listing.suite, listing.revision, listing.source_file, listing.source_digest)
    ]
    if options.name or not same or any(other.name == listing.name for other in same):
        return listing
    return next((o for o in same if o.name.endswith(listing.name) or listing.name.endswith(o.name)), same[0])


def _stage(
    source: Source, folder: Path, options: ImportOptions, files: int, notes: list[str]
) -> list[_Staged]:
    reading = Reading(source, options.mapping)
    importer = importer_for(reading)
    writers: dict[RunDraft, RunWriter] = {}
    with ExitStack() as open_files:
        with _malformed_as_error(source, importer.name):
            for count, (draft, trial) in enumerate(importer.read(reading), 1):
                if (writer := writers.get(draft)) is None:
                    if len(writers) == MOST_RUNS_IN_A_FILE:
                        cause = f'names over {MOST_RUNS_IN_A_FILE} runs. If its run column means something else, leave it out with --map "run=".'
                        raise FileError(source.name, cause)
                    writer = writers[draft] = RunWriter(folder / uuid4().hex, source.name)
                    open_files.callback(writer.close)
                writer.add(_validated(source, trial))
                if not count % _PROGRESS_EVERY:
                    options.progress(source.path.name, count, None)
            variants = [Variant(**draft.variant) for draft in writers]
        if not writers:
            raise FileError(source.name, "holds no cases, so there is nothing to import.")
        manifests = [
            writer.finish(variant) for writer, variant in zip(writers.values(), variants, strict=True)
        ]
    if not source.is_binary and not source.encoding.startswith("utf"):
        reading.notes.append(
            f"Read as {source.encoding}. If its text looks wrong, name the encoding with --encoding."
        )
    notes += [f"{source.path.name}: {note}" for note in reading.notes]
    started = now()
    return [
        _Staged(
            Listing(
                suite=(options.suite or "").strip() or DEFAULT_SUITE,
                name=name,
                revision=manifest.revision,
                recorded_at=draft.recorded_at or started,
                commit=draft.commit,
                source_file=source.path.name,
                source_digest=source.digest,
                source_format=importer.name,
            ),
            manifest,
            writer.folder,
        )
        for (draft, writer), manifest, name in zip(
            writers.items(), manifests, _names(source, list(writers), options, files), strict=True
        )
    ]


def _validated(source: Source, trial: Trial) -> Trial:
    try:
        return _TRIAL.validate_python(trial)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"{fault['msg'].removeprefix('Input ')}, and is {str(fault['input'])[:60]}."
        raise FileError(
            source.name, cause, row=trial.get("source_row"), column=str(fault["loc"][0])
        ) from None


@contextmanager
def _malformed_as_error(source: Source, format_name: str) -> Iterator[None]:
    """Another tool's file can have any value in any place, and its reader does not test each one."""
    try:
        yield
    except PromptregError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"looks like a {format_name} file, but a part of it is missing or misshapen ({error!r})."
        raise FileError(source.name, cause) from error


def _names(source: Source, drafts: list[RunDraft], options: ImportOptions, files: int) -> list[str]:
    stem = source.path.stem
    given = (options.name or "").strip()
    if given and len(drafts) == files == 1:
        return [given]
    names: list[str] = []
    for draft in drafts:
        prefix = given or (stem if options.prefix_with_file and draft.name not in (None, stem) else "")
        base = name = "-".join(filter(None, [prefix, draft.name or stem]))
        copies = 1
        while name in names:
            copies += 1
            name = f"{base} {copies}"
        names.append(name)
    return names
