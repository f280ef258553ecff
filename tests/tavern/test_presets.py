"""A preset decides the order of the prompt and the values in the request."""

from tests.support.model import Refuses
from tests.tavern.files import bring, card, entry, in_order, preset, rows, world_info

PROMPTS = [
    {"identifier": "main", "content": "MAIN for {{char}}{{setvar::tone::dry}}"},
    {"identifier": "style", "name": "Style", "content": "STYLE {{getvar::tone}}"},
    {"identifier": "off", "content": "UNUSED"},
    {"identifier": "deep", "content": "DEEP", "injection_position": 1, "injection_depth": 1},
    {"identifier": "jailbreak", "content": "CLOSING"},
    {"identifier": "prefill", "name": "Prefill", "role": "assistant", "content": "Sure!"},
]


async def test_a_preset_routes_the_prompt_until_it_is_turned_off(world):
    await world.configure(instructions="PERSONA")
    await bring(world, world_info(entry("sea", "BEFORE"), entry("sea", "AFTER", position=1)))
    order = "charDescription main -off -worldInfoAfter deep chatHistory worldInfoBefore style jailbreak prefill"
    values = {"temperature": 0.4, "top_p": 0.8, "top_k": 40, "min_p": 0, "openai_max_tokens": 222, "top_a": 7}
    secrets = {"proxy_password": "sealedword", "custom_include_headers": "sealedword", "novel": {"k": "sealedword"}}
    values |= {"claude_model": "big", "stream_openai": True, "wrap_in_quotes": False, "send_if_empty": ""}
    document = preset(*order.split(), prompts=PROMPTS, wi_format="<lore>{0}</lore>", **values, **secrets)

    report = await bring(world, document, "Dry.json")
    prompt, request = await world.prompt(text="the sea"), world.model.requests[-1]

    assert in_order(
        prompt, "PERSONA", "MAIN for Kith", "DEEP", "the sea", "<lore>BEFORE</lore>", "STYLE dry", "CLOSING"
    )
    assert not any(each in prompt for each in ("UNUSED", "AFTER", "Sure!"))
    assert [each["role"] for each in request.messages] == ["system", "user"]
    sent = [request.body.get(name) for name in ("temperature", "top_p", "top_k", "max_tokens", "min_p", "top_a")]
    assert sent == [0.4, 0.8, 40, 222, None, None]
    assert in_order(
        report, "secret: proxy_password, custom_include_headers", "range: top_a", "fields: novel.", "Prefill"
    )
    assert b"sealedword" not in world.stored_bytes() + report.encode()

    await world.configure(temperature=0.9)
    world.model.will(Refuses(400, "Unrecognized request argument supplied: top_k"))
    await world.prompt()
    assert [world.model.requests[-1].body.get(name) for name in ("temperature", "top_p", "top_k")] == [0.9, 0.8, None]
    assert "temperature is not used" in (await world.command(world.ada, "preset view")).text

    await bring(world, preset("main", prompts=[{"identifier": "main", "content": "OTHER"}]), "Other.json")
    assert in_order(await world.prompt(text="no history slot"), "OTHER", "no history slot")
    await world.command(world.ada, "preset remove", name="other")
    assert "No preset is in use" in (await world.command(world.ada, "preset view")).text
    before = rows(world)
    await bring(world, document, "Renamed.json")
    assert rows(world) == before
    assert "MAIN" in await world.prompt()
    await world.command(world.ada, "preset off")
    assert "MAIN" not in await world.prompt()
    assert "top_p" not in world.model.requests[-1].body


async def test_a_preset_applies_where_it_was_imported_until_an_admin_widens_it(world):
    tavern, quiet = (world.discord.channel(world.server, name) for name in ("tavern", "quiet"))

    async def followed_in():
        channels = {"general": world.general, "tavern": tavern, "quiet": quiet}
        return [name for name, channel in channels.items() if "MAIN" in await world.prompt(channel)]

    report = await bring(world, preset("main", prompts=PROMPTS, openai_max_tokens=222), "Dry.json", tavern)
    assert "this conversation only" in report
    assert await followed_in() == ["tavern"]
    assert [request.body["max_tokens"] for request in world.model.requests] == [4000, 222, 4000]

    await world.command(world.ada, "preset off", quiet)
    await world.command(world.ada, "preset use", tavern, name="dry", scope="group")
    assert await followed_in() == ["general", "tavern"]
    await world.command(world.ada, "preset use", quiet, name="dry")
    await world.command(world.ada, "preset off", scope="group")
    assert await followed_in() == []


async def test_a_preset_orders_the_sections_of_a_card(world):
    sections = {"description": "LOOKS", "personality": "MOOD", "scenario": "PLACE", "mes_example": "<START>\nSAMPLE"}
    book = {"entries": [{"keys": ["sea"], "content": "OWN LORE of {{char}}"}]}
    await bring(world, card(system_prompt="RULES", post_history_instructions="LAST", character_book=book, **sections))

    assert "OWN LORE" not in await world.prompt(text="the sea")
    await world.command(world.ada, "persona default", name="Mira")
    prompt = await world.prompt(text="the sea")
    assert in_order(prompt, "OWN LORE of Mira", "RULES", "LOOKS", "MOOD", "PLACE", "SAMPLE", "the sea", "LAST")

    order = "dialogueExamples scenario -charPersonality charDescription main chatHistory jailbreak"
    await bring(world, preset(*order.split(), prompts=PROMPTS, scenario_format="({{char}} is at {{scenario}})"))
    prompt = await world.prompt(text="again")
    assert in_order(prompt, "SAMPLE", "(Mira is at PLACE)", "LOOKS", "RULES", "again", "LAST")
    assert not any(each in prompt for each in ("MOOD", "MAIN", "CLOSING", "OWN LORE"))
