from tests.contract.test_conversations import on_chat_services


@on_chat_services
async def test_a_role_is_denied_in_words_or_by_picker(on, chat):
    await on.say(chat, "Ben", "Kith, one")
    assert "Who: admins only" in await on.command(chat, "Olga", "access deny", role="@everyone")
    await on.say(chat, "Ben", "Kith, two")

    assert on.replies(chat) == ["Okay."]
    assert "NOT_ALLOWED" in await on.command(chat, "Ben", "why")
