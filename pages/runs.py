"""Every past run, and where new ones come in."""

import streamlit as st

from promptreg.phrases import plural
from promptreg.ui import access, shared, show
from promptreg.ui.import_panel import import_panel
from promptreg.ui.run_table import run_table


@show.page("browse")
def runs() -> None:
    catalog = shared.catalog()
    if catalog.listings:
        show.lead(
            f"{plural(len(catalog.current()), 'run')} in {plural(len(catalog.suites()), 'suite')}.",
            "Tick two to compare them.",
        )
        run_table()
    else:
        show.lead(
            "No runs yet.", 'Drop a file of eval results below, or run "promptreg demo" to look around first.'
        )
    if access.visitor().may("decide"):
        st.subheader("Import", anchor=False)
        import_panel()
