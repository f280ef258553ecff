import pytest

from tests.contract.conftest import chat, model, on, start  # noqa: F401
from tests.contract.drivers import Telegram


@pytest.fixture
def kind():
    return Telegram


@pytest.fixture
def far(on):  # noqa: F811
    return on.far
