import pytest

from tests.support.model import Reports


@pytest.fixture
def stage(stage):
    """Each response takes 1,000 tokens in and 100 out: $0.003 at the prices that are assumed."""
    stage.model.responder = lambda request: ["Okay.", Reports(1000, 100)]
    return stage
