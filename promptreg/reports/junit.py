"""JUnit XML. A test fails only where the gate does, so that CI's red and the exit code agree."""

import re
from collections import defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from promptreg.gate.findings import Finding
from promptreg.gate.gate import Gate
from promptreg.phrases import listed

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_TAGS = {"blocked": "failure", "needs-review": "failure", "incomplete": "error"}


def _test(suite: Element, name: str, tag: str | None, kind: str, message: str) -> None:
    test = SubElement(suite, "testcase", classname=suite.attrib["name"], name=name)
    if tag:
        SubElement(test, tag, type=kind, message=message).text = message
    else:
        SubElement(test, "system-out").text = message


def _count(element: Element) -> None:
    for attribute, tag in (
        ("tests", "testcase"),
        ("failures", "failure"),
        ("errors", "error"),
        ("skipped", "skipped"),
    ):
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))


def _add_gate(root: Element, gate: Gate) -> None:
    comparison = gate.comparison
    title = f"{comparison.candidate.suite}.{comparison.candidate.name}"
    rules = SubElement(root, "testsuite", name=f"{title}.gate")
    reasons: dict[str, list[Finding]] = defaultdict(list)
    for finding in gate.findings:
        _test(rules, finding.key, _TAGS.get(finding.status), finding.status, finding.message)
        for case_id in finding.cases if finding.is_reason else ():
            reasons[case_id].append(finding)
    cases = SubElement(root, "testsuite", name=f"{title}.cases")
    for case_id, group, before, after, failed in comparison.db.rows(
        f'SELECT case_id, "group", b_result, c_result, c_failed FROM {comparison.pairs} ORDER BY case_id'
    ):
        message = f"{group}: baseline {before or 'missing'}, candidate {after or 'missing'}"
        message += f"; fails {listed(failed)}" if failed else ""
        if found := reasons.get(case_id):
            _test(cases, case_id, _TAGS[found[0].status], found[0].rule, message)
        else:
            # A case that did not pass, and does not hold the release up, is no pass either.
            _test(cases, case_id, None if after == "pass" else "skipped", group, message)
    _count(rules)
    _count(cases)


def junit_report(gates: Sequence[Gate]) -> str:
    root = Element("testsuites", name="promptreg")
    for gate in gates:
        _add_gate(root, gate)
    _count(root)
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n'
        + _NOT_IN_XML.sub("\ufffd", tostring(root, encoding="unicode"))
        + "\n"
    )
