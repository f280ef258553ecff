"""The fake Discord's channel webhooks, and the emoji that serve as their avatars."""

import base64
import re
from dataclasses import dataclass

from tests.support.discord_objects import MANAGE_WEBHOOKS, Channel, Refused, User

MOST_WEBHOOKS = 15


@dataclass
class Webhook:
    id: str
    channel: Channel
    application_id: str | None

    @property
    def token(self):
        return f"hook-secret-{self.id[::-1]}"

    def json(self):
        about = {"id": self.id, "type": 1, "name": "hook", "token": self.token, "application_id": self.application_id}
        return about | self.channel.where


class WebhookApi:
    def __init__(self, discord, check):
        self._discord, self._check, self.all = discord, check, {}
        self.emoji = {}  # the application's: a name and a picture, by id

    def table(self):
        hook = "/webhooks/{webhook}/{token:hook-[^/]+}"
        return [
            ("GET", "/channels/{channel}/webhooks", self.list_webhooks),
            ("POST", "/channels/{channel}/webhooks", self.create_webhook),
            ("GET", "/applications/{application}/emojis", self.list_emoji),
            ("POST", "/applications/{application}/emojis", self.create_emoji),
            ("DELETE", "/applications/{application}/emojis/{emoji}", self.delete_emoji),
            ("POST", hook, self.execute_webhook),
            ("PATCH", hook + "/messages/{message}", self.edit_webhook_message),
            ("DELETE", hook + "/messages/{message}", self.delete_webhook_message),
        ]

    def add(self, channel, application_id=None):
        webhook = Webhook(self._discord.snowflake(), channel, application_id)
        self._discord.emit("WEBHOOKS_UPDATE", channel.where)
        return self.all.setdefault(webhook.id, webhook)

    def move(self, webhook, channel):
        self._discord.emit("WEBHOOKS_UPDATE", webhook.channel.where)
        webhook.channel = channel

    def list_webhooks(self, _, channel):
        target = self._discord.channels[channel]
        if target.parent or not target.server.bot_may & MANAGE_WEBHOOKS:
            self._discord.api.violations.append("a request for webhooks that was sure to be refused")
            raise Refused(403, 50013)
        return [each.json() for each in self.all.values() if each.channel is target]

    def create_webhook(self, body, channel):
        if len(self.list_webhooks(body, channel)) >= MOST_WEBHOOKS:
            raise Refused(400, 30007)
        return self.add(self._discord.channels[channel], self._discord.bot.id).json()

    def list_emoji(self, _, application):
        return {"items": [{"id": key, "name": name} for key, (name, _) in self.emoji.items()]}

    def create_emoji(self, body, application):
        picture = base64.b64decode(body["image"].partition(",")[2])
        if not re.fullmatch(r"\w{2,32}", body["name"]) or len(picture) > 256 << 10:
            raise Refused(400, 50035)
        if body["name"] in dict(self.emoji.values()):
            raise Refused(400, 50035)
        self.emoji[key := self._discord.snowflake()] = body["name"], picture
        return {"id": key, "name": body["name"]}

    def delete_emoji(self, _, application, emoji):
        del self.emoji[emoji]

    def _fetched(self, address):
        emoji = re.fullmatch(r"https://cdn\.discordapp\.com/emojis/(\d+)\.png", address or "")
        return self.emoji[emoji[1]][1] if emoji else address

    def execute_webhook(self, body, webhook, token, thread_id=None, **_):
        found = self._webhook(webhook, token)
        self._check(body)
        if re.search("discord|clyde|here$", body["username"], re.IGNORECASE):
            raise Refused(400, 50035)
        author, extra = User(found.id, body["username"], True), {"application_id": found.application_id}
        post = self._discord.say(self._place(found, thread_id), author, body["content"], webhook_id=found.id, **extra)
        post.components, post.avatar = body.get("components") or [], self._fetched(body.get("avatar_url"))
        post.is_ours = True
        return post.json()

    def edit_webhook_message(self, body, webhook, token, message, thread_id=None, **_):
        self._check(body)
        post = self._post(self._webhook(webhook, token), message, thread_id)
        post.components = body.get("components", post.components)
        return self._discord.edit(post, body["content"]).json()

    def delete_webhook_message(self, _, webhook, token, message, thread_id=None):
        self._discord.delete(self._post(self._webhook(webhook, token), message, thread_id))

    def _webhook(self, webhook_id, token):
        if webhook_id not in self.all or self.all[webhook_id].token != token:
            raise Refused(404, 10015)
        return self.all[webhook_id]

    def _place(self, webhook, thread_id):
        place = self._discord.channels[thread_id] if thread_id else webhook.channel
        if webhook.channel not in (place, place.parent):
            raise Refused(400, 10003)
        return place

    def _post(self, webhook, message_id, thread_id):
        for each in self._place(webhook, thread_id).messages:
            if (each.id, each.extra.get("webhook_id")) == (message_id, webhook.id):
                return each
        raise Refused(404, 10008)
