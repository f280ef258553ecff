"""What the server decides for the playground: what it draws from storage, what it runs once, and who may see it."""

import asyncio
import contextlib
import json
import re
import secrets

import pytest
from bs4 import BeautifulSoup

from bot.commands.framework.call import Reply
from bot.core.clock import HOUR, MINUTE
from repositories.turns.chat_state import ChatStateRepository
from tests.actions.support import ARCHIVE, PICTURE, Share, answer_status_with
from tests.media.conftest import veo  # noqa: F401
from tests.media.test_videos import wait
from tests.support.loopback import HANG_TIMEOUT, eventually
from tests.support.model import Calls, Cut, Finishes, Gate, Refuses


def entries(page):
    """The words of each entry, without its heading."""
    return [" ".join(each.get_text(" ").split()) for each in page.soup.select("article .content")]


async def post(tab, speaker="Ana", key=None, **fields):
    """Send as the page's script does, which waits for no reply."""
    data = {"csrf": await tab.csrf(), "scripted": "on", "to_bot": "on", "speaker": speaker, **fields}
    answer = await tab.request("POST", "playground/say", data=data | {"key": key or secrets.token_hex(8)})
    return json.loads(answer.body)


async def press_last(tab, label):
    button = (await tab.open("playground")).soup.select(f"article button[aria-label='{label}']")[-1]
    return await tab.say("Zed", "", pressed=button["value"])


@contextlib.asynccontextmanager
async def following(tab):
    address = f"{tab.address}/dashboard/groups/{tab.group}/playground/events"
    async with asyncio.timeout(HANG_TIMEOUT), tab.http.get(address, headers={"Accept": "text/event-stream"}) as stream:
        yield stream.content


async def next_event(stream, words=""):
    async for line in stream:
        if line.startswith(b"data: ") and words in (html := json.loads(line.removeprefix(b"data: "))):
            return BeautifulSoup(html, "lxml")
    return None


async def test_every_way_in_which_a_reply_ends_badly_is_still_told_after_a_restart(stage, admin):
    stage.model.will(Refuses(401))
    await admin.say("Ana", "One")
    stage.model.will(Refuses(401))
    await press_last(admin, "Redo")
    stage.model.will("A good reply.")
    await admin.say("Ana", "Two")
    stage.model.will("A fragment of", Cut())
    await press_last(admin, "Redo")
    stage.model.will("A long reply", Finishes("length"))
    await admin.say("Ben", "Three")
    for question, gate, words in (("Four", Gate(), ["Half of it\n"]), ("Five", Gate(), [])):
        stage.model.will(*words, gate)
        async with following(admin) as stream:
            await post(admin, text=question)
            await gate.reached.wait()
            await next_event(stream, "Half of it" if words else "/stop")
        await admin.say("Zed", "", pressed=(await admin.open("playground")).soup.select_one(".stop")["value"])
    await stage.configure(budget="1 tokens/day")
    await admin.say("Ana", "Six")
    await admin.say("Ana", "Seven")
    await stage.start()

    shown = entries(page := await admin.open("playground"))

    expected = [
        ["One"],
        ["rejected the API key"],
        ["Two"],
        ["A good reply.", "The redo failed", "cut off"],
        ["Three"],
        ["A long reply", "length limit"],
        ["Four"],
        ["Half of it", "stopped before its end"],
        ["Five", "stopped before it began"],
        ["Six"],
        ["budget here is used up"],
        ["Seven", "budget here is used up"],
    ]
    assert len(shown) == len(expected), shown
    assert all(words in entry for entry, wanted in zip(shown, expected, strict=True) for words in wanted), shown
    assert "fragment" not in page.text
    listed = await admin.open("turns", conversation=f"web:{admin.group}:playground")
    assert ("Over budget" in listed.text, "OVER_BUDGET" in listed.text + page.text) == (True, False)
    redone = await admin.say("Zed", "", pressed=page.soup.select(".redo")[2]["value"])
    assert [each for each in entries(redone) if "budget here is used up" in each][2:], entries(redone)
    assert "A long reply" in entries(redone)[5]


async def test_what_is_sent_again_is_done_once_even_after_a_restart(stage, owner):
    for _ in range(2):
        await asyncio.gather(*(post(owner, key="a" * 16, text="Hello") for _ in range(2)))
        await stage.settle()
        await asyncio.gather(*(post(owner, key="b" * 16, text="/remind add when:in 1h text:tea") for _ in range(2)))
        await stage.start()

    assert (len(stage.model.requests), len(stage.query("SELECT 1 FROM schedules"))) == (1, 1)
    assert len(entries(await owner.open("playground"))) == 2

    page = await owner.open("playground")  # with no script, the same page may be sent again with other words
    for text in ("First", "First", "Second"):
        last = await owner.press(page, "Send", speaker="Ben", someone_else="Dara", text=text)
    assert entries(last)[2:] == ["First", "Okay.", "Second", "Okay."]
    assert "Ben: Second" in stage.model.last.text


async def test_a_commands_answer_is_its_callers_alone_and_goes_with_an_erasure_or_after_an_hour(stage, owner, admin):
    hidden = stage.discord.channel(stage.server, "backstage", is_hidden=True)
    await stage.command(stage.ben, "memory add", hidden, text="The party is at the Grotto")
    await stage.command(stage.ben, "memory add", text="Ben keeps bees")
    await owner.say("Ana", "/reset")
    await owner.say("Ana", "/memory list")
    page = await owner.say("Ana", "/export")
    export = page.soup.select_one("a.file")["href"]

    assert ((await owner.open(export)).body[:2], (await admin.open(export)).status) == (b"PK", 404)
    for path in ("playground", "playground/events"):
        theirs = (await admin.open(path)).body.decode()
        assert ("/reset undo" in theirs, "keeps bees" in theirs) == (True, False)
        assert b"keeps bees" in (await owner.open(path)).body
        assert b"keeps bees" not in (await owner.open(path, chat="another")).body

    await stage.command(stage.ben, "privacy erase", confirm=True)
    assert ["no longer shown" in each for each in entries(await owner.open("playground"))] == [False, True, True]
    assert (await owner.open(export)).status == 404
    stage.clock.advance(HOUR)
    assert entries(await owner.open("playground")) == []


async def test_an_answer_outlasts_talk_but_not_what_it_quotes_and_is_never_stored(stage, owner, admin):
    await admin.say("Ana", "/help")
    code = entries(await owner.say("Ana", "/group invite"))[-1].split("/group link ")[1].split()[0]
    assert not any(code.encode() in each.read_bytes() for each in stage.data_dir.rglob("*") if each.is_file())

    async def forget():
        [(fact,)] = stage.query("SELECT id FROM facts WHERE text LIKE '%bees%'")
        await stage.command(stage.ben, "memory forget", id=str(fact))

    async def lose_the_channel():
        stage.discord.set_viewer(stage.general, stage.ada, False)
        await stage.settle()

    for word, retract in (("bees", forget), ("goats", lose_the_channel)):
        await stage.command(stage.ben, "memory add", text=f"Ben keeps {word}")
        await admin.say("Ana", "/memory list")
        assert word in (await admin.say("Ana", "Hello")).text
        async with following(admin) as stream:
            await next_event(stream, word)
            await retract()
            assert word not in (await next_event(stream, "no longer shown")).text
    assert "no longer shown" not in entries(await admin.open("playground"))[0]


async def test_an_idle_window_does_not_read_its_transcript_again(stage, owner, monkeypatch):
    await owner.say("Ana", "Hello")
    async with following(owner) as stream:
        await next_event(stream)
        monkeypatch.delattr(ChatStateRepository, "since")  # a read would end the stream
        assert [await stream.readline() for _ in range(5)] == [b"\n", b":\n", b"\n", b":\n", b"\n"]


async def test_a_button_acts_for_whoever_got_it_and_one_who_opts_out_gets_a_sentence(stage, admin):
    await admin.say("Ana", "My word is marzipan")
    await admin.say("Ben", "My word is nougat")
    asked = await admin.say("Ana", "/privacy erase")
    await admin.say("Ben", "", pressed=asked.soup.select(".entry-answer button")[0]["value"])
    await admin.say("Chidi", "/privacy optout")

    refused = await admin.say("Chidi", "Still here")

    assert [words in " ".join(entries(refused)) for words in ("marzipan", "nougat", "Still")] == [False, True, False]
    typed = refused.soup.select_one("#composer textarea").text
    assert ("Chidi has opted out" in refused.notice, typed) == (True, "Still here")


async def test_a_video_plays_in_the_chat_once_it_is_made(stage, admin, veo):  # noqa: F811
    await stage.start(**veo.variables)
    stage.model.will(Calls("generate_video", {"prompt": "a fox runs"}))
    await admin.say("Ana", "Film a fox")
    await wait(stage)

    video = await admin.open((await admin.open("playground")).soup.select_one("video")["src"])
    assert (video.body, video.headers["Content-Type"]) == (veo.video, "video/mp4")


async def test_sources_and_files_show_only_while_the_viewer_may_read_them(stage, admin, new_tab, monkeypatch):
    answer_status_with(monkeypatch, Reply("A picture for all.", is_private=False, file=PICTURE))
    await stage.start(tools=[Share(ARCHIVE)])
    stage.model.will(Calls("share", {"caption": "Our papers"}))
    stage.model.will("At the lighthouse [m1].")
    page = await admin.say("Ana", "Where did we settle on for the picnic?")
    file = page.soup.select_one("a.file")

    assert (file.text, (await admin.open(file["href"])).body) == (ARCHIVE.name, ARCHIVE.data)
    assert "We settled on the lighthouse" in page.soup.select_one(".sources").text
    stage.discord.set_viewer(stage.general, stage.ada, False)
    await stage.settle()
    stage.clock.advance(MINUTE)
    assert not any([b"We settled" in (await admin.open(path)).body for path in ("playground", "playground/events")])

    picture = await admin.open((await admin.say("Dara", "/status")).soup.select_one(".entry-bot .picture")["href"])
    assert (picture.body, picture.headers["Content-Type"]) == (PICTURE.data, "image/png")

    stranger, routes = new_tab(), ("playground", "playground/events", file["href"])
    assert all([(await stranger.open(path)).is_sign_in for path in routes])
    await admin.say("Ana", "/privacy optout")
    assert (await admin.open(file["href"])).status == 404


@pytest.mark.parametrize("ending", ["signs out", "is no admin any more", "shutdown"])
async def test_the_stream_sends_only_what_changes_and_ends_with_the_right_to_it(stage, admin, ending):
    await admin.say("Ana", "Earlier")
    async with following(admin) as stream:
        assert len((await next_event(stream)).select("article")) == 2
        await post(admin, text="Later", to_bot="")
        assert [each.text for each in (await next_event(stream, "Later")).select(".said, .prose")] == ["Later"]

        if ending == "signs out":
            await admin.press(await admin.open("playground"), "Sign out")
        elif ending == "shutdown":
            await stage.kill()
        else:
            stage.server.admins.remove(stage.ada)
            stage.clock.advance(MINUTE)

        assert await next_event(stream) is None  # a connection that was cut would raise


async def test_the_default_chat_cannot_be_made_unreachable(stage, owner):
    invite = (await stage.command(stage.ada, "group invite")).text.split("/group link ")[1].split("`")[0]
    for line in ("create Elsewhere", "unlink", "select Harbour", f"link {invite}"):
        assert "always belongs to the group" in entries(await owner.say("Ana", f"/group {line}"))[-1]
    await stage.command(stage.ada, "group evict", confirm=True)

    assert entries(await owner.say("Ana", "Hello"))[-1] == "Okay."


async def test_a_speaker_has_a_message_forgotten_from_the_list_and_it_leaves_the_page_with_its_answer(stage, admin):
    await admin.say("Ana", "Hello")
    stage.model.will("Noted: 4711.")
    await admin.say("Ana", "The code is 4711")
    [command] = re.findall(r"/forget m\w{8}", entries(await admin.say("Ana", "/forget code"))[-1])

    assert "I have forgotten" in entries(await admin.say("Ana", command))[-1]

    assert stage.query("SELECT text FROM messages WHERE conversation_id LIKE 'web%' ORDER BY seq") == [
        ("Hello",),
        ("Okay.",),
    ]
    assert "Noted" not in (await admin.open("playground")).text


async def test_a_replys_inspect_link_names_it_to_commands_and_to_the_inspector(stage, owner):
    stage.model.will("First.")
    link = owner.address + (await owner.say("Ana", "Hello")).soup.select(".entry-bot .meta a")[0]["href"]
    await owner.say("Ana", "And another")
    stage.model.will("Second.")

    page = await owner.say("Ana", f"/retry {link}")

    assert (entries(page), "2 of 2" in page.text) == (["Hello", "Second.", "And another", "Okay."], True)
    assert "Second." in (await owner.open("turns", conversation=f"discord:{stage.general.id}", message=link)).text


async def test_a_restart_finishes_a_reply_in_its_place_and_says_which_command_it_cut_short(stage, owner, monkeypatch):
    callers = answer_status_with(monkeypatch, Reply("Never."), wait=asyncio.Event().wait)
    await stage.start()
    stage.model.will("Half\n", gate := Gate())
    await post(owner, text="Hello")
    await gate.reached.wait()
    command = asyncio.create_task(post(owner, key="c" * 16, text="/status"))
    await eventually(lambda: callers)
    assert len((await owner.open("playground")).soup.select("article[aria-busy]")) == 2

    await stage.start()
    await asyncio.gather(command, return_exceptions=True)
    await post(owner, key="c" * 16, text="/status")  # as the page's script does, having had no answer
    await eventually(lambda: not stage.query("SELECT 1 FROM turns WHERE finished_at IS NULL"))

    *exchange, cut_short = entries(await owner.open("playground"))
    assert (exchange, "restarted while this command ran" in cut_short) == (["Hello", "Okay."], True)


async def test_what_a_rewind_hides_is_marked_and_cannot_be_redone_until_it_is_undone(stage, admin):
    for question in ("Harbour", "Troll"):
        await admin.say("Ana", question)
    link = (await admin.open("playground")).soup.select("article.entry-bot .meta a")[0]["href"]
    await admin.say("Ana", f"/scene rewind {link}")

    page = await admin.open("playground")
    assert ["Hidden by a rewind" in each for each in entries(page)] == [False, False, True, True, False]
    assert len(page.soup.select("article .redo")) == 1
    for word, hits in (("Harbour", 1), ("Troll", 0)):
        assert len((await admin.open("history", q=word)).soup.select("article .said")) == hits

    await admin.say("Ana", "", pressed=page.soup.select("article.entry-answer button")[-1]["value"])
    page = await admin.open("playground")
    assert ("Hidden by a rewind" in " ".join(entries(page)), len(page.soup.select("article .redo"))) == (False, 2)


async def test_a_reply_is_continued_and_edited_from_the_transcript(stage, admin):
    stage.model.will("Once upon a ti", Finishes("length"))
    await admin.say("Ana", "A story")
    stage.model.will("upon a time.")
    button = (await admin.open("playground")).soup.select_one("button[value*='swipe continue']")
    await admin.say("Zed", "", pressed=button["value"])
    async with following(admin) as stream:
        form = (await next_event(stream)).select_one(".editor form")
    assert form.textarea.text == "Once upon a time."

    fields = {each["name"]: each["value"] for each in form.select("input")}
    await admin.request("POST", "playground/say", data=fields | {"text": '"The end."'})
    assert entries(await admin.open("playground")) == ["A story", '"The end." ✏️ Edited by Ana']
