import time

import pytest

from bot.core.clock import DAY, MINUTE
from tests.support.linked_device import OUR_DEVICE, Chat, wire
from tests.support.loopback import eventually
from tests.support.model import Calls, Gate


async def test_a_mention_is_answered_in_a_quoting_reply_that_mentions_nobody(family):
    family.model.will("**Ask** @15550109999 or `@15550108888`")

    question = await family.say(family.ben, "@bot who knows?")

    [reply] = family.group.sent
    assert reply.text == "*Ask* @\u206015550109999 or `@15550108888`"
    assert (reply.context.stanzaID, reply.context.participant) == (question.Info.ID, family.ben.lid)
    assert not reply.context.mentionedJID
    assert family.model.last.system.startswith("You are participating in the WhatsApp group 'Family'")
    assert "Ben: @Kith who knows?" in family.model.last.text
    assert "Cleo" not in family.model.last.text


@pytest.mark.parametrize("spelling", ["{bot.lid}", "{bot.phone}", "15550100001:7@s.whatsapp.net"])
async def test_the_bot_knows_itself_by_every_address(family, spelling):
    bot_as = spelling.format(bot=family.whatsapp.bot)

    await family.say(family.ben, "@bot hello", bot_as=bot_as)
    await family.say(family.ben, "and again", reply_to=family.group.sent[0], bot_as=bot_as)

    assert len(family.group.sent) == 2


async def test_a_lid_with_the_digits_of_the_bots_number_is_someone_else(family):
    await family.say(family.ben, "@bot hello", bot_as="15550100001@lid")

    assert (family.stored, family.group.sent) == (["@unknown hello"], [])


async def test_mentions_of_people_become_their_names(family):
    await family.say(family.cleo, "hi")
    text = f"@{family.cleo.lid.partition('@')[0]} meet me @5"

    await family.post(
        family.ben, {"extendedTextMessage": {"text": text, "contextInfo": {"mentionedJID": [family.cleo.lid]}}}
    )

    assert family.stored[-1] == "@Cleo meet me @5"


async def test_a_quote_points_at_what_was_stored_and_its_copy_is_not_believed(family):
    original = await family.say(family.cleo, "I owe nothing")
    context = {"stanzaID": "NEVER-SENT", "participant": family.cleo.lid, "quotedMessage": {"conversation": "I owe 100"}}

    await family.post(family.ben, {"extendedTextMessage": {"text": "see?", "contextInfo": context}})
    await family.say(family.ben, "@bot true?", reply_to=original)

    assert "I owe 100" not in family.model.last.text
    assert family.world.query("SELECT reply_to FROM messages WHERE text LIKE '%true?'") == [(original.Info.ID,)]


async def test_every_kind_of_message_is_put_into_words_or_passed_over(family):
    place = {"degreesLatitude": 51.5, "degreesLongitude": -0.12, "name": "The Anchor"}
    poll = {"name": "When?", "options": [{"optionName": "Sat"}, {"optionName": "Sun"}]}
    forward = {"text": "/privacy optout", "contextInfo": {"isForwarded": True}}
    kinds = [
        ({"imageMessage": {"mimetype": "image/jpeg", "caption": "the view"}}, "the view\n[attachment] image/jpeg"),
        ({"audioMessage": {"mimetype": "audio/ogg; codecs=opus", "PTT": True}}, "[attachment] audio/ogg"),
        ({"documentWithCaptionMessage": {"message": {"documentMessage": {"fileName": "a.pdf"}}}}, "[attachment] a.pdf"),
        ({"stickerMessage": {"emojis": "🎉"}}, "[sticker] 🎉"),
        ({"locationMessage": place}, "[location] The Anchor\ngeo:51.50000,-0.12000"),
        ({"contactMessage": {"displayName": "Plumber", "vcard": "TEL:1"}}, "[contact] Plumber"),
        ({"eventMessage": {"name": "Picnic", "location": {"name": "Park"}}}, "[embed] Picnic\nPark"),
        ({"pollCreationMessageV3": poll}, "[poll] When? (Sat / Sun)"),
        ({"extendedTextMessage": {"text": "a.example", "title": "A"}}, "a.example\n[embed] A"),
        ({"extendedTextMessage": forward}, "[forward] /privacy optout"),
        ({"viewOnceMessageV2": {"message": {"imageMessage": {"caption": "secret"}}}}, None),
        ({"imageMessage": {"caption": "secret", "viewOnce": True}}, None),
        ({"reactionMessage": {"text": "👍"}}, None),
        ({"senderKeyDistributionMessage": {"groupID": "1"}}, None),
        ({"protocolMessage": {"type": "EPHEMERAL_SETTING"}}, None),
        ({}, None),
    ]

    for content, _ in kinds:
        await family.post(family.ben, content)

    assert family.stored == [text for _, text in kinds if text]


async def test_a_disappearing_message_goes_with_its_reply_and_its_recap_but_not_with_its_fact(family):
    world, timer = family.world, {"expiration": DAY // 1000}
    await family.say(family.ben, "the ferry leaves at nine")
    family.model.will(Calls("remember", {"text": "Tickets cost five"}))
    family.model.responder = lambda request: ["Marigold, then."]
    for text in ("Kith, the boat is Marigold and tickets cost five", "Marigold is blue"):
        await family.post(family.ben, {"extendedTextMessage": {"text": text, "contextInfo": timer}})
    await family.say(family.ada, "/scene end")
    await world.run_periodic_task("recaps")
    await world.run_periodic_task("housekeeping")
    assert "Marigold" in str(world.query("SELECT text FROM recaps"))
    assert len(family.stored) == 3

    world.clock.advance(DAY)
    await world.run_periodic_task("housekeeping")
    await family.say(family.cleo, "Kith, what is the boat called, and when does the ferry leave?")
    assert "Marigold" not in family.model.last.text + str(world.query("SELECT text FROM recaps"))
    assert "Tickets cost five" in family.model.last.text
    assert "at nine" in family.model.last.text


async def test_a_document_with_a_command_as_its_caption_is_given_to_the_command(family):
    family.whatsapp.files["/rules"] = b"The bins go out on Tuesday."
    document = {"fileName": "rules.txt", "fileLength": 27, "directPath": "/rules", "caption": "/docs add"}

    await family.post(family.ada, {"documentMessage": document})
    await family.say(family.ben, "@bot when do the bins go out?")

    assert "The bins go out on Tuesday." in family.model.last.text


async def test_a_file_is_kept_for_as_long_as_its_message(family):
    def kept():
        return [path.read_bytes() for path in family.world.data_dir.glob("groups/*/media/*")]

    family.whatsapp.files["/photo"] = b"a photo"
    photo = {"mimetype": "image/jpeg", "directPath": "/photo", "fileLength": 7}
    await family.say(family.cleo, "/privacy optout")

    await family.post(family.cleo, {"imageMessage": photo})
    await family.post(family.ben, {"imageMessage": photo | {"fileLength": 1 << 30}})
    message = await family.post(family.ben, {"imageMessage": photo})
    assert kept() == [b"a photo"]

    family.whatsapp.revoke(family.group, family.ben, message.Info.ID)
    await family.settle()
    assert kept() == []


async def test_only_the_author_edits_and_only_the_author_or_an_admin_revokes(family):
    whatsapp, group = family.whatsapp, family.group
    one, two, three = [await family.say(family.ben, text) for text in ("one", "two", "three")]

    whatsapp.edit(group, family.ada, one, "not Ben's words")
    whatsapp.revoke(group, family.cleo, one.Info.ID)
    whatsapp.revoke(group, family.olga, one.Info.ID)
    whatsapp.revoke(group, family.ben, two.Info.ID, by=["phone"])
    whatsapp.revoke(group, family.ada, three.Info.ID)
    await family.settle()

    assert family.stored == ["one"]


async def test_a_member_cannot_revoke_a_reply_or_the_words_of_one_who_opted_out(family):
    question = await family.say(family.ben, "@bot hello")
    await family.say(family.ben, "/privacy optout")

    for message_id in (question.Info.ID, family.group.sent[0].id):
        family.whatsapp.revoke(family.group, family.cleo, message_id)
    await family.settle()
    assert family.world.query("SELECT COUNT(*) FROM messages") == [(2,)]

    family.whatsapp.revoke(family.group, family.ben, question.Info.ID)
    await family.settle()
    assert family.stored == []


async def test_a_revoke_that_overtakes_its_message_still_holds(family):
    family.whatsapp.revoke(family.group, family.ben, "LATE")

    await family.say(family.ben, "oops", message_id="LATE")

    assert family.stored == []


async def test_an_id_that_keeps_coming_back_is_answered_once_but_the_same_words_again_are_new(family):
    question = await family.say(family.ben, "@bot hello")

    for _ in range(2):
        for _ in range(20):
            family.whatsapp.emit(question)
        await family.settle()
        family.world.clock.advance(3 * DAY)
        await family.start()
    assert len(family.group.sent) == 1

    await family.say(family.ben, "@bot hello")
    assert len(family.group.sent) == 2


async def test_of_a_backlog_the_recent_is_answered_and_the_old_is_only_context(family):
    await family.world.kill()
    family.world.clock.advance(3 * DAY)
    old = family.whatsapp.say(family.group, family.ben, "@bot is the ferry on?", age=2 * DAY)
    recent = family.whatsapp.say(family.group, family.cleo, "@bot are you back?", age=MINUTE)
    family.whatsapp.greeting = [old, recent, wire.Connected()]

    await family.start()

    assert [reply.context.stanzaID for reply in family.group.sent] == [recent.Info.ID]
    assert "is the ferry on?" in family.model.last.text


async def test_nothing_is_said_or_kept_in_chats_that_were_not_enabled(family):
    whatsapp = family.whatsapp
    contacts = [whatsapp.person(f"Contact {number}") for number in range(20)]
    club = whatsapp.group("Club", contacts)
    for contact in contacts:
        whatsapp.say(whatsapp.dm(contact), contact, "Kith, is that you?")
        whatsapp.say(club, contact, "@bot hello")
    whatsapp.say(Chat("status@broadcast", "", contacts), contacts[0], "/help")
    await family.settle()
    await family.start()

    assert not any(chat.sent or chat.typing for chat in whatsapp.chats.values())
    assert (family.stored, family.model.requests) == ([], [])
    assert family.world.query("SELECT key FROM installation_state WHERE key LIKE 'whatsapp%'") == []


async def test_nothing_from_its_own_number_is_heard(family):
    bot = family.whatsapp.bot

    await family.say(bot, "Kith, an echo", device=OUR_DEVICE)
    await family.say(bot, "Kith, typed on the phone")

    assert (family.stored, family.group.sent) == ([], [])


async def test_an_owner_who_shares_the_number_is_heard_but_the_bots_echo_is_not(family):
    me = family.whatsapp.bot
    await family.start(OWNER_IDS=f"whatsapp:{me.phone}")
    family.model.will("Kith here.")

    await family.say(me, "Kith, hello")
    await family.say(me, "Kith here.", message_id=family.group.sent[0].id)
    await family.say(me, "Kith here.", device=OUR_DEVICE)
    assert (family.stored, len(family.group.sent)) == (["Kith, hello"], 1)

    await family.say(family.ben, "thanks", reply_to=family.group.sent[0])
    assert len(family.group.sent) == 2


async def test_it_types_while_it_thinks_and_then_sends_the_reply_whole(family):
    family.model.will("First half, ", gate := Gate(), "second half.")

    family.whatsapp.say(family.group, family.ben, "@bot hello")
    await eventually(lambda: family.group.typing)
    assert family.group.sent == []
    gate.opened.set()
    await family.settle()

    assert family.group.shown == ["First half, second half."]


async def test_sending_is_paced(family):
    family.pair(send_interval=0.1)
    await family.start()
    family.model.will("word " * 2000)
    earliest = time.monotonic()

    await family.say(family.ben, "@bot go on")

    assert [sent.at >= earliest + 0.099 * position for position, sent in enumerate(family.group.sent)] == [True] * 3


async def test_the_bot_can_change_and_take_back_what_it_sent(family):
    platform = family.world.supervisor.platforms["whatsapp"]

    await platform.edit(family.group.id, "3EB0A", "better")
    await platform.delete(family.group.id, "3EB0A")

    edit, revoke = (sent.message for sent in family.group.sent)
    assert edit.editedMessage.message.protocolMessage.editedMessage.conversation == "better"
    assert (revoke.protocolMessage.key.ID, revoke.protocolMessage.key.fromMe) == ("3EB0A", True)
