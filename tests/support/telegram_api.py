"""The Bot API of the fake Telegram. It refuses what the real one does, and checks calls against its description."""

import asyncio
import collections
import contextlib
import json
import re

from aiohttp import web

from tests.support.loopback import json_response
from tests.support.telegram_objects import units
from tests.support.telegram_spec import problems_of_call

TOKEN = "7000:a-telegram-token"
PLAIN_FIELDS = ("text", "caption", "question", "action", "file_id", "callback_query_id", "language_code")
DEFAULT_UPDATES = ("message", "edited_message", "callback_query", "poll", "poll_answer", "my_chat_member")
REACTIONS = ("👍", "❤", "🔥", "🎉")
CUT = "the call takes effect, but its answer never arrives"


class Refused(Exception):
    def __init__(self, status, description, **parameters):
        self.status = status
        self.body = {"ok": False, "error_code": status, "description": description}
        self.body |= {"parameters": parameters} if parameters else {}


def require(condition, description):
    if not condition:
        raise Refused(400, f"Bad Request: {description}")


class BotApi:
    def __init__(self, far):
        self.far, self.calls, self.violations, self.menus, self.alerts = far, [], [], {}, {}
        self.faults = collections.defaultdict(list)  # by method: a `Refused` or CUT for each of its next calls
        self.allowed_updates, self.waiting_polls = DEFAULT_UPDATES, 0
        self.routes = [web.post("/bot{token}/{method}", self._call), web.get("/file/bot{token}/{path}", self._file)]

    async def _call(self, request):
        method, form = request.match_info["method"], await request.post()
        given = {name: self._decode(name, value, form) for name, value in form.items() if isinstance(value, str)}
        fault, result = self.faults[method].pop(0) if self.faults[method] else None, None
        self.calls.append((method, given))
        try:
            if request.match_info["token"] != TOKEN:
                raise Refused(401, "Unauthorized")
            if isinstance(fault, Refused):
                raise fault
            answer = getattr(self, re.sub("[A-Z]", lambda big: f"_{big[0].lower()}", method))(**given)
            result = await answer if method == "getUpdates" else answer
        except Refused as refusal:
            return json_response(refusal.body, refusal.status)
        except Exception as error:
            self.violations.append(f"{method}: {error!r}")
            raise
        finally:
            self.violations += problems_of_call(method, given, result)
        if fault is CUT:
            request.transport.abort()
        return json_response({"ok": True, "result": result})

    def _decode(self, name, value, form):
        if name in PLAIN_FIELDS:
            return value
        return form[value.removeprefix("attach://")].file.read() if value.startswith("attach://") else json.loads(value)

    async def _file(self, request):
        assert request.match_info["token"] == TOKEN
        return web.Response(body=self.far.files[request.match_info["path"]])

    def get_me(self):
        return self.far.bot.json | {
            "can_join_groups": True,
            "can_read_all_group_messages": not self.far.has_privacy_mode,
        }

    def get_webhook_info(self):
        return {"url": self.far.webhook, "has_custom_certificate": False, "pending_update_count": 0}

    async def get_updates(self, allowed_updates, offset=0, timeout=0):  # noqa: ASYNC109
        far, self.allowed_updates = self.far, allowed_updates
        far.updates[:] = [each for each in far.updates if each["update_id"] >= offset]
        if not far.updates and timeout:
            far.news.clear()
            self.waiting_polls += 1
            try:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(far.news.wait(), timeout)
            finally:
                self.waiting_polls -= 1
        return far.updates[:100]

    def set_my_commands(self, commands, scope, language_code=None):
        require(len(commands) <= 100, "BOT_COMMANDS_TOO_MUCH")
        require(all(re.fullmatch("[a-z0-9_]{1,32}", each["command"]) for each in commands), "BOT_COMMAND_INVALID")
        require(all(0 < len(each["description"]) <= 256 for each in commands), "BOT_COMMAND_DESCRIPTION_INVALID")
        require(language_code is None or len(language_code) == 2, "invalid language code specified")
        self.menus[scope["type"], language_code] = {each["command"]: each["description"] for each in commands}
        return True

    def get_chat(self, chat_id):
        return self._chat(chat_id).full_json

    def get_chat_administrators(self, chat_id):
        require((chat := self._chat(chat_id)).type != "private", "there are no administrators in the private chat")
        return [chat.member_json(each) for each in chat.admins if not each.is_bot]

    def get_chat_member(self, chat_id, user_id):
        chat = self._chat(chat_id)
        known = (each for other in self.far.chats.values() for each in other.members if each.id == user_id)
        require(user := next(known, None), "PARTICIPANT_ID_INVALID")
        return chat.member_json(user)

    def get_file(self, file_id):
        require(file_id in self.far.files, "invalid file_id")
        require(len(self.far.files[file_id]) <= 20 << 20, "file is too big")
        return {"file_id": file_id, "file_unique_id": file_id, "file_path": file_id}

    def send_chat_action(self, chat_id, action, message_thread_id=None):
        return bool(self._chat(chat_id))

    def send_message(self, text, entities=(), link_preview_options=None, reply_markup=None, **where):
        return self._post(self._content(text, entities, reply_markup), **where).json

    def send_poll(self, question, options, is_anonymous=True, allows_multiple_answers=False, **where):
        require(len(question) <= 300, "poll question length must not exceed 300")
        require(len(options) <= 12, "poll can't have more than 12 options")
        require(all(len(each["text"]) <= 100 for each in options), "poll options length must not exceed 100")
        poll = {
            "id": str(len(self.calls)),
            "question": question,
            "options": [each | {"persistent_id": f"p{at}", "voter_count": 0} for at, each in enumerate(options)],
            "total_voter_count": 0,
            "type": "regular",
            "is_anonymous": is_anonymous,
            "allows_multiple_answers": allows_multiple_answers,
        } | {"is_closed": False, "allows_revoting": True, "members_only": False}
        return self._post({"poll": poll}, **where).json

    def _send_file(self, caption="", caption_entities=(), **given):
        [kind] = given.keys() & {"photo", "video", "voice", "audio", "document"}
        require(len(data := given.pop(kind)) <= 10_000_000 or kind != "photo", "file is too big for a photo")
        require(units(caption) <= 1024, "message caption is too long")
        _check_entities(caption, caption_entities)
        content = {kind: self.far.file_json(kind, data), "caption": caption, "caption_entities": list(caption_entities)}
        message = self._post({name: value for name, value in content.items() if value}, **given)
        message.file = data
        return message.json

    send_photo = send_video = send_voice = send_audio = send_document = _send_file

    def edit_message_text(self, chat_id, message_id, text, entities=(), link_preview_options=None, reply_markup=None):
        message, content = self._message(chat_id, message_id, "edit"), self._content(text, entities, reply_markup)
        require(message.is_bots, "message can't be edited")
        kept = {name: value for name, value in message.json.items() if name not in ("entities", "reply_markup")}
        require(kept | content != message.json, "message is not modified: specified new message content is the same")
        self._keep_to_the_limits(message.chat)
        message.json, message.edits = kept | content, message.edits + 1
        return message.json

    def delete_message(self, chat_id, message_id):
        message = self._message(chat_id, message_id, "delete")
        require(message.json["date"] > self.far.now() - 48 * 3600, "message can't be deleted for everyone")
        message.is_deleted = True
        return True

    def set_message_reaction(self, chat_id, message_id, reaction):
        require(all(each["emoji"] in REACTIONS for each in reaction), "REACTION_INVALID")
        self._message(chat_id, message_id, "react").reactions = [each["emoji"] for each in reaction]
        return True

    def answer_callback_query(self, callback_query_id, text="", show_alert=False):
        require(callback_query_id not in self.alerts, "query is too old and response timeout expired")
        require(len(text) <= 200, "MESSAGE_TOO_LONG")
        self.alerts[callback_query_id] = text
        return True

    def _chat(self, chat_id):
        if (chat := self.far.chats.get(chat_id)) and chat.migrated_to:
            moved = {"migrate_to_chat_id": chat.migrated_to.id}
            raise Refused(400, "Bad Request: group chat was upgraded to a supergroup chat", **moved)
        if not chat or self.far.bot not in chat.members:
            why = "bot can't initiate conversation with a user" if chat_id > 0 else "bot was kicked from the group chat"
            raise Refused(403, f"Forbidden: {why}")
        return chat

    def _message(self, chat_id, number, verb):
        found = [each for each in self._chat(chat_id).messages if each.number == number and not each.is_deleted]
        require(found, f"message to {verb} not found")
        return found[0]

    def _content(self, text, entities, markup):
        require(text.strip(), "message text is empty")
        require(units(text) <= 4096, "message is too long")
        _check_entities(text, entities)
        buttons = [each for row in (markup or {}).get("inline_keyboard", []) for each in row]
        require(all(0 < len(each["callback_data"].encode()) <= 64 for each in buttons), "BUTTON_DATA_INVALID")
        content = {"text": text, "entities": list(entities)[:100], "reply_markup": markup}
        return {name: value for name, value in content.items() if value}

    def _post(self, content, chat_id, message_thread_id=None, reply_parameters=None):
        chat, reply = self._chat(chat_id), reply_parameters or {"allow_sending_without_reply": True}
        require(message_thread_id in (None, *chat.topics), "message thread not found")
        parents = [each for each in chat.messages if each.number == reply.get("message_id") and not each.is_deleted]
        require(parents or reply.get("allow_sending_without_reply"), "message to be replied not found")
        self._keep_to_the_limits(chat)
        return self.far.add(chat, self.far.bot, content, next(iter(parents), None), message_thread_id)

    def _keep_to_the_limits(self, chat):
        now, (most, period) = self.far.world.clock(), (5, 2000) if chat.type == "private" else (20, 60_000)
        if sum(each > now - period for each in chat.posted_at) >= most:
            self.violations.append(f"too many messages in {chat.name}")
            raise Refused(429, "Too Many Requests: retry after 30", retry_after=30)
        chat.posted_at.append(now)


def _check_entities(text, entities):
    for each in entities:
        require(0 <= each["offset"] < each["offset"] + each["length"] <= units(text), "Entity is out of the text")
        url = each.get("url", "https://example.org")
        require(re.match(r"tg://|https?://[\w-]+(\.[\w-]+)+", url), f"Entity URL '{url}' is invalid: Wrong HTTP URL")
