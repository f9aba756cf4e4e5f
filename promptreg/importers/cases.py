"""A case's id, input and tags, from the looser forms in which other tools keep them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from promptreg.importers import cells, transcripts
from promptreg.importers.reading import Reading
from promptreg.importers.tables.table import header_key
from promptreg.model.digests import canonical_json, digest_text
from promptreg.model.run import RunDraft
from promptreg.model.trial import SYSTEM_ROLES, Message, Trial
from promptreg.store.secrets import holds_a_key, is_connection_secret

_LONGEST_TAG = 60


def id_from(text: str) -> str:
    return digest_text(text)[:12]


def unshared_ids(choices: Sequence[Sequence[str | None]]) -> list[str]:
    """Each row's first name that no other case has. Its last name digests the whole case, so repeats share it."""
    holders = defaultdict(set)
    for names in choices:
        for name in names:
            holders[name].add(names[-1])
    return [next(name for name in names if name and len(holders[name]) == 1) for names in choices]


def identify(trials: Sequence[Trial]) -> None:
    """A trial whose `case_id` is blank is known by its input. Trials of one case are numbered in order."""
    choices = []
    for trial in trials:
        name, question = trial["case_id"], id_from(trial.get("input", ""))
        whole = id_from(canonical_json([name, *map(trial.get, ("input", "expected", "context", "declared"))]))
        choices.append([name, f"{name} {question}".strip(), f"{name} {whole}".strip()])
    attempts: Counter[str] = Counter()
    for trial, case_id in zip(trials, unshared_ids(choices), strict=True):
        attempts[case_id] += 1
        trial["case_id"], trial["trial"] = case_id, attempts[case_id]


def only_value(value: Any) -> Any:
    """{"answer": "Yes"} says no more than "Yes"."""
    return next(iter(value.values())) if isinstance(value, dict) and len(value) == 1 else value


def variables_as_text(given: dict[str, Any]) -> str:
    """Less any variable that hands a key to the provider."""
    variables = {name: value for name, value in given.items() if not is_connection_secret(name, value)}
    if len(variables) == 1:
        return transcripts.as_text(only_value(variables))
    return "\n\n".join(f"{name}: {transcripts.as_text(value)}" for name, value in sorted(variables.items()))


def turns_as_text(turns: list[Message]) -> str:
    only_a_question = len(turns) == 1 and turns[0]["role"] == "user"
    return turns[0]["content"] if only_a_question else canonical_json(turns)


def input_text(reading: Reading, draft: RunDraft, value: Any) -> str:
    """A system prompt is the variant's. Left in the input, a new prompt would make every case "edited"."""
    if turns := transcripts.as_conversation(only_value(value)):
        if turns[0]["role"] in SYSTEM_ROLES:
            reading.describe(draft, "prompt", turns.pop(0)["content"])
        return turns_as_text(turns)
    return variables_as_text(value) if isinstance(value, dict) else cells.text(value) or ""


def describe_by_metadata(trial: Trial, given: Any) -> None:
    """The set, type, priority and tags. Any other short text becomes a tag such as tier:smoke."""
    if not given or not isinstance(given, dict):
        return
    metadata = dict(given)
    if set_name := cells.name(metadata.pop("set", None)):
        trial["set"] = set_name
    if kind := cells.name(metadata.pop("type", None)):
        trial["type"] = kind
    if type(metadata.get("priority")) is int or metadata.get("priority") in ("1", "2", "3"):
        trial["priority"] = int(metadata.pop("priority"))
    tags = (cells.tags(metadata.pop("tags")) or [] if "tags" in metadata else []) + [
        f"{key}:{value}"
        for key, value in metadata.items()
        if key != "case_id"
        and isinstance(value, str)
        and len(value) <= _LONGEST_TAG
        and not holds_a_key(key, value)
    ]
    if tags:
        trial["tags"] = sorted({*tags, *trial.get("tags", ())})


def describe_by_parameters(draft: RunDraft, parameters: dict[str, Any]) -> None:
    """From the free-form notes that a tool keeps on a run."""
    settings = dict(parameters)
    for part, usual in (
        ("prompt", ("prompt", "systemprompt", "prompttemplate")),
        ("model", ("model", "modelname")),
    ):
        if key := next(
            (k for k, v in settings.items() if header_key(k) in usual and isinstance(v, str)), None
        ):
            draft.variant[part] = settings.pop(key)
    if settings:
        draft.variant["settings"] = settings
