"""/setup"""


def stored(world):
    return dict(world.query("SELECT key, value FROM settings")), world.query("SELECT label FROM access_rules")


async def test_one_form_sets_a_server_up_and_begins_from_what_is_set(stage):
    lounge = stage.discord.channel(stage.server, "lounge")
    await stage.start(LLM_GROUP_MODELS="other")
    assert not (await stage.command(stage.ben, "setup")).responses[0].get("custom_id")

    form = await stage.command(stage.ada, "setup")
    answers = {"timezone": "new york", "model": ["openai/other"], "channels": [lounge.id], "budget": "$5/month"}
    assert "America/New_York" in (await stage.submit(form, **answers)).text
    await stage.say(stage.ben, "@bot hello")
    await stage.say(stage.ben, "@bot hello", lounge)
    assert [request.body["model"] for request in stage.model.requests] == ["other"]
    assert "of $5.00" in (await stage.command(stage.ben, "usage")).text

    await stage.command(stage.ada, "model set", model="other", fallbacks="default")
    before, form = stored(stage), await stage.command(stage.ada, "setup")
    assert form.fields == answers | {"language": ["en-US"], "timezone": "America/New_York"}
    await stage.submit(form)
    assert stored(stage) == before

    await stage.submit(form, channels=[], budget="", model=["default"])
    assert stored(stage) == ({"language": '"en-US"', "timezone": '"America/New_York"', "budget": '"none"'}, [])


async def test_one_bad_answer_saves_nothing_and_the_good_ones_are_handed_back(world):
    form = await world.command(world.ada, "setup")
    answer = await world.submit(form, timezone="Atlantis", budget="$5/month", channels=[world.general.id])

    assert stored(world) == ({}, [])
    assert "`timezone` takes" in answer.text
    assert "budget:$5/month" in answer.text
    await world.command(world.ada, "setup", channels=f"discord:{world.general.id}#general", budget="$5/month")
    assert stored(world) == ({"budget": '"$5/month"'}, [("general",)])
