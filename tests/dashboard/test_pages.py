"""Each section does what its chat command does, and a refusal loses nothing that was typed."""

import io
import zipfile

from PIL import Image

from bot.core.clock import DAY
from tests.story.conftest import Tale
from tests.support.model import Calls, Refuses


async def test_the_overview_charts_turns_and_spending_against_the_budget(stage, admin):
    await stage.configure(budget="$5/month")
    await stage.prompt()
    await stage.prompt()
    stage.model.will(Refuses(400))
    await stage.prompt()

    page = await admin.open("overview")

    turns, spending = page.soup.select(".chart")
    assert turns.select("title")[-1].text.endswith("3, of which 1 failed")
    assert (turns.select_one(".bar")["height"], turns.select_one(".flagged")["height"]) == ("30.0%", "10.0%")
    assert spending.select_one("text.limit").text == "Budget $5.00"
    assert all(words in page.text for words in ("Discord Running", "Failing", "of $5.00"))


async def test_old_turns_leave_the_chart(stage, owner):
    await stage.prompt()
    await stage.execute(f"UPDATE turns SET created_at = created_at - {30 * DAY}")

    assert "Turns, 30 days 0" in (await owner.open("overview")).text


async def test_a_fact_is_found_beside_its_source_corrected_and_forgotten(stage, admin):
    stage.model.will(Calls("remember", {"text": "The picnic is on Sunday"}))
    await stage.say(stage.ben, "@bot note that we go on Sunday")
    await admin.press(await admin.open("facts"), "Remember", text="The boat is called Puffin")

    page = await admin.open("facts", q="picnics")
    [fact] = page.soup.select(".fact")
    assert "note that we go on Sunday" in fact.select_one(".quote").text
    assert ("matches that" in page.text, bool(page.soup.select("a[href$='history?q=picnics']"))) == (False, True)

    refused = await admin.press(page, "Save", ".fact", text=(essay := "long " * 200))
    assert "400" in refused.notice
    assert refused.soup.select_one(".fact details[open] textarea").text.strip() == essay.strip()
    page = await admin.press(refused, "Save", ".fact", text="The picnic is on Monday")
    assert "The picnic is on Monday" in await stage.prompt()
    await admin.press(page, "Forget")
    assert "Monday" not in await stage.prompt()


async def test_facts_that_await_review_are_approved_or_rejected(stage, admin):
    for text in ("Tea is at five", "Gossip"):
        await stage.command(stage.ben, "memory add", text=text)
    await stage.execute("UPDATE facts SET is_pending = 1")

    page = await admin.press(await admin.press(await admin.open("facts"), "Reject"), "Approve")

    assert [each.text for each in page.soup.select(".fact .said")] == ["Tea is at five"]
    assert "Tea is at five" in await stage.prompt()


async def test_a_recap_is_edited_and_an_earlier_version_restored(stage, admin):
    tale = Tale(stage)
    await tale.tell("@bot we sail to ORKNEY")
    await tale.command("scene end", name="Voyage")
    await stage.run_periodic_task("recaps")

    page = await admin.press(await admin.open("scenes"), "Save", "#scene-1", text="They sailed north.")
    assert "They sailed north." in await tale.command("scene show", scene="1")
    page = await admin.press(page, "Use this version")
    await admin.press(page, "Rename", "#scene-1", name="Crossing")

    shown = await tale.command("scene show", scene="1")
    assert "ORKNEY" in shown
    assert "Crossing" in shown


async def test_a_document_is_added_searched_and_removed(stage, admin):
    page = await admin.press(await admin.open("documents"), "Upload", file=("rules.txt", b"Mooring costs nine crowns."))

    assert "nine crowns" in (await admin.open("documents", q="mooring")).text
    assert "nine crowns" in await stage.prompt(text="what does mooring cost?")
    await admin.press(page, "Remove")
    assert "nine crowns" not in await stage.prompt(text="what does mooring cost?")


async def test_the_inspector_tells_all_of_a_turn_and_its_figures_outlast_a_restart(stage, owner):
    stage.model.will(Calls("search_memory", {"query": "picnic"}), Calls("my_secret_plan"))
    await stage.say(stage.ben, "@bot where is the picnic?")
    await stage.bot.revision_follower.work()
    _, question, overheard = (await owner.open("turns")).soup.select("a.message")

    assert "Only listened It does not mention me" in (await owner.open(overheard["href"])).text
    text = (await owner.open(question["href"])).text
    assert all(words in text for words in ("For the bot It mentions me", "Generating", "Cost $", '"query": "picnic"'))

    await stage.start()
    page = await owner.open(question["href"])
    assert all(words in page.text for words in ("search_memory Succeeded", "? Failed", "create_reminder", "history"))
    assert not page.soup.select("pre")
    assert b"my_secret_plan" not in stage.stored_bytes()


async def test_every_declared_setting_has_a_form_that_accepts_its_own_value(stage, owner):
    page = await owner.open("settings")
    forms = {form.select_one("[name=key]")["value"]: form for form in page.soup.select(".setting form")}

    assert list(forms) == [setting.key for setting in stage.bot.services.settings]
    for setting in stage.bot.services.settings:
        control = forms[setting.key].select_one("[name=value]")
        shown = (control.select_one("[selected]") or control).get("value", control.text)
        assert setting.kind.show(setting.kind.parse(shown.strip())) == setting.kind.show(setting.default), setting.key


async def test_a_setting_is_changed_for_one_conversation_and_reset(stage, admin):
    other = stage.discord.channel(stage.server, "other")
    page = await admin.open("settings", conversation=f"discord:{stage.general.id}", q="instructions")

    page = await admin.press(page, "Save", "#setting-instructions", value="Speak like a pirate.")
    assert "pirate" in await stage.prompt()
    assert "pirate" not in await stage.prompt(other)
    await admin.press(page, "Reset")
    assert "pirate" not in await stage.prompt()

    refused = await admin.press(await admin.open("settings", q="fact_limit"), "Save", value="plenty")
    assert "a whole number" in refused.notice
    assert refused.soup.select_one("[name=value]")["value"] == "plenty"


async def test_a_persona_is_made_chosen_and_removed(stage, admin):
    Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "PNG")
    form = await admin.open("personas", persona="new")

    refused = await admin.press(form, "Save", name="@", prompt="A lighthouse keeper.")
    page = await admin.press(refused, "Save", name="Morag", avatar=("morag.png", picture.getvalue()))
    assert (await admin.open(page.soup.select_one("img.avatar")["src"])).body.startswith(b"\x89PNG")
    await admin.press(page, "Make default")
    assert "A lighthouse keeper." in await stage.prompt()

    [(persona,)] = stage.query("SELECT id FROM personas")
    await admin.request("POST", "personas/remove", data={"csrf": await admin.csrf(), "id": persona})
    assert "A lighthouse keeper." not in await stage.prompt()


async def test_lore_is_added_tried_changed_and_switched_off(stage, admin):
    page = await admin.press(await admin.open("lore"), "Save", keys="kraken", text="It sleeps under the pier.")

    assert "kraken" in (await admin.press(page, "Test", text="a kraken!")).notice
    page = await admin.press(page, "Save", ".entry", text="It sleeps in the bay.")
    assert "numbers of messages" in (await admin.press(page, "Save", ".entry", sticky="long")).soup.text
    page = await admin.press(page, "Save", ".entry", sticky="2")
    assert "It sleeps in the bay." in await stage.prompt(text="kraken")
    assert page.soup.select_one(".entry [name=sticky]")["value"] == "2"
    page = await admin.press(page, "Save", "#books", enabled=None)
    assert "It sleeps" not in await stage.prompt(text="kraken")
    assert not (await admin.press(page, "Remove", ".entry")).soup.select(".entry")


async def test_an_export_holds_only_what_its_taker_can_read(stage, owner, admin):
    await stage.say(stage.ben, "Grotto", stage.discord.channel(stage.server, "backstage", is_hidden=True))

    for tab, is_whole in ((owner, True), (admin, False)):
        with zipfile.ZipFile(io.BytesIO((await tab.press(await tab.open("transfer"), "Download")).body)) as archive:
            held = b"".join(map(archive.read, archive.namelist()))
        assert (b"lighthouse" in held, b"Grotto" in held) == (True, is_whole)


async def test_the_owner_makes_a_group_and_chats_there_as_several_people_without_scripts(stage, owner):
    owner.group = (await owner.press(await owner.open("/dashboard"), "Create", name="Trial")).url.parts[-2]

    await owner.say("Ana", "I keep bees", to_bot=None)
    assert stage.model.requests == []
    stage.model.will("**Ana** does.")
    page = await owner.say("Ben", "Who keeps bees?")

    assert "Ana: I keep bees" in stage.model.last.text
    assert page.soup.select_one("#transcript strong").text == "Ana"
    assert "Group: Trial" in (await owner.say("Ben", "/status")).text


async def test_a_real_character_card_comes_in_and_survives_its_own_form(stage, admin, shared_data):
    card = next(path for path in sorted(shared_data.rglob("*.png")) if b"tEXtchara" in path.read_bytes())
    await admin.press(await admin.open("transfer"), "Preview", file=(card.name, card.read_bytes()))
    await stage.settle()
    await admin.press(preview := await admin.open("transfer"), "Import")
    await stage.settle()
    [before] = await stage.storage.group(admin.group).personas.all()
    assert f"Character {before.name}" in preview.text

    await admin.press(await admin.open("personas", persona=before.id), "Save")

    [after] = await stage.storage.group(admin.group).personas.all()
    assert repr(after) == repr(before).replace("\\r\\n", "\\n")
