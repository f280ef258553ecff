"""A group with something in every table, and archives in memory."""

import io
import json
import zipfile

from bot.config.registry import built_in_settings
from bot.core.clock import system_clock
from bot.services.import_validation import row_validators
from bot.transfer.archive.exporter import ArchiveExporter
from bot.transfer.importer import FileImporter
from bot.transfer.validation import ImportOptions, validate_file
from repositories.personas.personas import Persona
from repositories.transfer.archive.selection import ArchiveSelection
from tests.discord_platform.test_rich_messages import poll
from tests.support.discord_objects import File
from tests.transfer.exports import TEXTS

LAST = "(SELECT MAX(seq) FROM messages WHERE author_id <> 'self')"
# For what would take another platform, a plugin or an outage to come about.
OTHER_ROWS = (
    f"INSERT INTO message_data SELECT id, {LAST}, 0, 'mood', 0, '{{\"calm\":true}}' FROM groups",
    f"INSERT INTO break_checks SELECT {LAST}, id FROM groups",
    f"INSERT INTO attachment_readings SELECT id, {LAST}, 0, 'a.png', 'picture', 'a gull', '', '', 0 FROM groups",
    "INSERT INTO former_names SELECT group_id, id, 'Benjamin', 1 FROM members WHERE name = 'Ben'",
    "INSERT INTO name_ties SELECT group_id, 'name:1', id FROM members WHERE name = 'Ben'",
    """INSERT INTO plugin_data (group_id, plugin, member_id, key, value, conversation_id, sharing)
       SELECT group_id, 'tally', author_id, 'points', '3', conversation_id, 1 FROM messages LIMIT 1""",
    "INSERT INTO access_rules SELECT id, 'tool:web_search', 'role', 'discord:5', 'Crew', 1 FROM groups",
    """INSERT INTO model_keys SELECT 'key', group_id, id, 'own', 'openai', 'tern', NULL, NULL, 'sealedword', '{}', 0
       FROM members WHERE name = 'Ben'""",
    "INSERT INTO lorebooks SELECT id, 'b', 'Coast', NULL, 1, '{}', 0, '' FROM groups",
    'INSERT INTO lore SELECT id, \'e\', \'b\', 0, \'{"keys":["sea"],"content":"Salt."}\' FROM groups',
    "INSERT INTO presets SELECT id, 'p', 'Dry', '[]', '{\"top_p\":0.5}', '{}', 0 FROM groups",
    "INSERT INTO mcp_servers SELECT id, 'tides', 'tides.example', 'sealedword', 'sealedword', 0, 0 FROM groups",
)


async def fill(world):
    """Return the channel `staff`, which only Ada can read."""
    ada, ben, general = world.ada, world.ben, world.general
    staff = world.discord.channel(world.server, "staff", is_hidden=True)
    staff.viewers[ada] = True
    world.discord.set_hidden(staff, True)
    await world.say(ada, "staffword", staff)
    await world.command(ada, "memory add", staff, text="stafffact")
    await world.configure(timezone="Europe/Lisbon")
    await world.command(ada, "reset")
    world.discord.delete(await world.say(ben, "regret"))
    await world.say(world.cleo, "cleoword")
    boat = await world.say(ben, "the boat is called Petrel")
    world.discord.vote(await world.say(ada, "", poll=poll()), ben, 2)
    await world.settle()
    await world.command(ada, "scene rewind", message=boat.id)
    await world.command(ada, "scene undo")
    world.model.will("First answer.")
    world.model.will("Second answer.")
    await world.say(ben, "@bot hello")
    await world.command(ben, "retry")
    await world.settle()
    await world.command(ben, "memory add", text="Ben sails on Sundays")
    await world.command(ada, "memory add", text="a mistake")
    await world.command(ada, "memory forget", id=world.query("SELECT id FROM facts WHERE text = 'a mistake'")[0][0])
    await world.command(ada, "notes set", key="port", value="Leixões")
    await world.command(ada, "notes jot", part="plan", value="paint the hull")
    await world.typed(ben, "/appearance set red cap")
    await world.command(ben, "names add", nickname="Skipper")
    await world.command(ben, "remind zone", name="Asia/Tokyo")
    await world.command(ben, "remind add", when="every monday at 9:00", text="check the ropes")
    await world.command(ada, "notes add", list="stores", items="tar, twine")
    await world.command(ada, "notes tick", list="stores", items="tar")
    await world.command(ben, "docs add", file=File("cabin.md", b"# Cabin\n\nThe key is under the heron."))
    await world.command(ada, "recap edit", message=boat.id, text="Ben names the boat.")
    await world.command(ada, "scene end", name="Launch")
    await world.execute(f"UPDATE scenes SET named_by = 'discord:{ben.id}' WHERE name = 'Launch'")
    await world.command(ada, "scene edit", scene="1", text="The boat got a name.")
    await world.command(ada, "group invite")
    await world.say(ben, "benword")
    [group] = await world.storage.directory.groups()
    await world.storage.group(group.id).media.add(f"discord:{general.id}", boat.id, b"a picture")
    await world.storage.group(group.id).personas.put(Persona("Mira", greetings=("Ahoy",)), 1, b"a face")
    await world.execute("""UPDATE personas SET card = '{"x":1}' WHERE name = 'Mira'""")
    await world.command(ben, "persona reward", name="Mira", reason="fine singing")
    await world.command(world.cleo, "persona spotlight", names="Mira, Kith")
    await world.command(world.cleo, "persona play", name="Lyra", description="A bard.")
    await world.execute(
        """INSERT INTO lore_activations (group_id, message_seq, entry_hash, turn_id)
           SELECT group_id, message_seq, 'a1b2', turn_id FROM triggers"""
    )
    for sql in OTHER_ROWS:
        await world.execute(sql)
    return staff


async def export_of(storage, group, **selected):
    await ArchiveExporter(storage.group(group.id), group, ArchiveSelection(**selected)).write(
        file := io.BytesIO(), system_clock()
    )
    return file.getvalue()


async def import_archive(storage, group, data, **options):
    with validate_file(
        io.BytesIO(data), TEXTS, system_clock(), ImportOptions(validators=row_validators(built_in_settings()))
    ) as file:
        return await FileImporter(storage, group, **options).run(file, system_clock())


def entries(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def contents(data):
    """Without the manifest. The order of lines matters only where it is the order in which things happened."""
    in_order = ("messages.jsonl", "provenance.jsonl", "plugin_data.jsonl")
    found = {name: each for name, each in entries(data).items() if name != "manifest.json"}
    return {name: each.splitlines() if name in in_order else sorted(each.splitlines()) for name, each in found.items()}


def lines(data, table):
    return [json.loads(line) for line in entries(data)[f"{table}.jsonl"].splitlines()]


def zipped(named):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in named.items():
            archive.writestr(name, data)
    return file.getvalue()


def edited(data, **tables):
    """With other lines for some tables."""
    found = entries(data)
    manifest = json.loads(found["manifest.json"])
    for table, new in tables.items():
        found[f"{table}.jsonl"], manifest["tables"][table] = "\n".join(map(json.dumps, new)), len(new)
    return zipped(found | {"manifest.json": json.dumps(manifest)})
