"""Puts text on a page. Streamlit's own text elements read Markdown, so no user's or model's text goes to them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path
from typing import Any, ParamSpec

import streamlit as st
from streamlit.components.v2.types import ComponentRenderer

from promptreg.errors import PromptregError
from promptreg.reports import html
from promptreg.ui.access import require

Parameters = ParamSpec("Parameters")
_ASSETS = Path(__file__).parent / "assets"
_CHART_BUTTONS = {"displayModeBar": False}


def markup(*parts: str) -> None:
    st.html(f'<div class="pr">{"".join(parts)}</div>')


def part(template: str, macro: str, *arguments: Any, **named: Any) -> None:
    markup(html.part(template, macro, *arguments, **named))


def notice(message: str, tone: str = "plain") -> None:
    part("basics", "notice", message, tone)


def lead(sentence: str, detail: str | None = None) -> None:
    part("basics", "lead", sentence, detail)


def quiet(sentence: str) -> None:
    part("basics", "quiet", sentence)


def chart(title: str, figure: Any) -> None:
    part("basics", "heading", title)
    st.plotly_chart(figure, config=_CHART_BUTTONS, key=f"chart:{title}")


def after_rerun(message: str, tone: str = "good") -> None:
    """Draws the whole page again, with this message on top."""
    st.session_state["message"] = (message, tone)
    st.rerun()


@contextmanager
def errors_as_notices() -> Iterator[None]:
    try:
        yield
    except PromptregError as error:
        notice(str(error), "bad")
    except Exception:
        logging.getLogger(__name__).exception("A page failed")
        notice("This could not be shown. The terminal that runs promptreg has the details.", "bad")


@cache
def _styles() -> str:
    return f"<style>{html.stylesheet()}{(_ASSETS / 'dashboard.css').read_text(encoding='utf-8')}</style>"


def frame() -> None:
    st.html(_styles())
    component("address")(key="address_history")


def page(ability: str) -> Callable[[Callable[[], None]], None]:
    """Runs a page's body at once, for a visitor who has the ability."""

    def run(body: Callable[[], None]) -> None:
        with st.container(key="message"):
            if message := st.session_state.pop("message", None):
                notice(*message)
        with errors_as_notices():
            require(ability)
            body()

    return run


def fragment(ability: str) -> Callable[[Callable[Parameters, None]], Callable[Parameters, None]]:
    """A part of a page that reruns alone, and so has to check the visitor again."""

    def decorate(body: Callable[Parameters, None]) -> Callable[Parameters, None]:
        @wraps(body)
        def checked(*arguments: Parameters.args, **named: Parameters.kwargs) -> None:
            with errors_as_notices():
                require(ability)
                body(*arguments, **named)

        return st.fragment(checked)

    return decorate


@cache
def component(name: str) -> ComponentRenderer:
    files = {kind: _ASSETS / f"{name}.{kind}" for kind in ("js", "css")}
    code = {kind: file.read_text(encoding="utf-8") for kind, file in files.items() if file.exists()}
    return st.components.v2.component(
        f"promptreg_{name}", js=code["js"], css=code.get("css"), isolate_styles=False
    )
