from repositories.installation import state
from tests.support.database import only_on_sqlite
from tests.support.disk import full_disk
from tests.support.loopback import eventually


@only_on_sqlite
async def test_what_is_said_on_a_full_disk_is_stored_and_answered_once_there_is_room(family, monkeypatch, caplog):
    monkeypatch.setattr(state, "PROBE_SECONDS", 0.01)
    with full_disk():
        family.whatsapp.say(family.group, family.ben, "we sail at noon")
        family.whatsapp.say(family.group, family.cleo, "@bot when?")
        await eventually(lambda: "whatsapp_event_put_off" in caplog.text)

    await eventually(lambda: family.group.shown == ["Okay."])
    assert family.stored[0] == "we sail at noon"
