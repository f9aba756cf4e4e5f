"""Users' and models' text as HTML that shows it as written and fetches nothing."""

import json
import re
from collections.abc import Iterable
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from promptreg.compare.diffs import Span
from promptreg.importers.json_text import json_or_text

# With these rules off, an image, a link or a tag stays the text that it was.
_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "breaks": True, "maxNesting": 100})
    .enable("table")
    .disable(["image", "link", "autolink", "reference", "entity", "lheading"])
)
# Past this, laying out Markdown makes the next case noticeably late.
_LONGEST_MARKDOWN = 20_000
# The parser drops what is nested past its limit.
_TOO_DEEP = re.compile(r"^(?:[ \t>*+-]|\d{1,9}[.)]){60}[^-\n]", re.MULTILINE)


def indented(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def readable(value: Any) -> str:
    """Text as it is, and data, or text that spells data, as indented JSON."""
    data = json_or_text(value) if isinstance(value, str) else value
    return data if isinstance(data, str) else indented(data)


def raw(text: str) -> Markup:
    return Markup('<div class="raw">{}</div>').format(text)


def rendered(text: str) -> Markup:
    if not isinstance(data := json_or_text(text), str):
        return raw(indented(data))
    if len(text) > _LONGEST_MARKDOWN or _TOO_DEEP.search(text):
        return raw(text)
    return Markup(f'<div class="prose">{_MARKDOWN.render(text)}</div>')


def marked(spans: Iterable[Span], tag: str) -> Markup:
    """Changed spans inside <del> or <ins>."""
    return Markup(
        "".join(f"<{tag}>{escape(text)}</{tag}>" if changed else escape(text) for text, changed in spans)
    )
