"""The Import and export page shows what an import is doing, and speaks of its own controls."""

import re

import pytest

from bot.services import import_jobs
from bot.transfer import importer
from bot.web.dashboard.wording import for_dashboard
from locales import Catalog, languages
from tests.support.browser import enter, go, press
from tests.support.dashboard import WHATSAPP_EXPORT, link_in
from tests.support.model import Gate
from tests.transfer.archives import export_of

FERRY = ("WhatsApp Chat with Ferry.txt", WHATSAPP_EXPORT)
AMBIGUOUS = b"03/04/2024, 18:02 - Ines: The ferry leaves from pier nine\n"


@pytest.fixture
def gate(monkeypatch):
    """Holds an import after its messages are written, and before they are committed to."""
    gate, copy_files = Gate(), importer._copy_files

    async def held(*arguments):
        await gate.opened.wait()
        await copy_files(*arguments)

    monkeypatch.setattr(importer, "_copy_files", held)
    monkeypatch.setattr(import_jobs, "WAIT_SECONDS", 0)
    return gate


async def finished(stage, tab, page, label, **entered):
    await tab.press(page, label, **entered)
    await stage.settle()
    return await tab.open("transfer")


async def test_an_import_changes_nothing_until_its_own_preview_is_confirmed(stage, admin):
    form = await admin.open("transfer")
    stale = await finished(stage, admin, form, "Preview", file=("WhatsApp Chat with Other.txt", WHATSAPP_EXPORT))
    refused = await finished(stage, admin, form, "Preview", file=("noise.bin", b"\x00\x01"))
    assert "noise.bin was not imported This is not a format" in refused.text
    assert "another file" in (await admin.press(stale, "Import")).notice

    hidden = await finished(stage, admin, refused, "Preview", file=FERRY, restricted="on")
    assert "You will not be able to find these messages afterwards: Ferry" in hidden.text
    preview = await finished(stage, admin, hidden, "Preview", restricted=None)
    assert "Messages 2 2 new" in preview.text
    assert "not be able to find" not in preview.text
    assert "pier nine" not in (await admin.open("history", q="ferry")).text

    done = await finished(stage, admin, preview, "Import")
    assert "Imported WhatsApp Chat with Ferry.txt" in done.text
    assert "pier nine" in (await admin.open("history", q="ferry")).text
    assert "Messages 2 2 new" in (await finished(stage, admin, preview, "Import", once="other")).text
    assert "Ferry.txt" not in (await admin.press(done, "Dismiss")).text


async def test_an_admin_brings_a_web_chat_in_and_finds_it_in_the_playground(stage, owner, admin):
    owner.group = (await owner.press(await owner.open("/dashboard"), "Create", name="Trial")).url.parts[-2]
    await owner.say("Ana", "/config set key:budget value:1 tokens/day")
    for question in ("Hello", "Still there?", "I keep bees"):
        await owner.say("Ana", question)
    archive = await export_of(stage.storage, await stage.storage.group(owner.group).profile.get())

    for added in (5, 0):
        preview = await finished(stage, admin, await admin.open("transfer"), "Preview", file=("trial.zip", archive))
        assert f"Messages 5 {added} new" in preview.text
        assert "not be able to find" not in preview.text
        await finished(stage, admin, preview, "Import")
    moved = (await admin.open("playground")).text
    assert (moved.count("I keep bees"), "imported file" in moved) == (1, False)


@pytest.mark.parametrize("language", languages())
def test_nothing_that_an_import_can_say_here_names_a_flag_or_a_chat_command(language):
    said_here = re.compile(
        r"transfer\.(remark|archive|map|quota|field|json|left_out|visibility\.reason|too_|from_the_future)"
        r"|whatsapp_export\.|tavern\.(?!summary)"
    )
    said_elsewhere = {"transfer.remark.apart", "transfer.remark.sillytavern.seated"}
    said_elsewhere.add("transfer.remark.telegram.not_enabled")  # its command is for the Telegram chat
    templates = for_dashboard(Catalog().texts(language)).templates
    own = {key: text for key, text in templates.items() if said_here.match(key) and key not in said_elsewhere}

    assert [key for key, text in own.items() if re.search(r"--\w|`/|`kith |{choices}", text)] == []


async def test_in_a_browser_an_import_is_corrected_watched_cut_off_and_finished(stage, new_tab, browser, page, gate):
    async def preview_anew():
        await page.locator("[type=file]").set_input_files(
            {"name": FERRY[0], "mimeType": "text/plain", "buffer": AMBIGUOUS}
        )
        await press(page, "Preview")
        await page.get_by_text("could be 2024-04-03 / 2024-03-04. Choose the order of dates").wait_for()
        await page.get_by_label("The order of dates").select_option("dmy")
        await press(page, "Preview")  # with the file that is kept
        await page.get_by_role("button", name="Import", exact=True).wait_for()
        assert await page.get_by_label("The order of dates").input_value() == "dmy"
        await page.get_by_role("button", name="Import", exact=True).dblclick()
        await page.get_by_text(f"Importing {FERRY[0]}").wait_for()

    await enter(page, link_in((await stage.command(stage.ada, "dashboard")).text))
    await go(page, "Import and export")
    await preview_anew()
    await stage.kill()
    await stage.start()
    await page.get_by_text("Kith was restarted while an import ran").wait_for()

    await preview_anew()
    await page.reload()
    await (second := await browser.new_page()).goto(page.url)
    for each in (page, second):
        await each.get_by_text(re.compile(r"Importing: \d of \d lines")).wait_for()
    gate.opened.set()
    for each in (second, page):
        await each.get_by_role("heading", name="Imported").wait_for()
    assert stage.query("SELECT COUNT(*) FROM messages WHERE text LIKE '%pier nine%'") == [(1,)]
