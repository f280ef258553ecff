"""The manual's provider, import format and platform. The platform also runs through tests/contract."""

import asyncio
import json

import httpx
import pytest
from aiohttp import web

from bot.plugins import IncomingMessage, Member, Plugin, Role, TextPlatform, Variable
from init.environment import Environment, load_environment
from locales import SetupError
from tests.contract.drivers import Pigeon
from tests.support.discord_objects import File
from tests.support.graph import free_port
from tests.support.loopback import eventually
from tests.support.pigeon import FORMAT, PLATFORM, PROVIDER, TOKEN, plugin_of
from tests.support.process import kith


@pytest.fixture
async def on(stage, monkeypatch):
    await (driver := Pigeon(stage)).set_up(monkeypatch)
    stage.more_variables["DISCORD_TOKEN"] = ""
    yield driver
    await stage.kill()
    await driver.tear_down()


def install(world, **sources):
    (folder := world.data_dir / "plugins").mkdir(parents=True, exist_ok=True)
    for name, source in sources.items():
        (folder / f"{name}.py").write_text(source, "utf-8")


def acme(on, model="acme-1"):
    return {"LLM_PROVIDER": "acme", "LLM_BASE_URL": on.far.url, "LLM_MODEL": model, "LLM_API_KEY": "acme-key"}


async def test_a_provider_is_retried_metered_and_held_to_the_budget_even_without_a_price(on, stage):
    await stage.start(plugins=[plugin_of(PROVIDER)], BUDGET_INSTALLATION="$0.02/day", **acme(on, "unpriced"))
    chat, on.far.model_faults = await on.open("Family"), [503]

    for _ in range(5):
        await on.say(chat, "Ben", "@bot hello")

    assert on.replies(chat)[0] == "From Acme."
    assert 1 <= on.replies(chat).count("From Acme.") == len(on.far.generated) - 1 <= 3  # each is assumed to cost $0.007
    assert {each["key"] for each in on.far.generated} == {"acme-key"}


async def test_a_provider_falls_back_can_be_chosen_and_takes_own_keys_only_if_it_says_so(on, stage):
    plugin = plugin_of(PROVIDER)

    @plugin.provider("ambient")
    async def streams(call):
        call.write("Ambi")
        call.write("ent.")
        return "Ambient."

    more = {"LLM_MORE_KEYS": "ambient=none", "LLM_FALLBACKS": "ambient/one", "LLM_GROUP_MODELS": "ambient/two"}
    await stage.start(plugins=[plugin], ALLOWED_HOSTS=on.far.url.removeprefix("http://"), **acme(on), **more)
    chat, on.far.model_faults = await on.open("Family"), [401]
    await on.say(chat, "Ben", "@bot hello")
    assert (on.replies(chat), len(on.far.generated)) == (["Ambient."], 1)
    assert "ambient/two" in await on.command(chat, "Olga", "model set", model="ambient/two")

    await on.command("olga", "Olga", "group create Mine")
    refusal = await on.command("olga", "Olga", "model key", provider="ambient", key="junk", model="one")
    assert ("acme" in refusal, "ambient" in refusal) == (True, False)
    await on.command("olga", "Olga", "model key", provider="acme", url=on.far.url, key="her-key", model="acme-1")
    assert on.far.generated[-1]["key"] == "her-key"


async def test_doctor_checks_a_provider_and_a_platform_from_dot_env_and_hides_the_token(on, stage):
    install(stage, acme=PROVIDER, pigeon=PLATFORM)
    (stage.data_dir.parent / ".env").write_text(f"PIGEON_URL={on.far.url}\nPIGEON_TOKEN={TOKEN}\n")

    well = await kith(stage, "doctor", PIGEON_URL="", PIGEON_TOKEN="", **acme(on))
    wrong = await kith(stage, "doctor", PIGEON_TOKEN="a-wrong-token", **acme(on))

    assert (well.status, "signed in as kith-bot" in well.out, "acme-1" in well.out) == (0, True, True), well
    assert (wrong.status, "Pigeon does not work: no such token: [secret]" in wrong.out) == (1, True), wrong


def test_a_plugins_variable_is_not_taken_for_a_misspelling_and_a_missing_one_is_named(stage, tmp_path):
    (file := tmp_path / ".env").write_text(f"DATA_DIR={stage.data_dir}\nMATRIX2_TOKEN=x\n")
    with pytest.raises(SetupError, match="misspelt"):
        load_environment(file)

    install(stage, pigeon=PLATFORM.replace("PIGEON_TOKEN", "MATRIX2_TOKEN"))
    environment = load_environment(file)

    assert environment.platforms == ["pigeon"]
    with pytest.raises(SetupError) as missing:
        environment.registry.settings(environment.registry.platforms["pigeon"], None)
    assert missing.value.values["names"] == "PIGEON_URL"
    assert environment.model_copy(update={"matrix_homeserver": "https://a.example"}).platforms == ["matrix", "pigeon"]


@pytest.mark.parametrize(
    ("source", "old", "taken"),
    [
        (PROVIDER, 'provider("acme"', 'provider("openai"'),
        (PROVIDER, 'provider("acme"', 'provider("local"'),
        (FORMAT, '"pigeon-log", title', '"whatsapp", title'),
        (PLATFORM, '= "pigeon",', '= "discord",'),
        (PLATFORM, '= "pigeon",', '= "none",'),  # it would map itself with AUTO_MAP=none
        (PLATFORM, 'Variable("PIGEON_URL"', 'Variable("LLM_API_KEY"'),
    ],
    ids=range(6),
)
def test_a_name_that_is_taken_leaves_the_plugin_out(source, old, taken):
    [left_out] = Environment().extended({}, [plugin_of(source.replace(old, taken))]).plugins

    assert f"""'{taken.split('"')[1]}' is taken""" in left_out.cause


async def test_a_plugin_that_is_left_out_for_a_command_runs_neither_its_platform_nor_its_provider(on, stage):
    clash = '\n@plugin.command("help")\nasync def handler(call): ...\n'
    stage.plugins = [plugin_of(PLATFORM + clash)]
    await stage.start(DISCORD_TOKEN=stage.discord.token)
    assert stage.supervisor.running() == {"discord": True, "pigeon": False}

    with pytest.raises(SetupError, match="no_provider"):
        await stage.start(plugins=[plugin_of(PROVIDER + clash)], **acme(on))
    await stage._opened.aclose()


async def test_an_import_joins_the_live_chat_without_repeats_deleted_messages_or_those_who_opted_out(on, stage):
    await stage.start()
    chat = await on.open("Family")
    live, gone = await on.say(chat, "Ben", "said live"), await on.say(chat, "Ben", "the code is 4711")
    await on.delete(chat, "Ben", gone)
    await on.command(chat, "Cleo", "privacy optout")
    old = [{"user": who.lower(), "name": who, "text": text} for who, text in [("Ben", "ok")] * 2 + [("Cleo", "psst")]]
    lines = [{"pigeon_log": 1, "chat": chat, "title": chat}]
    lines += [each | {"at": "2024-05-01T12:00"} for each in (*old, live, gone)]
    (file := stage.data_dir.parent / "log.txt").write_text("\n".join(map(json.dumps, lines)))
    install(stage, log=FORMAT)

    dry = await kith(stage, "import", file, "--group", "Family", "--dry-run")
    assert ("Pigeon log" in dry.out, stage.query("SELECT text FROM messages")) == (True, [("said live",)]), dry
    for added in (2, 0):
        assert json.loads((await kith(stage, "import", file, "--group", "Family", "--json")).out)["added"] == added

    assert sorted(stage.query("SELECT text FROM messages")) == [("ok",), ("ok",), ("said live",)]


async def test_an_import_in_a_chat_detects_the_format_and_a_damaged_file_is_refused_whole(stage):
    await stage.start(plugins=[plugin_of(FORMAT)])
    line = {"user": "1", "name": "Ines", "text": "the boat is called Heron", "at": "2024-05-01T12:00"}
    log = f'{{"pigeon_log": 1, "chat": "7", "title": "Crew"}}\n{json.dumps(line)}\n'.encode()

    damaged = await stage.command(stage.ada, "import", file=File("log.txt", log + b"{oops"), confirm=True)
    assert ("message 2" in damaged.text, stage.query("SELECT text FROM messages")) == (True, [])

    await stage.command(stage.ada, "import", file=File("log.txt", log), confirm=True)
    assert "called Heron" in await stage.prompt(text="what is the boat called?")


async def test_a_platform_keeps_nothing_of_strangers_outlasts_an_outage_and_reminds(on, stage):
    on.far.outages = 1
    await stage.start()
    await on.command("Theirs", "Ben", "group create Theirs")
    await on.say("Theirs", "Ben", "@bot hello")
    assert (stage.query("SELECT text FROM messages"), stage.model.requests) == ([], [])

    chat = await on.open("Family")
    assert "the group chat 'Family'" in await on.prompt(chat)
    await on.command(chat, "Ben", "remind add", when="in 5 minutes", text="feed the birds")
    stage.clock.advance(6 * 60_000)
    await on.restart()
    await eventually(lambda: "feed the birds" in on.replies(chat)[-1])


async def test_a_webhook_is_mounted_counts_for_health_and_speaks_for_no_other_platform(stage):
    plugin, seen = Plugin("hook"), []

    @plugin.platform
    class Hook(TextPlatform):
        name, variables = "hook", (Variable("HOOK_SECRET"),)

        async def send(self, conversation_id, text, **_):
            return "1"

        async def webhook(self, request, inbox):
            with pytest.raises(ValueError, match="must begin with 'hook:'"):
                await inbox.deleted("discord:1", ["2"])
            who, answer = await request.text(), asyncio.get_running_loop().create_future()

            async def acknowledge(reply):
                answer.set_result(reply.text)
                return True

            now, line = self.context.clock(), "/group create One"
            await inbox.pressed(
                IncomingMessage(self.channel(1, "One"), who, Member(who, "Olga"), line, now, Role.OWNER), acknowledge
            )
            seen.append(inbox.command_menus(Role.MEMBER)[None])
            return web.Response(text=await answer)

    port = free_port()
    await stage.start(plugins=[plugin], HOOK_SECRET="x", HTTP_PORT=port, OWNER_IDS="hook:olga")
    await eventually(lambda: stage.bot.intake.serves("hook:1", "", False))
    async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http:
        stranger, owner = [await http.post("/webhooks/hook", content=who) for who in ("hook:ben", "hook:olga")]
        health = await http.get("/healthz")

    assert ("now belongs" in stranger.text, "now belongs" in owner.text) == (False, True)
    assert (health.json(), stage.supervisor.running()) == ({"status": "ok"}, {"discord": True, "hook": True})
    assert "memory" in seen[0]
