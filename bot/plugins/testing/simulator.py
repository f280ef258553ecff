"""Defines `ChatSimulator`, which a test gets from the fixture `kith`."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bot.core.clock import to_datetime, to_milliseconds
from bot.core.messages import ChannelInfo, ChatWorkspace
from bot.plugins.plugin import Plugin
from bot.plugins.testing.clock import ManualClock
from bot.plugins.testing.conversation import SimulatedConversation
from bot.plugins.testing.person import Person
from bot.plugins.testing.platform import NAME
from bot.plugins.testing.runtime import BotRuntime
from repositories.records import Role

START = datetime(2030, 1, 7, 9, tzinfo=UTC)  # a Monday
GROUP = "Harbour"


class ChatSimulator:
    """The real bot in a simulated chat, with a scripted `model` and a clock that the test moves.

    It begins with the conversation `general`, the admin `ada`, and the members `ben` and `cleo`.
    An exception in a plugin is raised by the step that caused it.
    """

    def __init__(self, data_dir: Path) -> None:
        self._runtime = BotRuntime(data_dir, ManualClock(to_milliseconds(START)))
        self._plugins: Sequence[Plugin | Path] = ()
        self.model = self._runtime.model
        self.general = self.conversation("general")
        self.ada, self.ben, self.cleo = self.person("Ada", Role.ADMIN), self.person("Ben"), self.person("Cleo")

    async def start(self, *plugins: Plugin | Path | str) -> None:
        """Start the bot with these plugins, each a `Plugin` or the path of a file or package.

        A running bot is stopped first, and its database is kept. Raises `PluginLeftOut`.
        """
        __tracebackhide__ = True
        self._plugins = [each if isinstance(each, Plugin) else Path(each) for each in plugins]
        await self._runtime.start(self._plugins)

    async def restart(self, downtime: timedelta = timedelta()) -> None:
        """Stop the bot and start it again. A plugin given by its path is imported anew, and so loses its variables."""
        __tracebackhide__ = True
        await self.stop()
        self._runtime.clock.now = self._in_future(self.now + downtime)
        await self._runtime.start(self._plugins)

    async def stop(self) -> None:
        """Stop the bot, if it is running. The fixture does so at the end."""
        __tracebackhide__ = True
        await self._runtime.stop()

    def person(self, name: str, role: Role = Role.MEMBER) -> Person:
        """Add a person, who has this role in every group."""
        person = Person(self._runtime, name, role, self.general)
        self._runtime.platform.people[person.member.id] = person.member, role
        return person

    def conversation(self, name: str, *, group: str = GROUP, is_private: bool = False) -> SimulatedConversation:
        """Add a conversation, and its group if that is new. What is said in a private one is known nowhere else."""
        workspace = ChatWorkspace(f"{NAME}:{group}", group)
        return self._add(ChannelInfo(f"{workspace.id}-{name}", name, workspace, is_public=not is_private))

    def direct_chat(self, person: Person) -> SimulatedConversation:
        """Return a person's one-to-one chat with the bot, which is a group of its own."""
        workspace = ChatWorkspace(f"{person.member.id}-direct", person.name)
        return self._add(ChannelInfo(workspace.id, person.name, workspace, is_public=True, is_direct=True))

    async def configure(self, where: SimulatedConversation | None = None, /, **settings: object) -> None:
        """Have Ada change settings with `/config set`: for the group of `general`, or only for `where`."""
        __tracebackhide__ = True
        for key, value in settings.items():
            options = {"key": key, "value": str(value), "scope": "conversation" if where else "group"}
            if (answer := await self.ada.command("/config set", where, form=options)).is_error:
                raise ValueError(answer.text)

    @property
    def now(self) -> datetime:
        """The bot's time. It begins on Monday, 7 January 2030, at 09:00 UTC."""
        return to_datetime(self._runtime.clock.now, UTC)

    async def advance(self, *, days: float = 0, hours: float = 0, minutes: float = 0, seconds: float = 0) -> None:
        """Let time pass. Each schedule and reminder on the way fires at its own time."""
        __tracebackhide__ = True
        await self.advance_to(self.now + timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds))

    async def advance_to(self, moment: datetime) -> None:
        """Let time pass until a moment, which must have a time zone."""
        __tracebackhide__ = True
        await self._runtime.run_until(self._in_future(moment))

    def _in_future(self, moment: datetime) -> int:
        if not moment.tzinfo or moment < self.now:
            raise ValueError(f"The clock needs a time with a zone, no earlier than {self.now}, and not {moment}.")
        return to_milliseconds(moment)

    def _add(self, channel: ChannelInfo) -> SimulatedConversation:
        return self._runtime.platform.conversations.setdefault(channel.id, SimulatedConversation(channel))
