"""The dashboard's navigation. Start it with "promptreg ui" or "streamlit run app.py"."""

import streamlit as st

from promptreg.ui import guard
from promptreg.ui.navigation import Entry, navigate
from promptreg.ui.server import opening_browser

PAGES = (
    Entry("runs", "Runs", ":material/list:"),
    Entry("compare", "Compare", ":material/compare:"),
    Entry("review", "Review", ":material/visibility_off:"),
    Entry("decision", "Decision", ":material/gavel:"),
    Entry("history", "History", ":material/timeline:"),
    Entry("judges", "Judges", ":material/balance:"),
)


def main() -> None:
    navigate(PAGES)


app = st.App(main, middleware=guard.MIDDLEWARE, routes=guard.ROUTES, lifespan=opening_browser)
