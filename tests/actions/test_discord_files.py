from tests.actions.support import PNG, Look, Share
from tests.support.model import Calls


async def test_pictures_are_fetched_from_the_question_and_from_what_it_replies_to(stage):
    await stage.start(tools=[Share(), look := Look()])
    stage.model.will(Calls("share", {"caption": "@everyone, a cat"}))
    await stage.prompt()
    picture = stage.general.replies[0]
    assert (picture.text, picture.files) == ("@everyone, a cat", {"cat.png": PNG})
    assert not {"fetch", "member"} & set(stage.discord.api.calls)

    stage.model.will(Calls("look"))
    await stage.say(stage.ben, "like this", reply_to=picture, files={"dog.jpg": b"a dog", "notes.txt": b"words"})

    assert look.seen == [b"a dog", PNG]
