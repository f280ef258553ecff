from bot.core.clock import DAY, MINUTE


def fill_past(world, channel, count, days_ago, word="line", author=None):
    """A message a minute, with no events."""
    start = world.clock() - days_ago * DAY
    return [
        world.discord.said(channel, author or world.cleo, f"{word} {number}.", start + number * MINUTE)
        for number in range(count)
    ]


def chatter(world, channel, count, word="line"):
    return [world.discord.say(channel, world.cleo, f"{word} {number}.") for number in range(count)]


def stored(world, word="line"):
    return world.query(f"SELECT COUNT(*) FROM messages WHERE text LIKE '{word} %'")[0][0]


def requests(world):
    return world.discord.api.calls.count("history")


async def backfill(world, **options):
    """Start one, and let it run until nothing is left to do."""
    answer = await world.command(world.ada, "group backfill", confirm=True, **options)
    await world.run_periodic_task("backfill")
    await world.settle()
    return answer


async def work_in_the_background(world):
    for task in ("absences", "gaps"):
        await world.run_periodic_task(task)
    await world.settle()


async def found(world, query, channel=None):
    return (await world.command(world.ben, "memory search", channel, query=query)).text
