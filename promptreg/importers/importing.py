"""Stores the runs of some files: all of them, or none."""

import gc
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from uuid import uuid4

from promptreg.errors import FileError
from promptreg.importers import limits
from promptreg.importers.options import ImportOptions
from promptreg.importers.reading import Importer, Rating, Reading, refusing_what_is_malformed, validated
from promptreg.importers.registry import readings_of
from promptreg.importers.scoring import Scoring
from promptreg.importers.source import Source
from promptreg.model.digests import short
from promptreg.model.run import DEFAULT_SUITE, Listing, Manifest, Run, RunDraft, Variant
from promptreg.model.trial import Trial
from promptreg.phrases import pass_counts, plural
from promptreg.store.catalog import Catalog, change_run, list_run
from promptreg.store.ledger import now
from promptreg.store.workspace import Workspace
from promptreg.store.writer import RunWriter

__all__ = ["ImportOptions", "Imported", "import_sources"]

_PROGRESS_EVERY = 5000


@dataclass
class Imported:
    runs: list[Run] = field(default_factory=list)  # in the files' order
    added: set[str] = field(default_factory=set)  # ids of the runs that were not listed before
    notes: list[str] = field(default_factory=list)
    ratings: list[Rating] = field(default_factory=list)
    run_of: dict[RunDraft, Run] = field(default_factory=dict)  # for the runs that ratings name

    def in_words(self) -> list[str]:
        return [
            f"{'Added' if run.id in self.added else 'Already stored:'} {run.suite}/{run.name} "
            f"({short(run.revision)}): {pass_counts(run.manifest.summary)}."
            for run in self.runs
        ]


@dataclass(frozen=True)
class _Staged:
    draft: RunDraft
    writer: RunWriter
    source: Source
    format: str


def import_sources(
    workspace: Workspace,
    sources: Sequence[Source],
    options: ImportOptions,
    before_listing: Callable[[list[Manifest]], None] = lambda manifests: None,
    after_listing: Callable[[Imported], None] = lambda imported: None,
) -> Imported:
    """The two functions run in the import's transaction: they can add events to it, or refuse the import."""
    imported = Imported()
    with workspace.staging() as folder:
        with _without_cycle_collection():
            staged = [
                run
                for importer, reading in readings_of(sources, options)
                for run in _stage(importer, reading, folder, options, imported)
            ]
        imported.notes += options.supply([run.draft for run in staged])
        manifests = [_finish(run) for run in staged]
        if options.pass_at is None and any(m.summary.scores and not m.summary.pass_rate for m in manifests):
            imported.notes.append(
                "Scores are compared as numbers. To count passes and failures too, give --pass-at."
            )
        started = now()
        listings = [
            _listing(run, name, manifest, options, started)
            for run, name, manifest in zip(staged, _names(staged, options), manifests, strict=True)
        ]
        with workspace.ledger.transaction():
            before_listing(manifests)
            # A run is invisible until the ledger lists it, so a crash here leaves nothing half made.
            for run, manifest in zip(staged, manifests, strict=True):
                workspace.keep(run.writer.folder, manifest.revision)
            _list(workspace, listings, options, imported)
            imported.run_of = dict(zip((run.draft for run in staged), imported.runs, strict=True))
            after_listing(imported)
    return imported


@contextmanager
def _without_cycle_collection() -> Iterator[None]:
    """Parsed JSON has no cycles, and searching it for them doubles the time of a large import."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _stage(
    importer: Importer, reading: Reading, folder: Path, options: ImportOptions, imported: Imported
) -> list[_Staged]:
    source, scoring = reading.source, reading.scoring
    writers: dict[RunDraft, RunWriter] = {}
    count = 0
    options.progress(source.path.name, count, None)
    with ExitStack() as open_files, refusing_what_is_malformed(source, importer.name):
        open_files.enter_context(ThreadPoolExecutor(1)).submit(
            lambda: source.digest
        )  # while it is being read
        rescores, most = scoring != Scoring(), limits.MOST_CELL_CHARACTERS
        for count, (draft, given) in enumerate(importer.read(reading), 1):
            if (writer := writers.get(draft)) is None:
                if len(writers) == limits.MOST_RUNS_IN_A_FILE:
                    cause = f'names over {len(writers)} runs. If its run column means something else, leave it out with --map "run=".'
                    raise FileError(source.name, cause)
                writer = writers[draft] = RunWriter(folder / uuid4().hex, source.name)
                open_files.callback(writer.close)
            trial = given if importer.validates else validated(source, given)
            if rescores:
                _score(reading, draft, trial, rates=importer.name == "table")
            if len(trial.get("output") or "") > most or len(trial.get("input") or "") > most:
                cause = f"has a text of over {most:,} characters, which is past the limit."
                raise FileError(source.name, cause, row=trial.get("source_row"))
            writer.add(trial)
            if not count % _PROGRESS_EVERY:
                options.progress(source.path.name, count, None)
        for writer in writers.values():
            writer.flush()
    if not writers:
        raise FileError(source.name, "holds no cases, so there is nothing to import.")
    source = reading.source  # of several files, the reader picks the one that names the run
    what = f"Read {plural(count, 'trial')} of {plural(len(writers), 'run')} (format: {importer.name})."
    if not source.is_binary and not source.encoding.startswith("utf"):
        what += f" Read as {source.encoding}: if its text looks wrong, name the encoding with --encoding."
    if scoring.rater and not reading.ratings:
        reading.note("--rater is not used: the file has no ratings, and no columns of scores or results.")
    imported.notes += [f"{source.path.name}: {note}" for note in (what, *reading.notes)]
    imported.ratings += reading.ratings
    source.release()
    return [_Staged(draft, writer, source, importer.name) for draft, writer in writers.items()]


def _score(reading: Reading, draft: RunDraft, trial: Trial, *, rates: bool) -> None:
    """In a table the scores are the rater's. In another tool's file they are that tool's."""
    scoring = reading.scoring
    for check in trial.get("checks", ()):
        given = check.get("result") or check.get("score")
        if rates and scoring.rater and given not in (None, "incomplete"):
            attempt = trial["case_id"], trial.get("trial", 1)
            reading.ratings.append(
                Rating(draft, *attempt, scoring.rater, given, check["name"], check.get("reason"))
            )
        try:
            scoring.grade(check)
        except ValueError as error:
            raise FileError(
                reading.source.name, f"{check['name']}: {error}", row=trial.get("source_row")
            ) from None


def _finish(run: _Staged) -> Manifest:
    with refusing_what_is_malformed(run.source, run.format):
        variant = Variant(**run.draft.variant)
        variant.model_dump_json()
    return run.writer.finish(variant)


def _names(staged: list[_Staged], options: ImportOptions) -> list[str]:
    given = (options.name or "").strip()
    if given and len(staged) == 1:
        return [given]
    stems = Counter(source.stem for source in {run.source for run in staged})
    files_with = Counter(name for name, _ in {(run.draft.name, run.source) for run in staged})
    names: list[str] = []
    for run in staged:
        own, stem = run.draft.name, run.source.stem
        if stems[stem] > 1:
            stem = "-".join(filter(None, [run.source.path.parent.name, stem]))
        tells_files_apart = files_with[own] > 1 or (options.prefix_with_file and not given)
        parts = [stem, own] if tells_files_apart and own != stem else [own or stem]
        base = name = "-".join(filter(None, [given, *parts]))
        copies = 1
        while name in names:
            copies += 1
            name = f"{base} {copies}"
        names.append(name)
    return names


def _listing(
    run: _Staged, name: str, manifest: Manifest, options: ImportOptions, started: datetime
) -> Listing:
    scale = options.scoring.scale
    return Listing(
        suite=(options.suite or "").strip() or DEFAULT_SUITE,
        name=name,
        revision=manifest.revision,
        recorded_at=run.draft.recorded_at or started,
        commit=run.draft.commit,
        source_file=run.source.path.name,
        source_digest=run.source.digest,
        source_format=run.format,
        score_scales=dict.fromkeys(manifest.summary.scores, scale) if scale else {},
    )


def _list(workspace: Workspace, listings: list[Listing], options: ImportOptions, imported: Imported) -> None:
    known = Catalog(workspace).listings
    ids: list[str] = []
    for listing in listings:
        unclaimed = {id_: other for id_, other in known.items() if id_ not in ids}
        ids.append(_as_known(listing, unclaimed, options) or list_run(workspace, listing))
        supplied = {"recorded_at": options.date, "commit": options.commit, "score_scales": options.scale}
        if ids[-1] in known:
            change_run(
                workspace, ids[-1], **listing.model_dump(include={k for k, v in supplied.items() if v})
            )
    catalog = Catalog(workspace)
    imported.runs = [catalog.run(id_) for id_ in ids]
    imported.added = set(ids) - known.keys()
    for run in imported.runs:
        if catalog.get(f"{run.suite}/{run.name}").revision != run.revision:
            imported.notes.append(
                f'A newer run is also called "{run.name}". This one is {catalog.reference(run)}.'
            )
        if run.listing.archived:
            imported.notes.append(f'"{run.name}" is archived. Bring it back with "promptreg runs restore".')


def _as_known(listing: Listing, known: dict[str, Listing], options: ImportOptions) -> str | None:
    """A run can be renamed, and the page and the terminal name runs differently. The same file still adds nothing."""
    same = {
        id_: run
        for id_, run in known.items()
        if (run.suite, run.revision) == (listing.suite, listing.revision)
    }
    if named := next((id_ for id_, run in same.items() if run.name == listing.name), None):
        return named
    from_this_file = [
        id_
        for id_, run in same.items()
        if not options.name
        and (run.source_file, run.source_digest) == (listing.source_file, listing.source_digest)
    ]
    return max(
        from_this_file,
        key=lambda id_: same[id_].name.endswith(listing.name) or listing.name.endswith(same[id_].name),
        default=None,
    )
