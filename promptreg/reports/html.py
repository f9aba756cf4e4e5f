"""Renders the templates that the pages and the HTML report share. Every value is escaped."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from promptreg import phrases
from promptreg.compare import changes, spending
from promptreg.compare.comparison import SIDES
from promptreg.compare.pairing import GROUPS, WORST_FIRST
from promptreg.importers.json_text import json_or_text
from promptreg.importers.transcripts import as_conversation
from promptreg.model.digests import short
from promptreg.model.triage import FINDING_WORDS
from promptreg.reports import html_text
from promptreg.reports.case_view import diffed

_FOLDER = Path(__file__).parent / "templates"
# A status is a word and an icon as well as a colour.
LOOKS = {
    **dict.fromkeys(
        ("pass", "both_pass", "met", "no-regression", "keep", "adopt", "cleared", "graded"), ("✓", "good")
    ),
    **dict.fromkeys(("fail", "both_fail", "reject", "worse", "confirmed"), ("✗", "bad")),
    **dict.fromkeys(("blocked", "broken", "advise against"), ("⊘", "bad")),
    **dict.fromkeys(("incomplete", "missing", "get more evidence", "undecided"), ("?", "warn")),
    **dict.fromkeys(("needs-review", "revise", "weigh it", "keep (override)"), ("!", "warn")),
    "regressed": ("▼", "bad"),
    "fixed": ("▲", "good"),
    "edited": ("≠", "warn"),
    "flaky": ("≈", "warn"),
    "equivalent": ("=", "plain"),
}


def look(status: str) -> tuple[str, str]:
    return LOOKS.get(status, ("○", "plain"))


def words(status: str) -> str:
    return status.replace("_", " ").replace("-", " ")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
        auto_reload=False,
    )
    environment.filters |= {"count": "{:,}".format, "short": short, "words": words}
    environment.globals |= {
        "say": phrases,
        "text": html_text,
        "changes": changes,
        "spending": spending,
        "look": look,
        "diffed": diffed,
        "json_or_text": json_or_text,
        "as_conversation": as_conversation,
        "zip": zip,
        "SIDES": SIDES,
        "GROUPS": GROUPS,
        "WORST_FIRST": WORST_FIRST,
        "FINDING_WORDS": FINDING_WORDS,
    }
    return environment


def part(template: str, macro: str, *arguments: Any, **named: Any) -> Markup:
    """Calls one macro of a template."""
    module = _environment().get_template(f"{template}.html").module
    return Markup(getattr(module, macro)(*arguments, **named).strip())


def page(template: str, **values: Any) -> str:
    return _environment().get_template(f"{template}.html").render(values)


@cache
def stylesheet() -> str:
    return (_FOLDER / "style.css").read_text(encoding="utf-8")
