"""The first rows of a table, and what a mapping would make of them."""

from itertools import islice
from typing import Any

from promptreg.importers import cells, plain
from promptreg.importers.headers import meaning
from promptreg.importers.layout import Mapping
from promptreg.importers.reading import Reading, refusing_what_is_malformed
from promptreg.importers.source import Source
from promptreg.importers.tables.formats import open_table

_SHOWN_CHARACTERS = 200


def first_rows(source: Source, most: int = 50) -> list[dict[str, Any]]:
    with refusing_what_is_malformed(source, "a table"):
        return [row for _, row in islice(open_table(source, lambda name: bool(meaning(name))).rows(), most)]


def shortened(value: Any) -> str:
    return (cells.text(value) or "")[:_SHOWN_CHARACTERS]


def first_trials(source: Source, mapping: Mapping, most: int = 6) -> list[dict[str, str]]:
    with refusing_what_is_malformed(source, "a table"):
        trials = list(islice(plain.IMPORTER.read(Reading(source, mapping)), most))
    return [
        {
            "Run": draft.name or source.stem,
            "Case": trial["case_id"],
            "Input": shortened(trial.get("input")),
            "Output": shortened(trial.get("output")),
            "Results": ", ".join(
                f"{check['name']}: {check.get('result') or shortened(check.get('score'))}"
                for check in trial.get("checks", ())
            ),
        }
        for draft, trial in trials
    ]
