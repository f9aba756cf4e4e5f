import json
from pathlib import Path

import pytest

from tests.mock_provider import MockProvider


@pytest.fixture
def mock():
    with MockProvider() as server:
        yield server


@pytest.fixture
def suite(project, mock):
    """Writes suite.yaml, whose variants have the prompts "old" and "new". A number of cases makes c0, c1 and so on."""

    def write(cases=2, **fields):
        if isinstance(cases, int):
            cases = [{"case_id": f"c{n}", "input": f"q{n}"} for n in range(cases)]
        usual = {
            "name": "s",
            "provider": mock.spec(),
            "model": "m-1",
            "variants": {"baseline": {"system": "old"}, "candidate": {"system": "new"}},
            "checks": [{"type": "contains", "value": "ok"}],
            "cases": cases,
        }
        Path("suite.yaml").write_text(json.dumps(usual | fields, indent=1))
        return "suite.yaml"

    return write
