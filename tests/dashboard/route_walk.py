"""A hidden channel that holds one of everything, and how to aim each of the dashboard's routes at it."""

import io
import itertools
import re
import zipfile
from dataclasses import dataclass, field
from datetime import UTC
from enum import Enum, auto
from pathlib import Path
from types import SimpleNamespace

import aiohttp
from PIL import Image

from bot.core.clock import MINUTE, to_datetime
from bot.web import dashboard
from repositories.transfer.archive.tables import TABLES
from tests.story.conftest import Tale
from tests.support.dashboard import WHATSAPP_EXPORT
from tests.support.discord_objects import File
from tests.support.discord_permissions import channel_for

SECRET = "grotto"  # is in every name and text of the hidden channel, and in no request
ROLE = "divers"  # opens it
# Every name under which any handler reads a query or a form.
PARAMETERS = {
    name
    for source in Path(dashboard.__file__).parent.rglob("*.py")
    for name in re.findall(r"""\b(?:query|form|given)\["(\w+)"\]""", source.read_text("utf-8"))
} - {"csrf", "once"}
# Views that must not change at all when the hidden channel comes, since a count or a chart holds no secret word.
GROUP_WIDE = [
    *((section, {"q": "party"}) for section in ("history", "facts", "documents")),
    ("history", {"person": "Ben"}),
    ("history", {"from": "2020-01-01", "summary": "1"}),
    ("sharing", {"view": "names"}),
    ("sharing", {"view": "backfill"}),
]
OVERVIEW_COUNTS = "//*[@class='stats']/*[position() = 1 or position() = 4] | (//*[@class='chart'])[1] | //p[a]"
LATEST_JOB = object()  # stands for the import that the transfer page offers


class Reach(Enum):
    """What a use does for an admin who can read the channel. The walk checks that too, so no use is an empty one."""

    SHOWS = auto()  # something of the channel
    CHANGES = auto()  # something of the channel
    WORKS = auto()  # it has nothing to do with any channel, and is not refused
    FINDS_NOTHING = auto()  # it serves only web chats, and so not even them


@dataclass(frozen=True)
class Use:
    """One request to a route. A value that is a function is called with the stage when the request is made."""

    reach: Reach
    query: dict = field(default_factory=dict)
    form: dict = field(default_factory=dict)
    given: str = ""  # SQL to run first


def shows(**query):
    return Use(Reach.SHOWS, query)


def works(query=None, **form):
    return Use(Reach.WORKS, query or {}, form)


def one(sql):
    return lambda stage: next((value for (value,) in stage.query(sql)), "none")


async def fill_hidden_channel(stage):
    """Only Zed has its role, and he has spoken nowhere else. Return its ids."""
    zed, tale = stage.discord.user("Zed Grotto"), Tale(stage)
    stage.server.holders[ROLE].add(zed)
    tale.channel = channel = channel_for(stage.discord, stage.server, "grotto-room", ROLE)
    here = f"discord:{channel.id}"
    said = await tale.tell(
        "@bot the party is at the GROTTO", "the GROTTO is damp", "so is the GROTTO's door", author=zed
    )
    await tale.command("scene end", zed, name="Grotto trip")
    await tale.work()
    await tale.command("scene edit", stage.discord.owner, scene="1", text="They chose the grotto")
    await tale.tell("@bot back to the GROTTO", "by Tom Grotto", "by Una Grotto", author=zed)
    for text in ("The party is at the Grotto", "Grotto one", "Grotto two"):
        await tale.command("memory add", zed, text=text)
    await tale.command("notes set", zed, key="venue", value="Grotto")
    for nickname in ("Grottoman", "Caver"):
        await tale.command("names add", zed, nickname=nickname)
    for name in ("grotto", "grotto-map"):
        await tale.command("docs add", zed, file=File(f"{name}.txt", f"The party is at the {name}".encode()))
    await tale.command("group backfill", stage.discord.owner, channel=channel, confirm=True)
    for sql in (
        "UPDATE facts SET is_pending = 1 WHERE text LIKE 'Grotto %'",
        "UPDATE documents SET is_pending = 0 WHERE name = 'grotto.txt'",
        "INSERT INTO former_names SELECT group_id, id, 'Old Grotto', 1 FROM members WHERE name = 'Zed Grotto'",
        # Two names from an import, of which one is tied to Ben.
        """INSERT INTO members (group_id, id, name, named_at, kind)
           SELECT id, 'name:tom', 'Tom Grotto', 0, 'person' FROM groups""",
        "UPDATE messages SET author_id = 'name:tom', sharing = -1 WHERE text = 'by Tom Grotto'",
        f"INSERT INTO name_ties SELECT id, 'name:una', 'discord:{stage.ben.id}' FROM groups",
        f"""UPDATE messages SET author_id = 'discord:{stage.ben.id}', tied_name_id = 'name:una',
            tied_name = 'Una Grotto' WHERE text = 'by Una Grotto'""",
    ):
        await stage.execute(sql)
    # This also drops the caches.
    await tale.command("config set", stage.discord.owner, key="instructions", value="Grotto!", scope="conversation")
    stage.clock.advance(MINUTE)
    return SimpleNamespace(
        conversation=here,
        message=str(said[0].id),
        member=f"discord:{zed.id}",
        document=one("SELECT id FROM documents WHERE is_pending = 0")(stage),
        today=f"{to_datetime(stage.clock(), UTC):%Y-%m-%d}",
    )


def uses(hidden):
    """Say for each route how to use it on the hidden channel. They run in this order, so what deletes comes late."""
    ferry = {"file": ("WhatsApp Chat with Ferry.txt", WHATSAPP_EXPORT), "map": f"Ferry={hidden.conversation}"}
    here, message, today = hidden.conversation, hidden.message, hidden.today
    there, period = {"conversation": here}, {"from": "2020-01-01", "to": "2999-01-01"}

    def changes(given="", **form):
        return Use(Reach.CHANGES, there, there | form, given)

    fact = one("SELECT id FROM facts WHERE text LIKE 'The party%'")
    pending_fact = one("SELECT MIN(id) FROM facts WHERE is_pending = 1")
    other_pending_fact = one("SELECT MAX(id) FROM facts WHERE text LIKE 'Grotto %'")
    persona, entry = one("SELECT id FROM personas WHERE name = 'Mira'"), one("SELECT id FROM lore")
    codes = itertools.count()  # so that nothing is refused as a repeat
    Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "PNG")
    return {
        "GET overview": [works()],
        "GET playground": [works()],
        "POST playground/say": [works(speaker="Ana", text="Where is the party?", to_bot="on")],
        "GET playground/events": [works()],
        "GET playground/file": [Use(Reach.FINDS_NOTHING, {"id": message})],
        "GET turns": [shows(**there), shows(**there, message=message)],
        "POST history/summarise": [Use(Reach.WORKS, there | period)],
        "GET history": [
            shows(q="party"),
            shows(**there),
            shows(person=hidden.member),
            shows(**{"in": here}, message=message),
            shows(**{"in": here}, day=today),
            shows(**there, **period, summary="1"),
        ],
        "GET facts": [shows(q="party"), shows(**there)],
        "POST facts/add": [changes(text=lambda _: f"The code is {next(codes)}")],
        "POST facts/edit": [changes(id=fact, text="The party is off")],
        "POST facts/approve": [changes(id=pending_fact)],
        "POST facts/reject": [changes(id=other_pending_fact)],
        "POST facts/forget": [changes(id=fact)],
        "POST facts/note": [changes(key="venue", text="Nowhere")],
        "POST facts/remove-note": [changes(key="venue")],
        "GET scenes": [shows(**there)],
        "POST scenes/use": [changes(scene="1", version="1")],
        "POST scenes/edit": [changes(scene="1", text="Nothing happened")],
        "POST scenes/redo": [changes(scene="1")],
        "POST scenes/rename": [changes(scene="1", name="Dull")],
        "POST scenes/end": [changes(scene="2")],
        "GET documents": [shows(q="party"), shows(**there), shows(document=hidden.document)],
        "POST documents/add": [changes(file=lambda _: (f"{next(codes)}.txt", b"The code is %d" % next(codes)))],
        "POST documents/approve": [changes(id=one("SELECT id FROM documents WHERE is_pending = 1"))],
        "POST documents/remove": [changes(id=hidden.document)],
        "POST personas/save": [works({"persona": "new"}, name="Mira", avatar=("mira.png", picture.getvalue()))],
        "GET personas": [works(), works({"persona": persona})],
        "GET personas/avatar": [works({"persona": persona})],
        "POST personas/default": [works(id=persona)],
        "POST personas/remove": [works(id=persona)],
        "POST lore/add": [works(keys="sea", text="Salt", book="Coast")],
        "GET lore": [works()],
        "POST lore/edit": [works(id=entry, keys="sea", text="Wet")],
        "POST lore/test": [works(text="the party by the sea")],
        "POST lore/remove": [works(id=entry)],
        "POST lore/book": [works(book="Coast", remove="true")],
        "GET settings": [shows(**there)],
        "POST settings/set": [changes(key="instructions", value="Be brief")],
        "POST settings/reset": [changes(key="instructions")],
        "GET sharing": [
            shows(),
            shows(**there, ask="share"),
            shows(view="names"),
            shows(view="names", name="name:tom", member=hidden.member),
            shows(view="backfill"),
            shows(view="backfill", preview="yes", channel=here),
        ],
        "POST sharing/backfill/stop": [changes("UPDATE backfills SET state = 'running'")],
        "POST sharing/backfill/resume": [changes("UPDATE backfills SET state = 'stopped'")],
        "POST sharing/backfill/start": [changes("UPDATE backfills SET state = 'done'", channel=here)],
        "POST sharing/nickname/add": [changes(member=hidden.member, nickname="Skipper")],
        "POST sharing/nickname/remove": [changes(member=hidden.member, nickname="Caver")],
        "POST sharing/tie": [changes(name="name:tom", member="Ben", confirmed="yes")],
        "POST sharing/untie": [changes(name="name:una")],
        "POST sharing/role": [works(role="", confirmed="yes")],
        "POST sharing/share": [changes(confirmed="yes")],
        "POST transfer/export": [
            Use(Reach.SHOWS, form={"what": what}) for what in ("everything", "memories", "config")
        ],
        "POST transfer/preview": [Use(Reach.SHOWS, form=ferry)],
        "GET transfer": [shows()],
        "POST transfer/import": [changes(job=LATEST_JOB)],
        "POST transfer/dismiss": [works(job=LATEST_JOB)],
        "POST history/delete": [changes(message=message)],
        "POST sharing/declare": [changes(audience="open", confirmed="yes")],
    }


def variations(use, hidden, open_conversation):
    """The use itself; the same without naming the channel, or naming another; and with its ids in every parameter."""
    ids = {"message": hidden.message, "document": hidden.document, "person": hidden.member, "member": hidden.member}
    everywhere = {name: ids.get(name, hidden.conversation) for name in PARAMETERS}
    yield use.query, use.form
    if "conversation" in use.query and use.form:
        yield use.query | {"conversation": ""}, use.form
    if "conversation" in use.query and (use.form or len(use.query) > 1):
        yield use.query | {"conversation": open_conversation}, use.form
    yield everywhere | use.query, everywhere | use.form
    if use.form and "conversation" not in use.query:  # or a refused query would keep the form from being read
        yield use.query, everywhere | use.form


async def send(stage, tab, csrf, route, query, form):
    """Make a request, and return the answer. That of a stream is its first event, and that of a zip its files."""

    async def filled(values):
        if LATEST_JOB in values.values():
            job = (await tab.open("transfer")).tree.find(".//*[@name='job']")
            values = values | {"job": "none" if job is None else job.value}
        return {name: value(stage) if callable(value) else value for name, value in values.items()}

    (method, path), data = route.split(), aiohttp.FormData({"csrf": csrf}, quote_fields=False)
    for name, value in (await filled(form)).items():
        file_name, content = value if isinstance(value, tuple) else (None, value)
        data.add_field(name, content, filename=file_name)
    page = await tab.request(method, path, params=await filled(query), data=data if method == "POST" else None)
    await stage.settle()
    if zipfile.is_zipfile(file := io.BytesIO(page.body)):
        with zipfile.ZipFile(file) as archive:
            page.body = b"\n".join(archive.read(each) for each in archive.namelist())
    return page


def tells_secret(page):
    return SECRET.encode() in page.body.lower()


def is_refused(page):
    return page.status != 200 or b'class="notice prose bad"' in page.body


async def stored_of(stage, hidden):
    """Every row that belongs to the channel or holds its secret. Personas and lore are the whole group's."""
    names = {each.name for each in TABLES} - {"personas", "lore", "lorebooks"} | {"backfills", "backfill_conversations"}

    async def work(tx):
        return [(name, *row) for name in names for row in await tx.fetch(f"SELECT * FROM {name}")]

    rows = await stage.storage._database.scan(work)
    # A retirement, such as of a forgotten fact, names no conversation, and the walk retires nothing elsewhere.
    return {
        repr(row)
        for row in rows
        if row[0] == "retirements" or hidden.conversation in row or SECRET in repr(row).lower()
    }
