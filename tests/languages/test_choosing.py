"""The language follows the member's choice, then their client, then the group."""

import pytest

from bot.core.clock import MINUTE
from init import cli
from locales import Catalog, catalog
from tests.dashboard.conftest import admin, new_tab  # noqa: F401
from tests.reminders.conftest import only_pinged, wait
from tests.support.model import Refuses
from tests.transfer.test_in_a_chat import exported, imported

ENGLISH, JAPANESE = Catalog().default, Catalog().texts("ja")
NO_REMINDERS, UNKNOWN_REMINDER = "commands.remind.list.none", "reminders.unknown"


async def answered_in(world, user):
    answers = [await world.command(user, "remind list"), await world.command(user, "remind cancel", id="x")]
    [texts] = [
        each
        for each in (ENGLISH, JAPANESE)
        if [answer.text for answer in answers] == [each(NO_REMINDERS), each(UNKNOWN_REMINDER)]
    ]
    return texts


async def test_the_choice_comes_before_the_client_and_the_client_before_the_group(world):
    world.discord.locales |= {world.ben.id: "ja", world.cleo.id: "fi"}
    assert [await answered_in(world, each) for each in (world.ben, world.cleo)] == [JAPANESE, ENGLISH]

    await world.command(world.ada, "config set", key="language", value="ｊａ")
    assert [await answered_in(world, each) for each in (world.ada, world.cleo)] == [ENGLISH, JAPANESE]

    assert "English" in (await world.command(world.ben, "language", name="en")).text
    assert "日本語です" in (await world.command(world.ada, "language", name="日本語")).text
    await world.start()
    assert [await answered_in(world, each) for each in (world.ben, world.ada)] == [ENGLISH, JAPANESE]

    assert "`ja` (日本語)" in (await world.command(world.ben, "language", name="../klingon")).text
    assert await answered_in(world, world.ben) == ENGLISH
    await world.command(world.ben, "language", name="auto")
    assert await answered_in(world, world.ben) == JAPANESE


async def test_the_model_is_told_of_a_choice_after_the_prompt_that_all_share(world):
    await world.prompt(author=world.cleo)
    await world.command(world.ben, "language", name="ja")

    assert (await world.prompt()).endswith("[Ben has chosen to be answered in 日本語 (ja).]")
    assert "日本語" not in await world.prompt(author=world.cleo)
    assert len({str(each.body["messages"][0]) for each in world.model.requests}) == 1


async def test_a_notice_is_in_the_language_of_whoever_asked(world):
    await world.command(world.ben, "language", name="ja")
    for asker, texts in ((world.ben, JAPANESE), (world.cleo, ENGLISH)):
        world.model.will(Refuses(401))
        await world.say(asker, "@bot hello")
        assert world.general.messages[-1].text == texts("chat.failed.unauthorised")


async def test_a_reminder_is_set_and_posted_in_japanese(world):
    await world.command(world.ben, "language", name="ja")
    weekly = await world.command(world.ben, "remind add", when="毎週月曜　９時", text="ゴミ出し")
    assert "Mon" not in weekly.text
    assert "9:00" in weekly.text

    await world.command(world.ben, "remind add", when="1分後", text="お茶")
    await wait(world, MINUTE)
    assert only_pinged(world, world.ben)
    assert "リマインダー" in world.general.messages[-1].text


async def test_a_choice_is_shown_exported_and_erased(world):
    await world.say(world.ben, "hello")
    await world.command(world.ben, "language", name="ja")
    assert JAPANESE("commands.language.kept", language="ja") in (await world.command(world.ben, "privacy view")).text

    archive = await exported(world, world.ben)
    elsewhere = world.discord.channel(world.discord.server("Marina", admins=[world.ada]), "deck")
    await imported(world, world.ben, archive, elsewhere)
    assert (await world.command(world.ben, "remind list", elsewhere)).text == JAPANESE(NO_REMINDERS)
    await world.command(world.ben, "privacy erase", elsewhere, confirm=True)

    await world.command(world.ben, "privacy erase", confirm=True)
    assert world.query("SELECT id FROM members WHERE language IS NOT NULL OR language_set_at > 0") == []
    assert await answered_in(world, world.ben) == ENGLISH


async def test_the_dashboard_follows_the_same_order(stage, new_tab, admin):  # noqa: F811
    async def language(tab, path, wanted):
        return (await tab.request("GET", path, headers={"Accept-Language": wanted})).soup.html["lang"]

    assert [await language(new_tab(), "/dashboard/" + page, "ja-JP") for page in ("sign-in", "nowhere")] == ["ja", "ja"]
    await stage.configure(language="ja")
    assert [await language(admin, "overview", wanted) for wanted in ("fi", "fi, en;q=0.5")] == ["ja", "en-US"]
    await stage.command(stage.ada, "language", name="ja")
    assert await language(admin, "overview", "en") == "ja"


def test_the_command_line_follows_the_shell(monkeypatch, capsys):
    monkeypatch.setenv("LANGUAGE", "ja")
    monkeypatch.setattr(cli.interpreter, "tune", lambda: None)
    with pytest.raises(SystemExit):
        cli.main(["--help"])

    assert JAPANESE("cli.about")[:10] in capsys.readouterr().out
    assert JAPANESE("cli.about") != ENGLISH("cli.about")


async def test_adding_a_language_is_adding_a_folder(stage, tmp_path, monkeypatch):
    (folder := tmp_path / "locales").mkdir()
    (folder / "en-US").symlink_to(catalog.FOLDER / "en-US")
    monkeypatch.setattr(catalog, "FOLDER", folder)
    read, load = [], catalog.load_templates
    monkeypatch.setattr(catalog, "load_templates", lambda language: read.append(language) or load(language))
    await stage.start()

    (folder / "es" / "commands").mkdir(parents=True)
    (folder / "es" / "language.toml").write_text('name = "Español"', "utf-8")
    texts = f'about = "Tu idioma"\nown = "Hablas {{language}}."\noption.name = "{"largo " * 20}"'
    (folder / "es" / "commands" / "language.toml").write_text(texts, "utf-8")
    await stage.start()
    [command] = [each for each in stage.discord.api.commands if each["name"] == "language"]
    assert command["description_localizations"] == {"es-ES": "Tu idioma", "es-419": "Tu idioma"}
    assert "description_localizations" not in command["options"][0]

    read.clear()
    await stage.start()
    assert (read, stage.discord.api.calls.count("set_commands")) == (["en-US"], 2)

    assert (await stage.command(stage.ben, "language", name="español")).text == "Hablas Español."
    assert (await stage.command(stage.ben, "remind list")).text == ENGLISH(NO_REMINDERS)
    await stage.configure(language="es")
