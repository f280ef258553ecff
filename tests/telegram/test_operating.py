"""What the operator is told."""

import pytest

from init.environment import IsolatedEnvironment
from locales import Catalog, SetupError
from tests.support.telegram import FakeTelegram
from tests.support.telegram_api import TOKEN
from tests.support.telegram_spec import problems_of_call


@pytest.mark.parametrize(
    ("given", "state", "expected"),
    [
        ({}, {}, "signed in as @kithbot"),
        ({}, {"has_privacy_mode": True}, "privacy mode is on"),
        ({"bot_name": "Robin"}, {}, "see the bot as Kith, but it answers to Robin"),
        ({}, {"webhook": "https://example.org/hook"}, "has a webhook"),
        ({"telegram_token": "7000:another"}, {}, "does not accept TELEGRAM_TOKEN"),
        ({"telegram_token": "no-token"}, {}, "does not accept TELEGRAM_TOKEN"),
        ({"telegram_token": None}, {}, "Also set TELEGRAM_TOKEN"),
    ],
)
async def test_the_check_names_each_fault_and_takes_no_update(stage, given, state, expected):
    far, texts = await FakeTelegram(stage).start(), Catalog().default
    vars(far).update(state)
    registry = IsolatedEnvironment(**{name.lower(): value for name, value in far.variables.items()} | given).registry
    try:
        finding = await registry.check(registry.platforms["telegram"], texts)
    except SetupError as error:
        finding = error.explain(texts)
    await far.runner.cleanup()

    assert (expected in finding, TOKEN in finding) == (True, False)
    assert "getUpdates" not in dict(far.api.calls)


async def test_an_owner_who_adds_a_bot_in_privacy_mode_is_told_and_a_stranger_is_not(on, far):
    far.has_privacy_mode = True
    theirs, ours = (far.group(name, [on.people[name]]) for name in ("Ben", "Olga"))
    await on.settle()

    assert (theirs.shown, "privacy mode" in ours.shown[0]) == ([], True)


def test_the_fake_checks_calls_against_the_apis_description(shared_data):
    problems = problems_of_call("sendMessage", {"chat_id": 1.5, "entities": [{"type": "bold"}], "colour": 1}, None)

    assert len(problems) == 5
