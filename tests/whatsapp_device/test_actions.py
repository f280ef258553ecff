from tests.actions.support import PICTURE, VOICE, Share
from tests.support.model import Calls


async def test_a_reaction_names_the_message_as_its_sender_addressed_it(family):
    family.model.will(Calls("react", {"emoji": "👍"}))
    family.model.will()
    question = await family.say(family.ben, "@bot done!")

    [reaction] = (each.message.reactionMessage for each in family.group.sent)
    key = reaction.key
    assert (reaction.text, key.ID, key.participant, key.fromMe) == ("👍", question.Info.ID, family.ben.lid, False)


async def test_a_caption_mentions_nobody_and_opus_is_a_voice_note(family):
    await family.start(tools=[share := Share()])
    family.whatsapp.faults["Upload"] = ["connection reset"]
    for share.file in (PICTURE, VOICE):
        family.model.will(Calls("share", {"caption": "for @15550100004"}))
        await family.say(family.ben, "@bot send it")

    picture, voice = (each.media for each in family.group.sent if each.media)
    assert (picture.caption, list(picture.contextInfo.mentionedJID)) == ("for @\u206015550100004", [])
    assert (voice.PTT, voice.seconds, voice.mimetype) == (True, 2, "audio/ogg; codecs=opus")
