"""A fake Telegram: what people do in its chats. `telegram_api` has what the bot calls."""

import asyncio
import itertools

from tests.support.loopback import eventually, start_server
from tests.support.telegram_api import TOKEN, BotApi
from tests.support.telegram_objects import Chat, Message, User, found_entities

ANONYMOUS_ADMIN = User(1087968824, "Group", is_bot=True)


class FakeTelegram:
    def __init__(self, world):
        self.world, self.api, self.bot = world, BotApi(self), User(int(TOKEN.partition(":")[0]), "Kith", is_bot=True)
        self.chats, self.files, self.updates, self.news = {}, {}, [], asyncio.Event()
        self.has_privacy_mode, self.webhook = False, ""
        self._ids, self._update_ids, self._own_numbers = itertools.count(5001), itertools.count(900), itertools.count(1)

    async def start(self):
        self.runner, url = await start_server(self.api.routes, client_max_size=60 << 20)
        self.variables = {"TELEGRAM_TOKEN": TOKEN, "TELEGRAM_API_BASE": url}
        return self

    def skip_pauses(self, monkeypatch):
        """Let the bot's pacing move the clock, by which the fake enforces the rate limits, in place of waiting."""

        async def advance(seconds):
            self.world.clock.advance(round(seconds * 1000))

        monkeypatch.setattr("bot.platforms.telegram.sender.sleep", advance)
        monkeypatch.setattr("bot.platforms.telegram.updates.sleep", advance)

    async def settle(self):
        serving = self.world._serving
        await eventually(lambda: (serving.done() and serving.result()) or (not self.updates and self.api.waiting_polls))
        await self.world.settle()

    def user(self, name):
        return User(next(self._ids), name)

    def private(self, user):
        return self.chats.setdefault(user.id, Chat(user.id, user.name, "private", [user]))

    def group(self, name, people, kind="supergroup"):
        """The first of the people adds the bot."""
        chat_id = -next(self._ids) - (10**12 if kind == "supergroup" else 0)
        chat = self.chats[chat_id] = Chat(chat_id, name, kind, list(people))
        self.set_status(chat, self.bot, "member")
        return chat

    def set_status(self, chat, user, status):
        before = chat.member_json(user)
        chat.members = [each for each in chat.members if each is not user] + [user] * (status != "left")
        chat.admins = [each for each in chat.admins if each is not user] + [user] * (status == "administrator")
        change = {"chat": chat.json, "from": chat.members[0].json, "date": self.now(), "old_chat_member": before}
        if user is self.bot or self.bot in chat.admins:
            kind = "my_chat_member" if user is self.bot else "chat_member"
            self.emit(kind, change | {"new_chat_member": chat.member_json(user)})

    def upgrade(self, chat):
        """Make a supergroup of a group."""
        later = self.group(chat.name, chat.members)
        later.admins, chat.migrated_to = chat.admins, later
        self.post(later, chat.members[0], migrate_from_chat_id=chat.id)
        self.post(chat, chat.members[0], migrate_to_chat_id=later.id)
        return later

    def open_topic(self, chat, user, name):
        notice = self.add(chat, user, {"forum_topic_created": {"name": name, "icon_color": 0}})
        notice.json |= {"message_thread_id": notice.number, "is_topic_message": True}
        chat.topics[notice.number] = notice
        self.emit("message", notice.json)
        return notice.number

    def say(self, chat, user, text, **more):
        """`@bot` in the text is a mention of the bot."""
        return self.post(chat, user, **self._text(text), **more)

    def send_file(self, chat, user, kind, data, caption="", album=None, **about):
        content = {kind: self.file_json(kind, data) | about} if kind != "photo" else {kind: self.file_json(kind, data)}
        content |= {"media_group_id": album} if album else {}
        return self.post(
            chat, user, **content, **(self._text(caption, "caption", "caption_entities") if caption else {})
        )

    def post(self, chat, user, reply_to=None, topic=None, is_anonymous=False, **content):
        self.world.clock.advance(1000)  # a message's time is in whole seconds
        content |= {"sender_chat": chat.json} if is_anonymous else {}
        message = self.add(chat, ANONYMOUS_ADMIN if is_anonymous else user, content, reply_to, topic)
        if chat.type == "private":
            chat.members = [user, self.bot]
        is_hidden = self.has_privacy_mode and chat.type != "private" and self.bot not in chat.admins
        if (
            not is_hidden
            or "@kithbot" in content.get("text", "").partition(" ")[0][1:]
            or (reply_to and reply_to.is_bots)
        ):
            self.emit("message", message.json)
        return message

    def add(self, chat, user, content, reply_to=None, topic=None):
        number = len(chat.messages) + 1 if chat.type == "supergroup" else next(self._own_numbers)
        body = {"message_id": number, "from": user.json, "chat": chat.json, "date": self.now()} | content
        if parent := reply_to or chat.topics.get(topic):
            body["reply_to_message"] = {
                name: value for name, value in parent.json.items() if name != "reply_to_message"
            }
        if topic:
            body |= {"message_thread_id": topic, "is_topic_message": True}
        elif reply_to and chat.type == "supergroup":
            body["message_thread_id"] = reply_to.topic or reply_to.number
        chat.messages.append(Message(chat, body, is_bots=user is self.bot))
        return chat.messages[-1]

    def edit(self, message, text=None):
        """Without a text, nothing that shows has changed."""
        self.world.clock.advance(1000)
        kept = {name: value for name, value in message.json.items() if name != "entities" or not text}
        self.emit("edited_message", kept | (self._text(text) if text else {}) | {"edit_date": self.now()})

    def react(self, message, user, *emoji):
        new = [{"type": "emoji", "emoji": each} for each in emoji]
        change = {"chat": message.chat.json, "message_id": message.number, "user": user.json, "date": self.now()}
        if self.bot in message.chat.admins:
            self.emit("message_reaction", change | {"old_reaction": [], "new_reaction": new})

    def vote(self, message, user, *indexes):
        poll = message.json["poll"]
        keys = [poll["options"][each]["persistent_id"] for each in indexes]
        if not poll["is_anonymous"]:
            answer = {"poll_id": poll["id"], "user": user.json, "option_ids": list(indexes)}
            self.emit("poll_answer", answer | {"option_persistent_ids": keys})

    def press(self, message, user, label):
        query = {"id": str(next(self._ids)), "from": user.json, "chat_instance": "1", "message": message.json}
        self.emit("callback_query", query := query | {"data": message.buttons[label]})
        return query

    def emit(self, kind, body):
        if kind in self.api.allowed_updates:
            self.updates.append({"update_id": next(self._update_ids), kind: body})
            self.news.set()

    def file_json(self, kind, data):
        self.files[file_id := f"file{next(self._ids)}"] = data
        file, size = {"file_id": file_id, "file_unique_id": file_id, "file_size": len(data)}, {"width": 9, "height": 9}
        if kind == "photo":
            return [file | {"file_id": "thumbnail", "width": 1, "height": 1}, file | size]
        return file | (size if kind == "video" else {}) | ({} if kind == "document" else {"duration": 1})

    def now(self):
        return self.world.clock() // 1000

    def _text(self, text, field="text", entities_field="entities"):
        entities = found_entities(text := text.replace("@bot", "@kithbot"))
        return {field: text} | ({entities_field: entities} if entities else {})
