"""LLM Comparator's files: two runs, and a judge's preference between them."""

from typing import Any

from promptreg.errors import FileError
from promptreg.importers import cells, transcripts
from promptreg.importers.cases import identify, input_text
from promptreg.importers.reading import Importer, Rating, Reading, Trials
from promptreg.importers.source import Source
from promptreg.model.run import RunDraft
from promptreg.model.trial import Trial

_JUDGE = "LLM Comparator judge"


def _recognises(source: Source) -> bool:
    document = source.first_object
    return (
        "models" in document
        and isinstance(document.get("examples"), list)
        and source.mentions("output_text_a")
    )


def _read(reading: Reading) -> Trials:
    document = reading.source.first_object
    examples, models = document["examples"], document["models"]
    if len(models) != 2:
        raise FileError(reading.source.name, f'should name two "models", and names {len(models)}.')
    drafts = [RunDraft(cells.name(model["name"])) for model in models]
    for draft, side in zip(drafts, "ab", strict=True):
        trials = [_trial(example, side, number, reading, draft) for number, example in enumerate(examples, 1)]
        identify(trials)
        attempts = [(trial["case_id"], trial["trial"]) for trial in trials]
        yield from ((draft, trial) for trial in trials)
    reading.ratings += [
        Rating(
            drafts[0],
            *attempt,
            rater=reading.scoring.rater or _JUDGE,
            value=cells.number(example.get("score")),
            comment=_rationale(example),
            rival=drafts[1],
            is_judge=True,
        )
        for example, attempt in zip(examples, attempts, strict=True)
        if "score" in example
    ]
    reading.note(
        "A score above 0 is the judge's choice of the first model, below 0 of the second, and 0 a tie."
    )
    if any(example.get("custom_fields") for example in examples):
        reading.note("Left out: custom_fields.")


def _trial(example: dict[str, Any], side: str, number: int, reading: Reading, draft: RunDraft) -> Trial:
    trial: Trial = {
        "case_id": "",
        "source_row": number,
        "input": input_text(reading, draft, example["input_text"]),
        "tags": cells.tags(example.get("tags")) or [],
    }
    transcripts.set_reply(trial, example.get(f"output_text_{side}"))
    return trial


def _rationale(example: dict[str, Any]) -> str | None:
    """From a rating that saw the outputs in the file's order, so that its A and B mean the same."""
    ratings = (r for r in example.get("individual_rater_scores") or [] if isinstance(r, dict))
    return next((cells.text(r.get("rationale")) for r in ratings if not r.get("is_flipped")), None)


IMPORTER = Importer("LLM Comparator", _recognises, _read)
