"""Describes a chat command without its handler: what `/help`, the access rules and the dashboard need to know."""

from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum, auto

from locales import Refusal, Texts
from repositories.records import Role

EXEMPT_TOPICS = ("access", "forget", "privacy", "why")  # no access rule can take these from anyone


class BackEnd(StrEnum):
    """What the operator must have set up for a command to be of use."""

    IMAGES = auto()
    IMAGES_OR_VIDEOS = auto()
    DASHBOARD = auto()
    MATRIX = auto()


class HelpSection(StrEnum):
    """The headings of `/help`, in order."""

    REPLIES = auto()
    MEMORY = auto()
    ORGANISING = auto()
    STORIES = auto()
    YOU = auto()
    GROUP = auto()
    PLUGINS = auto()


class ChatKind(StrEnum):
    """The kinds of conversation in which people want different commands."""

    UNMAPPED = auto()
    DIRECT = auto()
    SHARED = auto()


@dataclass(frozen=True)
class Featured:
    """Marks a command that `/help` may open with, the lowest `rank` first. It needs the text `example`."""

    rank: int
    where: tuple[ChatKind, ...] = (ChatKind.DIRECT, ChatKind.SHARED)


@dataclass(frozen=True)
class OptionSpec:
    """The name of a command's option, and whether it must be given."""

    name: str
    is_required: bool


@dataclass(frozen=True)
class CommandSpec:
    """A command's name, options and help texts, and who may use it."""

    path: tuple[str, ...]
    options: tuple[OptionSpec, ...]
    role: Role
    of_place: bool = False  # the role counts in the conversation's own workspace, not in its group
    is_paid: bool = False  # it calls a model, so the rules for answers and the cooldowns apply to it
    _: KW_ONLY
    needs_grant: bool = False  # in a shared chat it is for admins, and for those whom an access rule allows it
    needs: BackEnd | None = None
    featured: Featured | None = None
    section: HelpSection = field(default=HelpSection.PLUGINS, compare=False)
    is_listed: bool = True  # False without its back end. Whoever types it all the same is told what is missing

    @property
    def obeys_rules(self) -> bool:
        """Whether `/access` rules apply. They never do to `of_place` commands, so a chat can always leave its group."""
        return self.path[0] not in EXEMPT_TOPICS and not self.of_place

    @property
    def name(self) -> str:
        return " ".join(self.path)

    @property
    def usage(self) -> str:
        options = (f"<{option.name}>" if option.is_required else f"[{option.name}]" for option in self.options)
        return " ".join([f"/{self.name}", *options])

    def about(self, texts: Texts) -> str:
        return texts(f"commands.{'.'.join(self.path)}.about")

    def who_may(self, texts: Texts) -> str:
        return texts(f"commands.help.role.{'granted' if self.needs_grant else self.role.name.lower()}")

    def keywords(self, texts: Texts) -> str:
        """Further words in which people ask for it. Only the commands that are often asked for have any."""
        return texts.templates.get(f"commands.{'.'.join(self.path)}.keywords", "")

    def example(self, texts: Texts) -> str:
        """A whole use of it, without the platform's prefix."""
        return texts(f"commands.{'.'.join(self.path)}.example")

    def about_option(self, option: OptionSpec, texts: Texts) -> str:
        return texts(f"commands.{'.'.join(self.path)}.option.{option.name}")

    def title(self, texts: Texts) -> str:
        """Its name in the context menu and on its form."""
        return texts(f"commands.{'.'.join(self.path)}.title")

    def form_label(self, option: OptionSpec, texts: Texts) -> str:
        return texts(f"commands.{'.'.join(self.path)}.field.{option.name}")

    def require_role(self, role: Role) -> None:
        if role < self.role:
            raise Refusal(f"commands.errors.needs_{self.role.name.lower()}")

    def missing(self, option_name: str) -> Refusal:
        """The refusal for a required option that was left out or blank."""
        return Refusal("commands.errors.missing", name=option_name, usage=self.usage)
