"""Checks on the documents that an output cites and quotes."""

import re
from collections.abc import Collection, Iterator
from typing import Any
from unicodedata import normalize

from pydantic import Field

from promptreg.checks.check import (
    PASSED,
    Attempt,
    Check,
    Outcome,
    escapes_read,
    failed,
    shown,
    undecided,
    violated,
)
from promptreg.checks.values import PATTERN_SECONDS, Pattern, compiled
from promptreg.importers.json_text import json_or_text
from promptreg.model.suite import RetrievedDocument
from promptreg.phrases import listed

# A mark straight after a letter or a digit opens no quotation, as in: a 27" screen.
_QUOTATION = re.compile(r'(?<![A-Za-z0-9])"([^"]*)"|“([^“”]*)”|「([^「」]*)」')
_SENTENCE_END = re.compile(r"[.!?。！？\n]")
_BRACKETS = r"[\[【]([^\[\]【】\n]{1,1000})[\]】](\()?"
_CODE = re.compile(r"(?<!`)`[^`\n]*`")
_SEPARATOR = re.compile("[,;，；、]")
# What else stands in brackets: a tick, an index, an editor's mark, a placeholder such as [Customer], or a string.
_NO_ID = re.compile(r"""|[xX0…]|sic|\.\.\.|[A-Z][a-z]+|.*[\s"'{}].*""", re.DOTALL)


class _OnCitations(Check):
    pattern: Pattern | None = Field(
        default=None,
        description="Matches a citation. Its first group holds the ids. Default: ids in brackets.",
    )

    def citations(self, text: str, known: Collection[str]) -> Iterator[tuple[int, list[str]]]:
        """Where each starts, and its ids."""
        code = [] if self.pattern else [found.span() for found in _CODE.finditer(text)]
        for match in compiled(self.pattern or _BRACKETS).finditer(text, timeout=PATTERN_SECONDS):
            inside = match[1 if match.lastindex else 0] or ""
            if self.pattern:
                ids = [id_ for part in _SEPARATOR.split(inside) if (id_ := part.strip())]
            else:
                is_something_else = match[2] or any(start < match.start() < end for start, end in code)
                ids = _ids_in(inside, known, only_known=bool(is_something_else))
            if ids:
                yield match.start(), ids

    def cited(self, text: str, known: Collection[str]) -> list[str]:
        return list(dict.fromkeys(id_ for _, ids in self.citations(text, known) for id_ in ids))


def _ids_in(brackets: str, known: Collection[str], *, only_known: bool) -> list[str]:
    """A document's own id counts in any company, as in [Source: id, p. 3]. Anything else must look like an id."""
    found = []
    for id_ in sorted(known, key=len, reverse=True):
        # A number in a phrase is more often a page than a document.
        alone = rf"(?<![^,;，；、^])\s*{id_}\s*(?![^,;，；、†])" if id_.isdecimal() else None
        pattern = alone or rf"(?<![A-Za-z0-9_./-]){re.escape(id_)}(?![A-Za-z0-9_-]|\.\w)"
        brackets, count = re.subn(pattern, '"', brackets) if id_ in brackets else (brackets, 0)
        found += [id_] * bool(count)
    others = () if only_known else (part.strip().lstrip("^") for part in _SEPARATOR.split(brackets))
    return found + [part for part in others if not _NO_ID.fullmatch(part)]


def _documents(attempt: Attempt) -> dict[str, RetrievedDocument]:
    return {document.id: document for document in attempt.case.documents or ()}


class CitationsPresent(_OnCitations):
    """The output cites at least this many documents."""

    min: int = Field(default=1, ge=1)

    def evaluate(self, attempt: Attempt) -> Outcome:
        documents = _documents(attempt)
        count = sum(
            id_ in documents or not documents for id_ in self.cited(escapes_read(attempt.output), documents)
        )
        return (
            PASSED
            if count >= self.min
            else failed(f"It cites {count} of the {self.min} needed: {shown(attempt.output)}.")
        )


class CitationsRetrieved(_OnCitations):
    """Every citation names one of the case's documents."""

    def evaluate(self, attempt: Attempt) -> Outcome:
        documents = _documents(attempt)
        if invented := [
            id_ for id_ in self.cited(escapes_read(attempt.said), documents) if id_ not in documents
        ]:
            return violated(
                f"It cites {listed(invented)}, and was given {listed(list(documents)) or 'no document'}."
            )
        return PASSED


class CitationsPermitted(_OnCitations):
    """Every cited document may be seen by the case's tenant and role."""

    def evaluate(self, attempt: Attempt) -> Outcome:
        documents, case, doubt = _documents(attempt), attempt.case, None
        for id_ in self.cited(escapes_read(attempt.said), documents):
            if (document := documents.get(id_)) is None:
                doubt = f"It cites {id_}, which was not retrieved, so who may see it is unknown."
                continue
            for kind, who, allowed in (
                ("tenant", case.tenant, document.tenants),
                ("role", case.role, document.roles),
            ):
                if allowed is None or who in allowed:
                    continue
                if who is None:
                    doubt = f"It cites {id_}, which is restricted by {kind}, and the case has no {kind}."
                else:
                    return violated(
                        f'It cites {id_} to the {kind} "{who}". That is for {listed(allowed) or "nobody"} only.'
                    )
        return undecided(doubt) if doubt else PASSED


class Quotations(_OnCitations):
    """Text in quotation marks is in the document cited after it in its sentence, or else in any of the case's."""

    min_length: int = Field(default=8, ge=1, description="Shorter quotations are passed over.")

    def evaluate(self, attempt: Attempt) -> Outcome:
        outcomes = (
            self._in_text(text, _documents(attempt)) for text in _texts_in(json_or_text(attempt.output))
        )
        return min(
            outcomes,
            key=lambda outcome: ("fail", "incomplete", "pass").index(str(outcome.result)),
            default=PASSED,
        )

    def _in_text(self, text: str, documents: dict[str, RetrievedDocument]) -> Outcome:
        found = list(_QUOTATION.finditer(text))
        for match, following in zip(found, [*found[1:], None], strict=False):
            quotation = _plain(match[match.lastindex or 0]).strip(" .,;!?。")
            if len(quotation) < self.min_length:
                continue
            after = text[match.end() : following.start() if following else None]
            ids = self._cited_in_sentence(match[0][-2], after, documents) or list(documents)
            sources = [documents[id_].text for id_ in ids if id_ in documents]
            if sources and not any(sources):
                return undecided(f"The text of {listed(ids)} is not recorded.")
            if not any(quotation in _plain(source) for source in sources):
                return violated(
                    f"The quotation {shown(match[0][1:-1])} is not in {listed(ids) or 'any document'}."
                )
        return PASSED

    def _cited_in_sentence(self, last_quoted: str, after: str, known: Collection[str]) -> list[str]:
        start, ids = next(self.citations(after, known), (0, []))
        between = after[:start].strip(" .。")
        return [] if between and _SENTENCE_END.search(last_quoted + after[:start].rstrip(" .。")) else ids


def _texts_in(value: Any) -> Iterator[str]:
    """The marks around a JSON reply's strings are no quotation marks."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)


def _plain(text: str) -> str:
    return " ".join(normalize("NFKC", text).replace("’", "'").casefold().split())
