"""The fake Discord's REST API. It keeps Discord's documented limits, and fails a test that could ping anyone."""

import json
from dataclasses import dataclass

from aiohttp import web

from tests.support.discord_history import HistoryApi
from tests.support.discord_objects import EPHEMERAL, PUBLIC_THREAD, SEND_POLLS, UPLOAD_LIMIT, Refused
from tests.support.discord_webhooks import WebhookApi
from tests.support.loopback import json_response

MESSAGE_CONTENT_FLAG = 1 << 19


@dataclass
class Fault:
    handler: str
    status: int
    code: int
    times: int
    takes_effect: bool
    body: dict


class Api:
    def __init__(self, discord):
        self._discord = discord
        self.calls, self.violations, self.commands, self.nonces, self.files = [], [], [], {}, {}
        self.application_flags, self.is_public = MESSAGE_CONTENT_FLAG, False
        self._faults = []
        self.webhooks = WebhookApi(discord, self._check)

    def fail(self, handler, status, code=0, *, times=1, takes_effect=False, **body):
        """Refuse the next calls of a handler below; with `takes_effect`, after doing what they ask."""
        self._faults.append(Fault(handler, status, code, times, takes_effect, body))

    def mend(self):
        self._faults.clear()

    def routes(self):
        message = "/channels/{channel}/messages/{message}"
        table = [
            *self.webhooks.table(),
            *HistoryApi(self._discord, self._channel).table(),
            ("GET", "/users/@me", self.me),
            ("POST", "/users/@me/channels", self.open_dm),
            ("GET", "/oauth2/applications/@me", self.application),
            ("PUT", "/applications/{application}/commands", self.set_commands),
            ("GET", "/guilds/{server}/members/{user}", self.member),
            ("GET", "/channels/{channel}", self.channel),
            ("POST", "/channels/{channel}/typing", self.typing),
            ("POST", "/channels/{channel}/messages", self.send),
            ("GET", message, self.fetch),
            ("PUT", message + "/reactions/{emoji}/@me", self.react),
            ("PUT", "/channels/{channel}/messages/pins/{message}", self.pin),
            ("POST", message + "/threads", self.start_thread),
            ("PATCH", message, self.edit),
            ("DELETE", message, self.delete),
            ("POST", "/interactions/{interaction}/{token}/callback", self.respond),
            ("POST", "/webhooks/{application}/{token}", self.follow_up),
            ("PATCH", "/webhooks/{application}/{token}/messages/@original", self.edit_original),
            ("DELETE", "/webhooks/{application}/{token}/messages/@original", self.delete_original),
        ]
        routes = [web.route(method, f"/api{path}", self._serving(handler)) for method, path, handler in table]
        return [*routes, web.get("/files/{id}", self._download)]

    async def _download(self, request):
        return web.Response(body=self.files[request.match_info["id"]])

    def _serving(self, handler):
        async def serve(request):
            self.calls.append(handler.__name__)
            arguments = {**request.query, **request.match_info}
            fault = next((each for each in self._faults if each.handler == handler.__name__ and each.times), None)
            try:
                if "token" not in arguments and request.headers.get("Authorization") != f"Bot {self._discord.token}":
                    raise Refused(401)
                result = handler(await _body(request), **arguments) if not fault or fault.takes_effect else None
                if fault:
                    fault.times -= 1
                    raise Refused(fault.status, fault.code)
            except Refused as refusal:
                body = {"code": refusal.code, "message": "refused"} | (fault.body if fault else {})
                return json_response(body, refusal.status, {"Via": "1.1 fake"})
            return web.Response(status=204) if result is None else json_response(result)

        return serve

    def me(self, _):
        return self._discord.bot.json()

    def open_dm(self, body):
        return self._discord.dm(self._discord.users[str(body["recipient_id"])]).json()

    def application(self, _):
        about = {"id": self._discord.bot.id, "name": "kith", "description": "", "icon": None, "verify_key": ""}
        switches = {"bot_public": self.is_public, "bot_require_code_grant": False, "flags": self.application_flags}
        return about | switches | {"owner": self._discord.owner.json()}

    def set_commands(self, body, application):
        self.commands = body
        return []

    def member(self, _, server, user):
        found, person = self._discord.servers.get(server), self._discord.users[user]
        if not found or person in found.outsiders:
            raise Refused(404, 10007)
        return found.member_json(person)

    def channel(self, _, channel):
        return self._channel(channel).json()

    def typing(self, _, channel):
        self._channel(channel).typing += 1

    def send(self, body, channel):
        self._check(body)
        if body["nonce"] not in self.nonces:
            target, reference = self._channel(channel), body.get("message_reference", {})
            parent = next((each for each in target.messages if each.id == str(reference.get("message_id"))), None)
            if reference and not parent and reference.get("fail_if_not_exists", True):
                raise Refused(400, 50035)
            stickers = [target.server.sticker_json(str(each)) for each in body.get("sticker_ids", ())]
            poll = {"poll": _started(body["poll"], target)} if body.get("poll") else {}
            self.nonces[body["nonce"]] = self._discord.say(
                target,
                self._discord.bot,
                body["content"] or "",
                parent,
                body.get("files"),
                sticker_items=stickers,
                **poll,
            )
            self.nonces[body["nonce"]].components = body.get("components") or []
        return self.nonces[body["nonce"]].json()

    def fetch(self, _, channel, message):
        if self._channel(channel).withholds_history:
            raise Refused(403, 50001)
        return self._message(channel, message).json()

    def react(self, _, channel, message, emoji):
        self._message(channel, message).reactions.append(emoji)

    def pin(self, _, channel, message):
        self._message(channel, message).is_pinned = True

    def start_thread(self, body, channel, message):
        parent = self._message(channel, message).channel
        if message in self._discord.channels:
            raise Refused(400, 160004)
        return self._discord.channel(parent.server, body["name"], PUBLIC_THREAD, parent, channel_id=message).json()

    def edit(self, body, channel, message):
        self._check(body)
        edited = self._message(channel, message)
        if edited.author is not self._discord.bot:
            raise Refused(403, 50005)
        edited.components = body.get("components", edited.components)
        return self._discord.edit(edited, body["content"]).json()

    def delete(self, _, channel, message):
        self._discord.delete(self._message(channel, message))

    def respond(self, body, interaction, token, **_):
        pending = self._discord.interactions[token]
        if pending.responses or pending.was_deferred:
            raise Refused(400, 40060)
        if body["type"] in (5, 6):
            pending.was_deferred, pending.deferral_flags = True, body.get("data", {}).get("flags", 0)
            pending.is_loading, pending.was_acknowledged = body["type"] == 5, body["type"] == 6
            if pending.is_loading:
                pending.original = self._discord.answer_command(
                    pending, {"content": "", "flags": pending.deferral_flags}
                )
        elif body["type"] in (8, 9):
            pending.responses.append(body["data"])
        else:
            self.follow_up(body["data"] | {"files": body.get("files", {})}, token)
        return {"interaction": {"id": interaction, "type": 2}}

    def follow_up(self, body, token, **_):
        self._check(body)
        interaction = self._discord.interactions[token]
        if interaction.is_loading:
            self.violations.append("a deferral was answered with a follow-up, which is deprecated")
        interaction.responses.append(body)
        return self._discord.answer_command(interaction, body).json()

    def edit_original(self, body, token, **_):
        self._check(body)
        interaction = self._discord.interactions[token]
        body["flags"] = body.get("flags", 0) & ~EPHEMERAL | interaction.deferral_flags  # no edit changes who sees it
        self.delete_original(None, token)
        interaction.is_loading, interaction.edited_to = False, body
        interaction.responses.insert(0, body)
        return self._discord.edit_answer(interaction.original, body).json()

    def delete_original(self, _, token, **__):
        interaction = self._discord.interactions[token]
        interaction.responses[:] = [each for each in interaction.responses if each is not interaction.edited_to]

    def _check(self, body):
        content, policy = body.get("content") or "", body.get("allowed_mentions")
        if policy is None or any(policy.values()):
            self.violations.append(f"a message could ping: {policy}")
        buttons = [button for row in body.get("components") or [] for button in row["components"]]
        too_long = len(content.encode("utf-16-le")) > 4000 or len(body.get("nonce", "")) > 25
        is_empty = not (content.strip() or body.get("files") or body.get("sticker_ids") or body.get("poll"))
        if is_empty or too_long or any(len(button["custom_id"]) > 100 for button in buttons):
            self.violations.append(f"Discord would refuse a message of {len(content)} characters")
            raise Refused(400, 50035)
        if any(len(data) > UPLOAD_LIMIT for data in body.get("files", {}).values()):
            raise Refused(413, 40005)

    def _channel(self, channel_id):
        if channel_id not in self._discord.channels:
            raise Refused(404, 10003)
        if self._discord.channels[channel_id].is_masked:
            raise Refused(403, 50001)
        return self._discord.channels[channel_id]

    def _message(self, channel_id, message_id):
        for message in self._channel(channel_id).messages:
            if message.id == message_id:
                return message
        raise Refused(404, 10008)


def _started(poll, channel):
    """A requested poll as Discord gives it back."""
    if channel.server and not channel.server.bot_may & SEND_POLLS:
        raise Refused(403, 50013)
    labels = [each["poll_media"]["text"] for each in poll["answers"]]
    fits = 1 <= len(poll["question"]["text"]) <= 300 and all(1 <= len(each) <= 55 for each in labels)
    if not (fits and 1 <= len(labels) <= 10 and 1 <= poll["duration"] <= 768):
        raise Refused(400, 50035)
    answers = [each | {"answer_id": number} for number, each in enumerate(poll["answers"], 1)]
    return poll | {"answers": answers, "expiry": "2100-01-01T00:00:00+00:00"}


async def _body(request):
    if "multipart" not in request.content_type:
        return json.loads(await request.read() or "{}")
    form = await request.post()
    files = {part.filename: part.file.read() for part in form.values() if isinstance(part, web.FileField)}
    return json.loads(form["payload_json"]) | {"files": files}
