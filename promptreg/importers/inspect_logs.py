"""Inspect's logs: one JSON object, or an .eval zip with a member for each sample. A log is one run."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from promptreg.errors import FileError
from promptreg.importers import cells, limits
from promptreg.importers.inspect_samples import Plan, trial_of
from promptreg.importers.json_text import parse_json
from promptreg.importers.reading import Importer, Reading, Trials, add_absent_checks
from promptreg.importers.source import Source
from promptreg.model.run import RunDraft
from promptreg.model.trial import Trial
from promptreg.phrases import plural

Json = dict[str, Any]
_HEADERS = ("header.json", "_journal/start.json")  # a run that was killed has only the second
_OWN_MEMBER = re.compile(rb"header\.json|_journal/|samples/[^\0]*\.json")
_CONNECTION_SETTINGS = ("max_connections", "max_retries", "timeout", "attempt_timeout", "cache", "batch")


def _recognises(source: Source) -> bool:
    if source.is_zip:
        return bool(_OWN_MEMBER.search(source.head))
    spec = source.first_object.get("eval")
    return isinstance(spec, dict) and {"task", "model"} <= spec.keys()


def _zipped(source: Source) -> Iterator[Json]:
    """The header, then each sample. Where a name repeats, the zip gives its last member."""
    from promptreg.importers.archives import open_zip, read_member

    with open_zip(source) as archive:
        names = dict.fromkeys(archive.namelist())
        if (header := next((name for name in _HEADERS if name in names), None)) is None:
            raise FileError(source.name, "is a zip with no header.json, so it is not a whole Inspect log.")
        for name in (header, *(n for n in names if n.startswith("samples/") and n.endswith(".json"))):
            try:
                yield parse_json(read_member(archive, name))
            except ValueError as error:
                raise FileError(source.name, f"its part {name} {error}") from None


def _read(reading: Reading) -> Trials:
    source = reading.source
    samples: Iterable[Json]
    if source.is_zip:
        samples = _zipped(source)
        log = next(samples)
    else:
        log = source.first_object
        samples = log.get("samples") or []
    spec = log["eval"]
    draft = _draft(log)
    plan = Plan(draft, spec["model"], _judges(spec), has_template="prompt" in draft.variant)
    trials: dict[tuple[str, int], Trial] = {}
    for number, sample in enumerate(samples, 1):
        trial = trial_of(sample, reading, plan)
        trial["source_row"] = number
        trials[trial["case_id"], trial["trial"]] = (
            trial  # a sample that was run again replaces its first record
        )
    if not trials:
        cause = "holds no samples. The eval stopped before its first, or was run with --no-log-samples."
        raise FileError(source.name, cause)
    absent = _absent(source, log, trials)
    every = [trial for _, trial in sorted((trials | absent).items(), key=lambda e: (len(e[0][0]), e[0]))]
    add_absent_checks(every, _scorers_that_never_answered(spec, every, reading))
    reading.notes += _notes(log, list(trials.values()), len(absent))
    return ((draft, trial) for trial in every)


def _draft(log: Json) -> RunDraft:
    spec = log["eval"]
    generation = (spec.get("model_generate_config") or {}) | ((log.get("plan") or {}).get("config") or {})
    settings = {name: value for name, value in generation.items() if name not in _CONNECTION_SETTINGS}
    if spec.get("task_args"):
        settings["task_args"] = spec["task_args"]
    return RunDraft(
        variant={"model": spec["model"], "settings": settings}
        | ({"prompt": prompt} if (prompt := _prompt(log)) else {}),
        recorded_at=cells.moment(spec.get("created")),
        commit=cells.name((spec.get("revision") or {}).get("commit")),
    )


def _prompt(log: Json) -> str:
    steps = (log.get("plan") or {}).get("steps") or []
    texts = ((step.get("params") or {}).get(key) for step in steps for key in ("template", "message"))
    return "\n\n".join(text for text in texts if isinstance(text, str))


def _judges(spec: Json) -> dict[str, str]:
    """A model-graded scorer uses its own model, else the one in its role, else the model under test."""
    judges = {}
    for scorer in spec.get("scorers") or []:
        name, options = scorer["name"].rpartition("/")[2], scorer.get("options") or {}
        role = (spec.get("model_roles") or {}).get(options.get("model_role") or "grader")
        if judge := options.get("model") or (name.startswith("model_graded") and (role or spec["model"])):
            models = judge if isinstance(judge, list) else [judge]
            judges[name] = ", ".join(str(m.get("model") if isinstance(m, dict) else m) for m in models)
    return judges


def _scorers_that_never_answered(spec: Json, trials: list[Trial], reading: Reading) -> list[str]:
    seen = {check["name"].partition(".")[0] for trial in trials for check in trial.get("checks", ())}
    names = (scorer["name"].rpartition("/")[2] for scorer in spec.get("scorers") or [])
    return [
        name
        for name in names
        if name not in seen and name not in {n.partition(".")[0] for n in reading.unreadable}
    ]


def _absent(source: Source, log: Json, trials: dict[tuple[str, int], Trial]) -> dict[tuple[str, int], Trial]:
    """A trial with no output for each that was planned and is not in the log."""
    spec = log["eval"]
    epochs = (spec.get("config") or {}).get("epochs") or 1
    ids = dict.fromkeys(case_id for case_id, _ in trials)
    listed = dict.fromkeys(
        str(cells.text(id_)) for id_ in (spec.get("dataset") or {}).get("sample_ids") or []
    )
    planned = len(listed) or _planned_count(log, epochs)
    if max(planned, len(ids)) * epochs > limits.MOST_PLANNED_TRIALS:
        raise FileError(
            source.name, f"plans over {limits.MOST_PLANNED_TRIALS:,} trials, which is past the limit."
        )
    # Some programs list positions and not ids, which still says how many there were.
    names = listed if ids.keys() <= listed.keys() else [f"absent {n + 1}" for n in range(planned - len(ids))]
    return {
        (case_id, epoch): {
            "case_id": case_id,
            "trial": epoch,
            "output": None,
            "error": "Planned, and not in the log.",
        }
        for case_id in (*ids, *names)
        for epoch in range(1, epochs + 1)
        if (case_id, epoch) not in trials
    }


def _planned_count(log: Json, epochs: int) -> int:
    """For a log that lists no ids."""
    if log.get("status") == "success":
        return int(((log.get("results") or {}).get("total_samples") or 0) // epochs)
    config, size = log["eval"].get("config") or {}, (log["eval"].get("dataset") or {}).get("samples") or 0
    limit, chosen = config.get("limit"), config.get("sample_id")
    if chosen is not None:
        return len(chosen) if isinstance(chosen, list) else 1
    return len(range(size)[slice(*limit) if isinstance(limit, list) else slice(limit)])


def _notes(log: Json, trials: list[Trial], absent: int) -> list[str]:
    status = log.get("status") or "started"
    counts = Counter(errored=sum("error" in trial for trial in trials), absent=absent)
    troubles = [f"{plural(count, 'trial')} {what}" for what, count in counts.items() if count]
    if not troubles:
        return (
            []
            if status == "success"
            else [f'Inspect\'s status is "{status}", though every planned trial is there.']
        )
    return [
        f'Inspect\'s status is "{status}", with {" and ".join(troubles)}. Its metrics leave those out; here they '
        "are incomplete and stay in the denominator."
    ]


IMPORTER = Importer("Inspect", _recognises, _read)
