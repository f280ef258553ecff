from tests.support.loopback import eventually


async def test_a_reply_that_waits_for_its_turn_to_be_sent_outlives_a_restart(unstarted):
    family = unstarted
    family.pair(send_interval=3600)
    await family.start()
    await family.enable(family.group)
    family.whatsapp.say(family.group, family.ben, "Kith, hello")
    await eventually(lambda: family.world.query("SELECT 1 FROM turns WHERE state = 'delivering'"))
    await family.world.kill()
    family.pair(send_interval=0)
    await family.start()

    assert await eventually(lambda: family.group.shown) == ["Okay."]


async def test_on_a_shared_number_the_owners_private_answers_do_not_go_to_the_other_person(family):
    me = family.whatsapp.bot
    await family.start(OWNER_IDS=f"whatsapp:{me.phone}")
    plumber = family.whatsapp.dm(family.whatsapp.person("Plumber"))
    await family.say(me, "/group select Family", plumber)
    await family.say(me, "/group invite", plumber)

    assert "now belongs" in plumber.shown[0]
    assert not any("code:" in text for text in plumber.shown)
