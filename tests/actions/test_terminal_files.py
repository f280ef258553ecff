from dataclasses import replace

import pytest

from bot.platforms.terminal.actions import TerminalActions
from tests.actions.support import PICTURE


@pytest.mark.parametrize("name", ["../../up.png", "..", "", "a`b\x1b\0.png", "猫" * 300 + ".png"])
async def test_a_file_stays_in_the_folder_and_overwrites_nothing(tmp_path, name):
    shown, folder = [], tmp_path / "data" / "downloads"
    for data in (b"one", b"two"):
        await TerminalActions(shown.append, folder).send_file("", replace(PICTURE, name=name, data=data), "", key="")

    saved = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {(path.parent, path.read_bytes()) for path in saved} == {(folder, b"one"), (folder, b"two")}
    assert set(shown) == {f"📎 `{path}`" for path in saved}
