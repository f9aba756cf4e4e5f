import pytest

from tests.mock_provider import MockProvider


@pytest.fixture
def mock():
    with MockProvider() as server:
        yield server
