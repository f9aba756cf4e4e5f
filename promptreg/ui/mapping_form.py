"""Asks which column is which, and shows what the answer would import."""

import pandas as pd
import streamlit as st

from promptreg.errors import PromptregError
from promptreg.importers.layout import UnclearColumns
from promptreg.importers.preview import first_rows, first_trials, shortened
from promptreg.importers.source import Source
from promptreg.importers.suggestion import flattened, suggest
from promptreg.ui import show

_FIELDS = {
    "case_id": ("Case id", "With none, a case is known by its input."),
    "input": ("Input", "Several are joined."),
    "output": ("Output", "One for each run, the baseline first."),
    "expected": ("Reference answer", None),
    "result": ("Pass or fail", "One for each output, in the same order."),
    "score": ("Score", "One for each output, in the same order."),
    "messages": ("Transcript", "In place of the input and the output."),
    "run": ("Run name", "Where each row says which run it belongs to."),
    "trial": ("Repeat number", "Where a case was run several times."),
}
_ROWS_SHOWN = 3


def mapping_form(source: Source, key: str) -> list[str] | None:
    """The FIELD=COLUMN texts, once the person has accepted them."""
    rows = first_rows(source)
    columns = list({column: None for row in rows for column in (*row, *flattened(row))})
    suggested = suggest(rows)
    st.dataframe(
        pd.DataFrame([{c: shortened(v) for c, v in row.items()} for row in rows[:_ROWS_SHOWN]]),
        hide_index=True,
    )
    mapping = [(field, column) for field, column in suggested if field not in _FIELDS]
    places = [place for _ in range(3) for place in st.columns(3)]
    for place, (field, (label, hint)) in zip(places, _FIELDS.items(), strict=True):
        chosen = place.multiselect(
            label,
            columns,
            [column for name, column in suggested if name == field and column in columns],
            key=f"map:{field}:{key}",
            help=hint,
            placeholder="None",
            accept_new_options=True,
        )
        mapping += [(field, column) for column in chosen or [""]]
    taken = {column for field, column in mapping if field in _FIELDS}
    mapping = [(field, column) for field, column in mapping if field in _FIELDS or column not in taken]
    try:
        trials = first_trials(source, mapping)
    except PromptregError as error:
        show.notice(error.cause.capitalize() if isinstance(error, UnclearColumns) else str(error), "bad")
        return None
    show.quiet("The first trials, as they would be imported:")
    st.dataframe(pd.DataFrame(trials), hide_index=True)
    return [f"{field}={column}" for field, column in mapping] if st.button("Import", type="primary") else None
