"""The things in the fake Discord, and their JSON."""

import re
from dataclasses import dataclass, field

VIEW_CHANNEL, MANAGE_GUILD = 1 << 10, 1 << 5
ADD_REACTIONS, ATTACH_FILES, CREATE_THREADS, PIN_MESSAGES = 1 << 6, 1 << 15, 1 << 35, 1 << 51
SEND_POLLS = 1 << 49
MANAGE_WEBHOOKS, READ_HISTORY, MANAGE_THREADS = 1 << 29, 1 << 16, 1 << 34
EVERYDAY_PERMISSIONS = VIEW_CHANNEL | 1 << 11 | ATTACH_FILES | 1 << 16 | 1 << 38
TEXT, DM, PUBLIC_THREAD, PRIVATE_THREAD, FORUM, CATEGORY = 0, 1, 11, 12, 15, 4
VOICE = 2
EPHEMERAL, SUPPRESS_EMBEDS = 1 << 6, 1 << 2
ADMINISTRATOR, OBFUSCATED = 1 << 3, 1 << 17
UPLOAD_LIMIT = 20 << 20
LONG_AGO = "2024-01-01T00:00:00+00:00"


class Refused(Exception):
    def __init__(self, status, code=0):
        self.status, self.code = status, code


@dataclass(eq=False)
class User:
    id: str
    name: str
    is_bot: bool = False

    def json(self):
        return {"id": self.id, "username": self.name, "discriminator": "0", "avatar": None, "bot": self.is_bot}


@dataclass(eq=False)
class Server:
    id: str
    name: str
    bot: User
    roles: dict  # ids by name: bot, admins, players
    admins: set = field(default_factory=set)
    holders: dict = field(default_factory=dict)  # who has each further role, by its name
    outsiders: set = field(default_factory=set)
    channels: list = field(default_factory=list, repr=False)
    joined_at: str = LONG_AGO
    everyone_may: int = EVERYDAY_PERMISSIONS
    bot_may: int = EVERYDAY_PERMISSIONS
    admins_may: int = MANAGE_GUILD
    stickers: dict = field(default_factory=dict)  # names by id
    roles_may: dict = field(default_factory=dict)  # by name; it overrides the three above
    bots: dict = field(default_factory=dict)  # other bots, by the name of their role

    def role_json(self, name):
        permissions = {"@everyone": self.everyone_may, "admins": self.admins_may, "bot": self.bot_may} | self.roles_may
        role = {"id": self.roles.get(name, self.id), "name": name, "permissions": str(permissions.get(name, 0))}
        bot = ({"bot": self.bot} | self.bots).get(name)
        return role | ({"tags": {"bot_id": bot.id}} if bot else {})

    def sticker_json(self, sticker_id):
        about = {"id": sticker_id, "name": self.stickers[sticker_id], "description": "", "tags": "smile"}
        return about | {"type": 2, "format_type": 1, "available": True, "guild_id": self.id}

    def member_json(self, user):
        roles = [self.roles["admins"]] * (user in self.admins) + [self.roles["bot"]] * (user is self.bot)
        roles += [self.roles[name] for name, users in self.holders.items() if user in users]
        permissions = self.everyone_may | self.admins_may * (user in self.admins)
        return {
            "user": user.json(),
            "roles": roles,
            "joined_at": self.joined_at,
            "flags": 0,
            "permissions": str(permissions),
        }

    def json(self):
        return {
            "id": self.id,
            "name": self.name,
            "owner_id": "1",
            "unavailable": False,
            "roles": [self.role_json(name) for name in ("@everyone", *self.roles)],
            "stickers": [self.sticker_json(each) for each in self.stickers],
            "members": [self.member_json(self.bot)],
            "channels": [channel.gateway_json() for channel in self.channels if not channel.parent],
            "threads": [channel.json() for channel in self.channels if channel.is_active_thread],
        }


@dataclass(eq=False)
class Channel:
    id: str
    name: str
    type: int = TEXT
    server: Server | None = None
    parent: "Channel | None" = None
    recipient: User | None = None
    is_hidden: bool = False
    messages: list = field(default_factory=list, repr=False)
    typing: int = 0
    category: "Channel | None" = None
    viewers: dict = field(default_factory=dict)  # whether each of these users is let in, or shut out
    owner: User | None = None  # of a thread
    archived_at: str | None = None
    tags: list = field(default_factory=list)  # the names of those that a forum offers, or that a post has
    has_bot: bool = True  # among the members of a private thread
    topic: str | None = None
    withholds_history: bool = False  # from the bot, by a change that no event has told of yet
    overwrites: dict = field(default_factory=dict)  # the bits allowed and denied, by a role's name or a user

    @property
    def where(self):
        return {"channel_id": self.id} | ({"guild_id": self.server.id} if self.server else {})

    @property
    def is_masked(self):
        """Whether the bot is shut out of it."""
        if not self.server or self.server.bot_may & ADMINISTRATOR:
            return False
        return (self.parent or self).viewers.get(self.server.bot) is False

    @property
    def is_active_thread(self):
        return self.parent and self.has_bot and not self.archived_at and not self.is_masked

    @property
    def replies(self):
        """What the bot has posted, apart from its answers to commands."""
        return [message for message in self.messages if message.is_ours and message.extra.get("type") != 20]

    @property
    def files(self):
        return [each for message in self.messages for each in message.files.items()]

    @property
    def shown(self):
        return [message.text for message in self.replies]

    def json(self):
        data = {"id": self.id, "type": self.type, "last_message_id": self.messages[-1].id if self.messages else None}
        if not self.server:
            return data | {"recipients": [self.recipient.json()]}
        data |= {"guild_id": self.server.id, "name": self.name, "position": 0, "topic": self.topic}
        if self.parent:
            metadata = {"archived": bool(self.archived_at), "auto_archive_duration": 60}
            metadata["archive_timestamp"] = self.archived_at or LONG_AGO
            counts = {"owner_id": self.owner.id if self.owner else "1", "message_count": 0, "member_count": 0}
            counts["applied_tags"] = [str(self.parent.tags.index(each) + 1) for each in self.tags]
            return data | counts | {"parent_id": self.parent.id, "thread_metadata": metadata}
        hidden = [
            {"id": self.server.id, "type": 0, "allow": "0", "deny": str(VIEW_CHANNEL)},
            {"id": self.server.roles["bot"], "type": 0, "allow": str(VIEW_CHANNEL), "deny": "0"},
        ]
        personal = [
            {"id": user.id, "type": 1, "allow": str(VIEW_CHANNEL * may), "deny": str(VIEW_CHANNEL * (not may))}
            for user, may in self.viewers.items()
        ]
        data |= {"parent_id": self.category.id} if self.category else {}
        tag = {"moderated": False, "emoji_id": None, "emoji_name": None}
        offered = [tag | {"id": str(number), "name": name} for number, name in enumerate(self.tags, 1)]
        data |= {"available_tags": offered} if offered else {}
        data |= {"bitrate": 64000, "user_limit": 0} if self.type == VOICE else {}
        others = [
            {"id": self.server.role_json(target)["id"] if isinstance(target, str) else target.id}
            | {"type": int(isinstance(target, User)), "allow": str(allow), "deny": str(deny)}
            for target, (allow, deny) in self.overwrites.items()
        ]
        others.sort(key=lambda each: each["id"] != self.server.id)
        return data | {"permission_overwrites": (hidden if self.is_hidden else []) + others + personal}

    def gateway_json(self):
        if not self.is_masked:
            return self.json()
        nobody = {"id": self.server.id, "type": 0, "allow": "0", "deny": str(VIEW_CHANNEL)}
        placeholders = {"name": "___hidden___", "last_message_id": None, "permission_overwrites": [nobody]}
        return self.json() | placeholders | {"flags": OBFUSCATED}


@dataclass(eq=False)
class Message:
    id: str
    channel: Channel
    author: User
    text: str
    users: dict = field(repr=False)
    reply_to: "Message | None" = None
    extra: dict = field(default_factory=dict)
    is_ours: bool = False
    edited_at: str | None = None
    versions: list = field(default_factory=list)
    files: dict = field(default_factory=dict)  # of the bot's, by name
    reactions: list = field(default_factory=list)
    is_pinned: bool = False
    components: list = field(default_factory=list)
    avatar: bytes | str | None = None  # of a webhook's post

    @property
    def buttons(self):
        """Those that can be clicked."""
        return {each["label"]: each["custom_id"] for each in self._buttons if not each["disabled"]}

    @property
    def labels(self):
        return " ".join(each["label"] for each in self._buttons)

    @property
    def _buttons(self):
        return [button for row in self.components for button in row["components"]]

    def json(self, is_quoted=False):
        data = {
            "id": self.id,
            "channel_id": self.channel.id,
            "author": self.author.json(),
            "content": self.text,
            "type": 19 if self.reply_to else 0,
            "edited_timestamp": self.edited_at,
            "mentions": [
                self.users[each].json() for each in re.findall(r"<@!?(\d+)>", self.text) if each in self.users
            ],
            "attachments": [],
            "embeds": [],
        }
        if parent := self.reply_to:
            data["message_reference"] = self.channel.where | {"message_id": parent.id}
            if not is_quoted:
                data["referenced_message"] = parent.json(is_quoted=True) if parent in self.channel.messages else None
        return data | self.extra


@dataclass(eq=False)
class Interaction:
    id: str
    channel: Channel
    user: User
    responses: list = field(default_factory=list)  # the `data` of each
    was_deferred: bool = False
    was_acknowledged: bool = False  # a click, with nothing to follow
    is_loading: bool = False  # deferred, and not yet edited
    deferral_flags: int = 0
    original: Message | None = None  # the message that the deferral made
    edited_to: dict | None = None  # which of `responses` that message shows

    @property
    def text(self):
        return "\n".join(response.get("content", "") for response in self.responses)

    @property
    def is_private(self):
        return all(response.get("flags", 0) & EPHEMERAL for response in self.responses)

    @property
    def fields(self):
        """Of the modal that it opened."""
        boxes = (label["component"] for label in self.responses[0]["components"])
        return {box["custom_id"]: box.get("value", "") if box["type"] == 4 else _preselected(box) for box in boxes}

    @property
    def choices(self):
        return {choice["value"]: choice["name"] for choice in self.responses[0]["choices"]}

    @property
    def buttons(self):
        rows = self.responses[-1].get("components") or []
        return {button["label"]: button["custom_id"] for row in rows for button in row["components"]}

    @property
    def files(self):
        return {name: data for response in self.responses for name, data in response.get("files", {}).items()}


@dataclass
class File:
    name: str
    data: bytes


def _preselected(select):
    options = [option["value"] for option in select.get("options", ()) if option.get("default")]
    return options + [str(each["id"]) for each in select.get("default_values", ())]
