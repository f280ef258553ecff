import asyncio

import pytest

from bot.jobs.periodic import PeriodicTask
from bot.providers.errors import ModelError, ModelErrorKind


@pytest.mark.parametrize(("longest", "expected"), [(30, [10, 20, 30, 5, 10]), (0, [5, 5, 5, 5, 5])])
async def test_a_failing_chore_backs_off_as_far_as_it_may_until_it_works_again(monkeypatch, longest, expected):
    down = ModelError(ModelErrorKind.UNREACHABLE, "down")
    outcomes, pauses = [down, KeyError("a bug"), down, None, down, asyncio.CancelledError()], []

    async def work():
        if error := outcomes.pop(0):
            raise error

    async def sleep(seconds):
        pauses.append(seconds)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    with pytest.raises(asyncio.CancelledError):
        await PeriodicTask("test", work, 5, longest).repeat()

    assert pauses == expected
