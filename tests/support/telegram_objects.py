"""The users, chats and messages of the fake Telegram, and their JSON."""

import re
from dataclasses import dataclass, field

# What Telegram finds in any text by itself.
FOUND = {"mention": r"(?<!\w)@[A-Za-z0-9_]{2,32}\b", "bot_command": r"(?<![\w/])/[A-Za-z0-9_]+(?:@\w+)?"}
MARKS = {"bold": "**", "italic": "_", "strikethrough": "~~", "code": "`", "pre": "```", "blockquote": ""}
ADMIN_RIGHTS = """can_be_edited is_anonymous can_manage_chat can_delete_messages can_manage_video_chats
    can_restrict_members can_promote_members can_change_info can_invite_users can_post_stories can_edit_stories
    can_delete_stories can_send_welcome_messages"""


def units(text):
    return len(text.encode("utf-16-le")) // 2


def found_entities(text):
    return [
        {"type": kind, "offset": units(text[: each.start()]), "length": units(each[0])}
        for kind, pattern in FOUND.items()
        for each in re.finditer(pattern, text)
    ]


def pinged(text, entities):
    """The @usernames outside code, and the links that mention a user."""
    code = [
        range(each["offset"], each["offset"] + each["length"]) for each in entities if each["type"] in ("code", "pre")
    ]
    names = [
        each[0]
        for each in re.finditer(FOUND["mention"], text)
        if not any(units(text[: each.start()]) in at for at in code)
    ]
    return names + [each["url"] for each in entities if each.get("url", "").startswith("tg://user")]


def as_markdown(text, entities):
    encoded, inserts = text.encode("utf-16-le"), []
    for each in entities:
        opening, closing = ("[", f"]({each['url']})") if "url" in each else (MARKS[each["type"]],) * 2
        inserts += [
            (each["offset"], 1, -each["length"], opening),
            (each["offset"] + each["length"], 0, -each["offset"], closing),
        ]
    for at, _, _, mark in sorted(inserts, reverse=True):
        encoded = encoded[: at * 2] + mark.encode("utf-16-le") + encoded[at * 2 :]
    return encoded.decode("utf-16-le")


@dataclass(eq=False)
class User:
    id: int
    name: str
    is_bot: bool = False
    username: str = ""

    @property
    def json(self):
        username = self.username or self.name.lower() + ("bot" if self.is_bot else "_tg")
        return {"id": self.id, "is_bot": self.is_bot, "first_name": self.name, "username": username}


@dataclass(eq=False)
class Chat:
    id: int
    name: str
    type: str
    members: list = field(default_factory=list)  # a private chat has the bot once its person has written
    admins: list = field(default_factory=list)
    description: str = ""
    auto_delete_seconds: int = 0
    migrated_to: "Chat | None" = None
    messages: list = field(default_factory=list)
    topics: dict = field(default_factory=dict)  # the message that opened each, by its number
    posted_at: list = field(default_factory=list)  # of the bot's sends and edits

    @property
    def json(self):
        if self.type != "private":
            return {"id": self.id, "type": self.type, "title": self.name}
        return {"id": self.id, "type": self.type, "first_name": self.name, "username": self.members[0].json["username"]}

    @property
    def full_json(self):
        gifts = ("unlimited_gifts", "limited_gifts", "unique_gifts", "premium_subscription", "gifts_from_channels")
        given = {"description": self.description, "message_auto_delete_time": self.auto_delete_seconds}
        fixed = {"accent_color_id": 0, "max_reaction_count": 11, "accepted_gift_types": dict.fromkeys(gifts, False)}
        return self.json | fixed | {name: value for name, value in given.items() if value}

    @property
    def sent(self):
        return [each for each in self.messages if each.is_bots and not each.is_deleted]

    @property
    def shown(self):
        return [each.markdown for each in self.sent if "text" in each.json]

    def member_json(self, user):
        if user in self.admins:
            return {"status": "administrator", "user": user.json} | dict.fromkeys(ADMIN_RIGHTS.split(), False)
        return {"status": "member" if user in self.members else "left", "user": user.json}


@dataclass(eq=False)
class Message:
    chat: Chat
    json: dict
    is_bots: bool = False
    is_deleted: bool = False
    file: bytes | None = None
    edits: int = 0
    reactions: list = field(default_factory=list)  # the bot's

    @property
    def number(self):
        return self.json["message_id"]

    @property
    def topic(self):
        return self.json.get("message_thread_id")

    @property
    def formatted(self):
        return self.json.get("text") or self.json.get("caption", ""), self.json.get("entities") or self.json.get(
            "caption_entities", []
        )

    @property
    def markdown(self):
        return as_markdown(*self.formatted)

    @property
    def pinged(self):
        return pinged(*self.formatted)

    @property
    def buttons(self):
        rows = self.json.get("reply_markup", {}).get("inline_keyboard", [])
        return {each["text"]: each["callback_data"] for row in rows for each in row}
