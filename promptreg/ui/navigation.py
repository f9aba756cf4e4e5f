"""Offers each visitor the pages that their role reaches."""

import json
import os
from collections.abc import Sequence
from typing import NamedTuple

import streamlit as st

from promptreg.locations import APP_FOLDER
from promptreg.ui import access, show
from promptreg.ui.server import BANNER_VARIABLE, LANDING_VARIABLE


class Entry(NamedTuple):
    path: str
    title: str
    icon: str


def page_file(path: str) -> str:
    return str(APP_FOLDER / "pages" / f"{path}.py")


def navigate(entries: Sequence[Entry]) -> None:
    st.set_page_config(
        page_title="promptreg", page_icon=str(APP_FOLDER / "pages" / "icon.svg"), layout="wide"
    )
    show.frame()
    with show.errors_as_notices():
        visitor = access.visitor()
        pages = [
            st.Page(
                page_file(entry.path),
                title=entry.title,
                icon=entry.icon,
                url_path=entry.path,
                # A hidden page still runs on a deep link, and refuses by itself.
                visibility="visible"
                if visitor.may("label" if entry.path == "review" else "browse")
                else "hidden",
            )
            for entry in entries
        ]
        current = st.navigation(
            [st.Page(_land, title="promptreg", default=True, visibility="hidden"), *pages], position="top"
        )
        if visitor.role is None:
            _ask_to_sign_in(visitor)
            return
        if visitor.is_signed_in:
            _offer_sign_out(visitor)
        elif banner := os.environ.get(BANNER_VARIABLE):
            with st.container(key="account"):
                show.quiet(banner)
        current.run()


def _land() -> None:
    if not access.visitor().may("browse"):
        st.switch_page(page_file("review"))
    if landing := os.environ.get(LANDING_VARIABLE):
        st.switch_page(
            page_file("compare"),
            query_params=dict(zip(("baseline", "candidate"), json.loads(landing), strict=True)),
        )
    st.switch_page(page_file("runs"))


def _ask_to_sign_in(visitor: access.Visitor) -> None:
    if st.user.get("is_logged_in"):
        show.lead(
            "You have no role here.",
            "A role goes with a verified e-mail address. Ask your lead to add yours.",
        )
        _offer_sign_out(visitor)
        return
    show.lead(
        "Sign in to continue.",
        "Open the personal link that your lead gave you. If it was revoked, ask for a new one.",
    )
    if access.has_openid():
        st.button("Sign in with OpenID", type="primary", on_click=st.login)


def _offer_sign_out(visitor: access.Visitor) -> None:
    with st.container(horizontal=True, vertical_alignment="center", key="account"):
        if visitor.role:
            show.quiet(f"{visitor.person.name}, {visitor.role}")
        if st.button("Sign out", type="tertiary"):
            access.people().forget(visitor.person.browser or "")
            st.logout() if st.user.get("is_logged_in") else st.rerun()
