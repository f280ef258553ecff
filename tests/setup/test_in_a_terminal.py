import stat

import pytest

from tests.setup.conftest import CTRL_C, CTRL_U, DOWN, ENTER, ESCAPE, KEY, UP
from tests.support import graph, pigeon
from tests.support.env_files import read_by_all
from tests.support.model import Gate, Refuses, Reports
from tests.support.process import finish, spawn
from tests.support.telegram import FakeTelegram

PROVIDER, MODEL, BUDGET, PLATFORM = "Who provides", "Which model?", "How much may", "Where should Kith chat?"
MENU, HAS_A_MODEL = "What do you want to change?", "LLM_PROVIDER=lmstudio\nLLM_MODEL=test-model\n"


def saved(folder):
    return {name: value for name, value in read_by_all((folder / ".env").read_text()).items() if value}


async def test_a_newcomer_gets_to_discord_despite_wrong_answers(stage, keyed, start_setup, tmp_path):
    keyed.will(Refuses(404, "no such model"))
    keyed.will("Hello, \x1b[2Jeveryone!")
    intent, stage.discord.api.application_flags = stage.discord.api.application_flags, 0
    terminal = start_setup(("tests.setup.with_a_hosted_fake", keyed.url))

    await terminal.choose(PROVIDER, "openrouter")
    await terminal.answer("API key", f"'{KEY}'{ENTER}")
    await terminal.sees("Leave out quotes")
    terminal.child.send(f"{CTRL_U}a-wrong-key{ENTER}")
    await terminal.sees("The key was refused")
    await terminal.answer("API key", KEY + ENTER)
    await terminal.choose(MODEL, "filler-7")
    await terminal.sees("does not have this model")
    await terminal.choose(MODEL, "good")
    await terminal.sees("Hello, [2Jeveryone!")
    await terminal.answer(BUDGET, UP + ENTER)
    await terminal.answer("Budget, as in", "lots" + ENTER)
    await terminal.sees("That is not a budget")
    await terminal.answer("Budget, as in", ESCAPE)
    await terminal.answer(BUDGET, ENTER)
    await terminal.answer(PLATFORM, ENTER)
    await terminal.answer("Bot token", "a-wrong-token" + ENTER)
    await terminal.sees("does not accept this token")
    await terminal.answer("Bot token", stage.discord.token + ENTER)
    await terminal.sees("Intent is off")
    stage.discord.api.application_flags = intent
    await terminal.answer("Bot token", ENTER)

    assert await terminal.status() == 0
    assert saved(tmp_path) == {
        "LLM_PROVIDER": "openrouter",
        "LLM_MODEL": "good-model",
        "LLM_API_KEY": KEY,
        "BUDGET_INSTALLATION": "$5/day, $50/month",
        "DISCORD_TOKEN": stage.discord.token,
    }
    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600
    for wanted in ("$0.50 in, $2.00 out", "oauth2/authorize?client_id=", f"cd {tmp_path}", "kith run"):
        assert wanted in terminal.shown
    for unwanted in (KEY, "a-wrong-key", "a-wrong-token", stage.discord.token, "old-model", "text-embedding"):
        assert unwanted not in terminal.shown


async def test_a_running_server_is_found_and_the_bot_then_answers(stage, start_setup, tmp_path):
    terminal = start_setup(LMSTUDIO_HOST=stage.model.url)

    await terminal.answer(PROVIDER, ENTER)
    await terminal.answer(MODEL, ENTER)
    await terminal.sees("costs nothing")
    await terminal.answer(BUDGET, ENTER)
    await terminal.sees(PLATFORM)
    assert saved(tmp_path)["BUDGET_INSTALLATION"] == "$5/day, $50/month"
    terminal.child.send(ESCAPE)
    await terminal.answer(BUDGET, DOWN + ENTER)
    await terminal.answer(PLATFORM, UP + ENTER)

    assert await terminal.status() == 0
    assert "kith chat" in terminal.shown
    assert saved(tmp_path)["BUDGET_INSTALLATION"] == "2m tokens/day"
    assert (await finish(await spawn(tmp_path, EMBEDDINGS="off"), "hi")).out == "Okay.\n"


async def test_another_server_replaces_a_broken_one_and_never_gets_its_key(keyed, nowhere, start_setup, tmp_path):
    keyed.listed = []
    keyed.has_a_public_list = True
    lines = ["# mine", "LLM_PROVIDER=antropic", "LLM_MODEL=m", "LLM_API_KEY=the-old-key", "BUDGET_INSTALLATION=$1/day"]
    (tmp_path / ".env").write_text("\n".join(lines))
    terminal = start_setup(LLM_API_KEY="the-shells-key")

    await terminal.sees("LLM_PROVIDER is not valid")
    await terminal.answer(MENU, ENTER)
    await terminal.choose(PROVIDER, "another")
    await terminal.answer("address", nowhere + ENTER)
    await terminal.sees("cannot be reached")
    await terminal.answer("address", CTRL_U + keyed.url.removesuffix("/v1") + ENTER)
    await terminal.answer("The model's name", "typed-model" + ENTER)
    await terminal.answer("API key", KEY + ENTER)
    await terminal.sees("also sets LLM_API_KEY")
    await terminal.answer(MENU, ENTER)

    assert await terminal.status() == 0
    assert keyed.keys_seen == {"", KEY}
    assert (tmp_path / ".env").read_text().splitlines() == [
        "# mine",
        "LLM_PROVIDER=openai",
        "LLM_MODEL=typed-model",
        f"LLM_API_KEY={KEY}",
        "BUDGET_INSTALLATION=$1/day",
        f"LLM_BASE_URL={keyed.url}",
    ]


async def test_a_new_provider_leaves_no_old_address_and_ctrl_c_keeps_it(stage, keyed, start_setup, tmp_path):
    (tmp_path / ".env").write_text(f"LLM_BASE_URL={stage.model.url}\nLLM_MODEL=m\nLLM_API_KEY=the-old-key\n")
    terminal = start_setup(("tests.setup.with_a_hosted_fake", keyed.url))

    await terminal.answer(MENU, ENTER)
    await terminal.choose(PROVIDER, "openrouter")
    await terminal.answer("API key", ENTER)
    await terminal.sees("Type an answer")
    terminal.child.send(KEY + ENTER)
    await terminal.choose(MODEL, "good")
    await terminal.answer(BUDGET, CTRL_C)

    assert await terminal.status() == 130
    assert "LLM_MODEL" in terminal.shown.partition("Stopped. These are saved")[2]
    assert saved(tmp_path) == {"LLM_PROVIDER": "openrouter", "LLM_MODEL": "good-model", "LLM_API_KEY": KEY}
    assert keyed.keys_seen == {KEY}


async def test_while_the_model_is_asked_typing_is_unseen_and_ctrl_c_writes_nothing(stage, start_setup, tmp_path):
    stage.model.will(gate := Gate())
    terminal = start_setup(LMSTUDIO_HOST=stage.model.url)

    await terminal.answer(PROVIDER, ENTER)
    await terminal.answer(MODEL, ENTER)
    await gate.reached.wait()
    terminal.child.send("a-key-pasted-early")
    terminal.child.send(CTRL_C)

    assert await terminal.status() == 130
    assert "Nothing was changed" in terminal.shown
    assert "pasted-early" not in terminal.shown
    assert list(tmp_path.glob(".env*")) == []


async def test_the_cloud_api_is_added_to_what_is_there(stage, start_setup, tmp_path):
    cloud = await graph.FakeCloud(stage).start()
    (tmp_path / ".env").write_text(HAS_A_MODEL + "OWNER_IDS=123456789012345678\n")
    terminal = start_setup(WHATSAPP_API_BASE=stage.variables["WHATSAPP_API_BASE"])

    await terminal.answer(MENU, DOWN * 2 + ENTER)
    await terminal.answer(PLATFORM, DOWN * 3 + ENTER)
    await terminal.answer("App secret", graph.APP_SECRET + ENTER)
    await terminal.answer("Your own number", "07700 900123" + ENTER)
    await terminal.answer("Your own number", f"{CTRL_U}+44 7700 900123{ENTER}")
    await terminal.answer("Phone number ID", graph.PHONE_ID + ENTER)
    await terminal.answer("Access token", "a-wrong-token" + ENTER)
    await terminal.sees("does not accept this access token")
    await terminal.answer("Phone number ID", ENTER)
    await terminal.answer("Access token", graph.TOKEN + ENTER)
    await terminal.answer(MENU, ENTER)

    assert await terminal.status() == 0
    await cloud.stop()
    variables = saved(tmp_path)
    assert variables["OWNER_IDS"] == "123456789012345678,+447700900123"
    assert (variables["WHATSAPP_TOKEN"], variables["HTTP_PORT"]) == (graph.TOKEN, "8080")
    assert variables["WHATSAPP_VERIFY_TOKEN"] in terminal.shown


async def test_a_plugins_platform_is_asked_for_by_its_variables(stage, start_setup, tmp_path):
    far = await pigeon.FakePigeon(stage).start()
    (tmp_path / "pigeon.py").write_text(pigeon.PLATFORM)
    (tmp_path / ".env").write_text(HAS_A_MODEL)
    terminal = start_setup(PLUGINS_DIR=str(tmp_path))

    await terminal.answer(MENU, DOWN * 2 + ENTER)
    await terminal.answer(PLATFORM, DOWN * 4 + ENTER)
    await terminal.answer("The server's address", far.url + ENTER)
    await terminal.answer("Token", pigeon.TOKEN + ENTER)
    await terminal.sees("signed in as kith-bot")
    await terminal.answer("Your own user id", "olga" + ENTER)
    await terminal.answer(MENU, ENTER)

    assert await terminal.status() == 0
    await far.runner.cleanup()
    assert far.variables.items() <= saved(tmp_path).items()
    assert pigeon.TOKEN not in terminal.shown


async def test_telegrams_owner_writes_to_the_bot_and_picks_their_name(stage, start_setup, tmp_path):
    far = await FakeTelegram(stage).start()
    far.has_privacy_mode, olga = True, far.user("Olga")
    (tmp_path / ".env").write_text(HAS_A_MODEL)
    terminal = start_setup(TELEGRAM_API_BASE=far.variables["TELEGRAM_API_BASE"])

    await terminal.answer(MENU, DOWN * 2 + ENTER)
    await terminal.answer(PLATFORM, DOWN + ENTER)
    await terminal.answer("Bot token", far.variables["TELEGRAM_TOKEN"] + ENTER)
    await terminal.sees("privacy mode is on")
    far.say(far.private(olga), olga, "/start")
    await terminal.answer("Send the bot a private message", ENTER)
    await terminal.answer("Which of these is you?", ENTER)
    await terminal.answer(MENU, ENTER)

    assert await terminal.status() == 0
    await far.runner.cleanup()
    assert (saved(tmp_path)["OWNER_IDS"], len(far.updates)) == (f"telegram:{olga.id}", 1)
    assert f"Olga (@olga_tg), telegram:{olga.id}" in terminal.shown
    assert "kith run" in terminal.shown.partition("Kith is ready")[2]


async def test_a_linked_device_is_paired(start_setup, tmp_path):
    pytest.importorskip("tests.support.linked_device", exc_type=ImportError)
    (tmp_path / ".env").write_text(HAS_A_MODEL)
    terminal = start_setup(("tests.whatsapp_device.with_a_fake_phone", "pairs"))

    await terminal.answer(MENU, DOWN * 2 + ENTER)
    await terminal.answer(PLATFORM, DOWN * 2 + ENTER)
    await terminal.sees("Paired with")
    await terminal.answer("Your own number", "+447700900123" + ENTER)
    await terminal.answer(MENU, ENTER)

    assert await terminal.status() == 0
    assert saved(tmp_path)["OWNER_IDS"] == "+447700900123"
    assert "kith run" in terminal.shown.partition("Kith is ready")[2]
    assert "OWNER_IDS" not in terminal.shown  # nobody is sent to edit the file


async def test_an_account_that_needs_a_passkey_is_told_so(start_setup, tmp_path):
    pytest.importorskip("tests.support.linked_device", exc_type=ImportError)
    (tmp_path / ".env").write_text(HAS_A_MODEL)
    terminal = start_setup(("tests.whatsapp_device.with_a_fake_phone", "wants a passkey"))

    await terminal.answer(MENU, DOWN * 2 + ENTER)
    await terminal.answer(PLATFORM, DOWN * 2 + ENTER)
    await terminal.answer(PLATFORM, CTRL_C)

    assert await terminal.status() == 130
    assert "passkey" in terminal.shown.partition("✗")[2]


async def test_a_server_that_cuts_prompts_is_saved_with_the_size_that_it_keeps(stage, start_setup, tmp_path):
    stage.model.responder = lambda _: ["OK", Reports(2050, 1)]
    terminal = start_setup(LMSTUDIO_HOST=stage.model.url)

    await terminal.answer(PROVIDER, ENTER)
    await terminal.answer(MODEL, ENTER)
    await terminal.sees("kept only 2,050 tokens")
    await terminal.answer(BUDGET, ENTER)
    await terminal.answer(PLATFORM, UP + ENTER)

    assert await terminal.status() == 0
    assert saved(tmp_path)["LLM_CONTEXT_TOKENS"] == "2050"


async def test_esc_leads_back_to_the_menu_and_out_with_nothing_changed(start_setup, tmp_path):
    (tmp_path / ".env").write_text("LLM_PROVIDER=local")
    terminal = start_setup()

    await terminal.answer(MENU, ENTER)
    await terminal.choose(PROVIDER, "another")
    await terminal.answer("address", "127.0.0.1:port" + ENTER)
    await terminal.sees("✗")
    for question in ("address", PROVIDER, MENU):
        await terminal.answer(question, ESCAPE)

    assert await terminal.status() == 0
    assert (tmp_path / ".env").read_text() == "LLM_PROVIDER=local"


@pytest.mark.slow
async def test_with_no_terminal_it_says_so(tmp_path):
    result = await finish(await spawn(tmp_path, "setup"))

    assert (result.status, result.out) == (1, "")
    assert "needs a terminal" in result.err


async def test_a_plugins_providers_are_offered_with_their_models_and_with_or_without_a_key(
    keyed, start_setup, tmp_path
):
    (folder := tmp_path / "elsewhere").mkdir()
    (folder / "acme.py").write_text(
        f"""
from bot.plugins import ModelInfo, Plugin
plugin = Plugin("acme")
plugin.compatible_provider("acme", "{keyed.url}")

@plugin.provider("parrot", models={{"parrot-1": ModelInfo(input_price=0, output_price=0)}})
async def complete(call):
    return "Squawk."
"""
    )
    (tmp_path / ".env").write_text(f"{HAS_A_MODEL}PLUGINS_DIR={folder}\nBUDGET_INSTALLATION=1usd/day\n")
    terminal = start_setup()

    for provider, key, model, greeting in [("acme", KEY, "good-model", "Okay."), ("parrot", "", "parrot-1", "Squawk.")]:
        await terminal.answer(MENU, DOWN * (provider == "parrot") + ENTER)
        await terminal.choose(PROVIDER, provider)
        await terminal.answer("Enter if it needs none", key + ENTER)
        await terminal.choose(MODEL, model * (provider == "acme"))
        await terminal.sees(greeting)
    await terminal.answer(MENU, ENTER)

    assert await terminal.status() == 0
    assert (saved(tmp_path)["LLM_PROVIDER"], saved(tmp_path)["LLM_MODEL"]) == ("parrot", "parrot-1")
    assert "LLM_API_KEY" not in saved(tmp_path)
