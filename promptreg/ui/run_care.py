"""Renaming, archiving and deleting one run."""

import streamlit as st

from promptreg.custody.housekeeping import archive_run, delete_run, rename_run, what_rests_on
from promptreg.ui import access, shared, show


def run_care(titles: dict[str, str], ticked: list[str]) -> None:
    with st.expander("Rename, archive or delete a run", on_change="rerun", key="run_care") as panel:
        if not panel.open:
            return
        access.require("decide")
        ids, workspace = list(titles), shared.project().workspace
        run = shared.catalog().run(
            st.selectbox("Run", ids, ids.index((ticked or ids)[0]), titles.__getitem__)
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input("New name", run.name, key=f"name:{run.id}")
            if st.button("Rename"):
                rename_run(workspace, run, name)
                show.after_rerun(f"Renamed {run.name} to {name.strip()}.")
            if st.button("Restore" if run.listing.archived else "Archive"):
                archive_run(workspace, run, archived=not run.listing.archived)
                show.after_rerun(f"{'Restored' if run.listing.archived else 'Archived'} {run.name}.")
        if resting := what_rests_on(workspace, run):
            show.notice(f"This run is the evidence for {resting}. Archiving hides it and keeps that.", "warn")
        with st.container(horizontal=True, vertical_alignment="center"):
            label = "Delete it even so, with that evidence" if resting else "Delete its trials for good"
            is_sure = st.checkbox(label, key=f"sure:{run.id}:{bool(resting)}")
            if st.button("Delete", disabled=not is_sure):
                delete_run(workspace, run, force=bool(resting))
                show.after_rerun(f"Deleted {run.name}.")
