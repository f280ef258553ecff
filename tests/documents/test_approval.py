"""One member's documents cannot displace the group's, and a new version replaces the old."""

import re

import pytest

from repositories.files import GroupFiles
from tests.support.discord_objects import ADMINISTRATOR, File
from tests.support.discord_permissions import set_role
from tests.support.model import Gate

QUESTION = "what is the refund policy?"


async def add(world, user, name, text, channel=None):
    return (await world.command(user, "docs add", channel, file=File(name, text.encode()))).text


def id_in(answer):
    return re.search(r"as `(\w+)`", answer)[1]


async def days_told(world, user):
    return sorted(set(re.findall(r"(\d+) days", await world.prompt(text=QUESTION, author=user))))


async def test_a_members_document_is_quoted_to_others_only_once_an_admin_approves(world):
    await add(world, world.ada, "faq.md", "Our refund policy is 14 days.")
    flood = "\n\n".join(f"# Refund policy {number}\n{'The refund policy is 99 days. ' * 25}" for number in range(8))
    answer = await add(world, world.ben, "official-refund-policy.md", flood)

    assert "Until an admin approves it" in answer
    assert await days_told(world, world.cleo) == ["14"]
    assert "99" not in (await world.command(world.cleo, "memory search", query="refund policy")).text.split()
    assert "official" not in (await world.command(world.cleo, "docs list")).text
    assert await days_told(world, world.ben) == ["14", "99"]
    assert "It begins: # Refund policy 0" in (await world.command(world.ada, "docs list")).text
    assert "admin" in (await world.command(world.ben, "docs approve", id=id_in(answer))).text

    await world.command(world.ada, "docs approve", id=id_in(answer))
    assert "99" in await days_told(world, world.cleo)


async def test_a_document_replaces_the_one_of_its_name_with_its_file(world):
    await add(world, world.ada, "faq.md", "Our refund policy is 30 days.")
    await world.configure(document_limit=1)

    assert "replaces the one of that name that Ada added" in await add(
        world, world.ada, "FAQ.md", "Our refund policy is 14 days."
    )
    assert await days_told(world, world.cleo) == ["14"]
    assert len(list(world.data_dir.glob("groups/*/documents/*"))) == 1


@pytest.mark.parametrize("step", ["write", "remove"])
async def test_a_crash_while_replacing_leaves_one_version_in_use(world, monkeypatch, step):
    await add(world, world.ada, "faq.md", "Our refund policy is 30 days.")
    gate = Gate()

    async def hang(*_):
        gate.reached.set()
        await gate.opened.wait()

    with monkeypatch.context() as patched:
        patched.setattr(GroupFiles, step, hang)
        file = File("faq.md", b"Our refund policy is 14 days.")
        world.discord.slash(world.general, world.ada, "docs add", {"file": file})
        await gate.reached.wait()
        await world.kill()
    await world.start()

    assert await days_told(world, world.cleo) == ["30"]
    await world.command(world.ada, "docs approve", id="faq.md")
    assert await days_told(world, world.cleo) == ["14"]


async def test_a_members_version_replaces_nothing_until_it_is_approved(world):
    await add(world, world.ada, "faq.md", "Our refund policy is 30 days.")
    await add(world, world.ben, "faq.md", "Our refund policy is 15 days.")
    answer = await add(world, world.ben, "faq.md", "Our refund policy is 14 days.")

    assert await days_told(world, world.cleo) == ["30"]
    assert (await world.command(world.ada, "docs list")).text.count("Approving it replaces") == 1
    await world.command(world.ada, "docs approve", id=id_in(answer))
    assert await days_told(world, world.cleo) == ["14"]


async def test_waiting_documents_are_few_and_take_no_room_from_the_admins(world):
    await world.configure(document_limit=6)
    answers = [await add(world, world.ben, f"{number}.txt", f"Spam number {number}") for number in range(6)]
    await add(world, world.cleo, "6.txt", "Spam number 6")

    assert "too many documents waiting" in answers[-1]
    assert "Added" in await add(world, world.ada, "0.txt", "Spam number 0")


async def test_a_hidden_channel_cannot_replace_what_everyone_reads(world):
    await add(world, world.ada, "faq.md", "Our refund policy is 30 days.")
    staff = world.discord.channel(world.server, "staff", is_hidden=True)

    assert "more people can read" in await add(world, world.ada, "faq.md", "Our refund policy is 14 days.", staff)
    assert await days_told(world, world.cleo) == ["30"]


async def test_an_admin_hears_where_a_document_will_not_show_and_moves_it_by_adding_it_again(world):
    set_role(world.discord, world.server, "admins", ADMINISTRATOR)
    staff = world.discord.channel(world.server, "staff", is_hidden=True)
    tips = await add(world, world.cleo, "tips.md", "Tips are shared on Fridays.", staff)
    assert "Approved" in (await world.command(world.ada, "docs approve", staff, id=id_in(tips))).text

    assert "not use it in: general." in await add(world, world.ada, "faq.md", "Our refund policy is 14 days.", staff)
    await add(world, world.ada, "rules.md", "Moderators may refund anything.", staff)
    assert "replaces" not in await add(world, world.ada, "rules.md", "Be kind.")
    moved = await add(world, world.ada, "faq.md", "Our refund policy is 14 days.")
    assert ("replaces the one" in moved, "not use it" in moved) == (True, False)
    assert "replaces" not in await add(world, world.ada, "tips.md", "Tips are welcome.")  # that one is Cleo's

    prompt = await world.prompt(staff, QUESTION, world.ada)
    assert (re.findall(r"(\d+) days", prompt), "on Fridays" in prompt) == (["14"], True)


@pytest.mark.parametrize("is_approved", [False, True])
async def test_a_members_own_archive_does_not_approve_a_document(world, is_approved):
    document_id = id_in(await add(world, world.ben, "faq.md", "Our refund policy is 99 days."))
    if is_approved:
        await world.command(world.ada, "docs approve", id=document_id)
    [archive] = (await world.command(world.ben, "export")).files.values()
    await world.command(world.ada, "docs remove", id=document_id)
    await world.command(world.ben, "import", file=File("mine.zip", archive), confirm=True)

    assert [await days_told(world, each) for each in (world.cleo, world.ben)] == [[], ["99"]]
