"""Commands as a Japanese keyboard types them."""

import pytest

from bot.commands.built_in import built_in_commands
from bot.commands.framework.text_syntax import find_command, own_command, read_options

COMMANDS = built_in_commands()


@pytest.mark.parametrize(
    "typed",
    [
        "／ｒｅｍｉｎｄ　ａｄｄ　１０分後　ＡＢＣ　１！",
        "＠Kith、/remind　add　ｗｈｅｎ：１０分後　text：ＡＢＣ　１！",
        "/remind add 「１０分後」 「ＡＢＣ　１！」",
    ],
)
def test_the_syntax_may_be_full_width_and_the_values_stay_as_typed(typed):
    command, rest = find_command(own_command(typed, COMMANDS, "Kith"), COMMANDS)

    assert (command.name, read_options(command, rest)) == ("remind add", {"when": "１０分後", "text": "ＡＢＣ　１！"})
