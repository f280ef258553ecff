"""`/dashboard` gives an admin a one-time link that signs them in to the dashboard."""

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import command
from bot.services.command_spec import BackEnd
from bot.services.login_links import LINK_MINUTES
from repositories.records import Role


@command("dashboard", role=Role.ADMIN, needs=BackEnd.DASHBOARD)
async def give_link(call: Call) -> Reply:
    link = call.services.login_links.link_for_admin(call.room, call.caller.member, call.role)
    text = call.texts("commands.dashboard.link", link=link, group=call.room.group.name, minutes=LINK_MINUTES)
    return Reply(text, is_private=True)


COMMANDS = (give_link,)
