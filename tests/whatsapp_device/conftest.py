import pytest


class Family:
    """The WhatsApp group Family, with the owner `olga`, the admin `ada`, and the members `ben` and `cleo`."""

    def __init__(self, world, whatsapp, monkeypatch):
        self.world, self.model, self.whatsapp, self._monkeypatch = world, world.model, whatsapp, monkeypatch
        self.olga, self.ada, self.ben, self.cleo = people = [
            whatsapp.person(name) for name in ("Olga", "Ada", "Ben", "Cleo")
        ]
        self.group = whatsapp.group("Family", people, admins=[self.ada])
        world.more_variables |= {"OWNER_IDS": f"+{self.olga.phone.partition('@')[0]}", "DISCORD_TOKEN": ""}
        self.pair()

    def pair(self, **options):
        self.whatsapp.attach(self.world, self._monkeypatch, **options)

    async def start(self, **variables):
        await self.world.start(**variables)
        await self.settle()

    async def enable(self, group):
        await self.say(self.olga, f"/group create {group.name}", group)
        assert "now belongs to" in group.shown[0]
        group.sent.clear()

    async def settle(self):
        await self.whatsapp.settle()
        await self.world.settle()

    async def say(self, person, text, chat=None, **more):
        event = self.whatsapp.say(chat or self.group, person, text, **more)
        await self.settle()
        return event

    async def post(self, person, content, chat=None, **more):
        event = self.whatsapp.post(chat or self.group, person, content, **more)
        await self.settle()
        return event

    @property
    def stored(self):
        """What people have said, as the database has it."""
        rows = self.world.query("SELECT text FROM messages WHERE rule <> 'own_message' ORDER BY seq")
        return [text for (text,) in rows]


@pytest.fixture
async def unstarted(stage, monkeypatch):
    from tests.support.linked_device import FakeWhatsApp  # it skips the test if neonize cannot be loaded

    whatsapp = FakeWhatsApp(stage.clock)
    yield Family(stage, whatsapp, monkeypatch)
    await stage.kill()
    assert whatsapp.violations == []


@pytest.fixture
async def family(unstarted):
    await unstarted.start()
    await unstarted.enable(unstarted.group)
    return unstarted
