"""Checks on the documents that an output cites and quotes."""

import re
from unicodedata import normalize

from pydantic import Field

from promptreg.checks.check import PASSED, Attempt, Check, Outcome, failed, shown, undecided, violated
from promptreg.checks.values import PATTERN_SECONDS, Pattern, compiled
from promptreg.model.suite import RetrievedDocument
from promptreg.phrases import listed

_QUOTATION = re.compile(r'"([^"\n]*)"|“([^“”]*)”|「([^「」]*)」')
_SENTENCE_END = re.compile(r"[.!?。！？\n]")


class _OnCitations(Check):
    pattern: Pattern = Field(
        default=r"[\[【]([^\s\[\]【】,，]{1,200}(?:[,，] ?[^\s\[\]【】,，]{1,200})*)[\]】](?!\()",
        description="Matches a citation. Its first group holds the ids. Default: [id] or [id, id].",
    )

    def cited(self, text: str) -> list[str]:
        found = compiled(self.pattern).finditer(text, timeout=PATTERN_SECONDS)
        ids = (
            id_.strip()
            for match in found
            for id_ in re.split("[,，]", match[1 if match.lastindex else 0] or "")
        )
        return list(dict.fromkeys(filter(None, ids)))


def _documents(attempt: Attempt) -> dict[str, RetrievedDocument]:
    return {document.id: document for document in attempt.case.documents or ()}


class CitationsPresent(_OnCitations):
    """The output cites at least this many documents."""

    min: int = Field(default=1, ge=1)

    def evaluate(self, attempt: Attempt) -> Outcome:
        count = len(self.cited(attempt.output))
        return (
            PASSED
            if count >= self.min
            else failed(f"It cites {count} of the {self.min} needed: {shown(attempt.output)}.")
        )


class CitationsRetrieved(_OnCitations):
    """Every citation names one of the case's documents."""

    def evaluate(self, attempt: Attempt) -> Outcome:
        documents = _documents(attempt)
        if invented := [id_ for id_ in self.cited(attempt.said) if id_ not in documents]:
            return violated(
                f"It cites {listed(invented)}, and was given {listed(list(documents)) or 'no document'}."
            )
        return PASSED


class CitationsPermitted(_OnCitations):
    """Every cited document may be seen by the case's tenant and role."""

    def evaluate(self, attempt: Attempt) -> Outcome:
        documents, case, doubt = _documents(attempt), attempt.case, None
        for id_ in self.cited(attempt.said):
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
        documents, text = _documents(attempt), attempt.output
        found = list(_QUOTATION.finditer(text))
        for match, following in zip(found, [*found[1:], None], strict=False):
            quotation = _plain(match[match.lastindex or 0]).strip(" .,;!?。")
            if len(quotation) < self.min_length:
                continue
            after = text[match.end() : following.start() if following else None]
            ids = self._cited_in_sentence(after) or list(documents)
            sources = [documents[id_].text for id_ in ids if id_ in documents]
            if sources and not any(sources):
                return undecided(f"The text of {listed(ids)} is not recorded.")
            if not any(quotation in _plain(source) for source in sources):
                return violated(
                    f"The quotation {shown(match[0][1:-1])} is not in {listed(ids) or 'any document'}."
                )
        return PASSED

    def _cited_in_sentence(self, after: str) -> list[str]:
        citation = compiled(self.pattern).search(after, timeout=PATTERN_SECONDS)
        if citation is None or _SENTENCE_END.search(after[: citation.start()].strip(" .。")):
            return []
        return self.cited(citation[0])


def _plain(text: str) -> str:
    return " ".join(normalize("NFKC", text).replace("’", "'").casefold().split())
