"""Steps that the tests of message recaps share."""


def long_post(word):
    return f"{word} {'and so on ' * 20}ending-{word}"


def is_for_a_recap(request):
    return request.system.startswith("Sum up the chat post")


def recap_requests(world):
    return [request for request in world.model.requests if is_for_a_recap(request)]


async def recapped(world, word, author=None):
    posted = await world.say(author or world.ben, long_post(word))
    await world.run_periodic_task("message_recaps")
    return posted


async def move_on(world):
    """Say enough for all that went before to leave the window in the next turn."""
    for number in range(11):
        world.discord.say(world.general, world.cleo, f"filler {number}")
    await world.settle()


async def view(world, posted, user=None):
    return (await world.command(user or world.ben, "recap view", message=posted.id)).text


async def edit(world, posted, text, user=None):
    return (await world.command(user or world.ben, "recap edit", message=posted.id, text=text)).text


async def redo(world, name, **options):
    await world.command(world.ben, name, **options)
    await world.settle()
