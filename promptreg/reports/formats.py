"""Every kind of report, for the terminal and the downloads alike."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from promptreg.gate.gate import Gate
from promptreg.redaction import Masker
from promptreg.reports.json_report import dumps, gate_json
from promptreg.reports.junit import junit_report
from promptreg.reports.markdown import markdown_report


class Report(NamedTuple):
    title: str
    suffix: str
    render: Callable[[Sequence[Gate], Masker], str]

    def write(self, gates: Sequence[Gate], mask: Masker) -> str:
        return self.render([gate.masked(mask) for gate in gates], mask)


def _html(gates: Sequence[Gate], mask: Masker) -> str:
    from promptreg.reports.html_report import html_report

    return html_report(gates, mask)


REPORTS = {
    "html": Report("HTML report", ".html", _html),
    "markdown": Report("Markdown", ".md", markdown_report),
    "junit": Report("JUnit XML", ".xml", lambda gates, _: junit_report(gates)),
    "json": Report("JSON", ".json", lambda gates, mask: dumps(gate_json(gates, mask))),
}
