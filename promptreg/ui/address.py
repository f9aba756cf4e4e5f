"""The address bar holds the view, so that a pasted link opens the same one."""

from collections.abc import Callable, Collection, Mapping
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from promptreg.ui import show


def put(name: str, value: str | None) -> None:
    if not value:
        st.query_params.pop(name, None)
    elif st.query_params.get(name) != value:
        st.query_params[name] = value


def linked(name: str, options: Collection[str] | None = None, default: str | None = None) -> dict[str, Any]:
    """The arguments that tie a widget to a query parameter, whose value is then the widget's."""
    key, given = f"address:{name}", st.query_params.get(name)
    if given and options is not None and given not in options:
        show.notice(
            f'The link asks for {name} "{given}", which is not here, so that part of it is ignored.', "warn"
        )
        put(name, given := None)
    wanted = given or default
    if key not in st.session_state or st.session_state[key] != wanted:
        st.session_state[key] = wanted
    return {
        "key": key,
        "on_change": lambda: put(name, None if st.session_state[key] == default else st.session_state[key]),
    }


def flag(name: str, widget: Callable[..., bool], label: str) -> bool:
    """A checkbox or a toggle."""
    key = f"address:{name}"
    st.session_state[key] = st.query_params.get(name) == "yes"
    return widget(label, key=key, on_change=lambda: put(name, "yes" if st.session_state[key] else None))


def link_to(page: str, **fixed: str | None) -> Callable[..., str]:
    def link(**more: str) -> str:
        return f"/{page}?{urlencode({name: value for name, value in (fixed | more).items() if value})}"

    return link


def switch(name: str, labels: Mapping[str, str]) -> str:
    """A row of choices, of which the first is the default."""
    chosen = st.segmented_control(
        name.capitalize(),
        labels,
        format_func=labels.__getitem__,
        required=True,
        label_visibility="collapsed",
        **linked(name, labels, next(iter(labels))),
    )
    return str(chosen)
