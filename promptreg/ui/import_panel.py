"""Import by drag and drop."""

import streamlit as st

from promptreg.importers.source import Source
from promptreg.ui import shared, show


@show.fragment("decide")
def import_panel() -> None:
    uploads = st.session_state.get("uploads", 0)
    suite = st.text_input("Suite", placeholder="default")
    files = st.file_uploader("Eval results", accept_multiple_files=True, key=f"runs:{uploads}")
    if files:
        sources = [Source(file.name, content=file.getvalue()) for file in files]
        with st.spinner("Importing"):
            imported = shared.project().import_runs(*sources, suite=suite, prefix_with_file=True)
        st.session_state["uploads"] = uploads + 1
        show.after_rerun("\n".join([*imported.in_words(), *imported.notes]))
