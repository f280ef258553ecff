"""The yardstick: discord.py and httpx streaming an answer to each mention, with no storage, history or retries."""

import json
import os
import time

import discord
import httpx
import yarl

EDIT_SECONDS = 1


class BareBot(discord.Client):
    def __init__(self) -> None:
        intents = discord.Intents(guilds=True, messages=True, message_content=True)
        super().__init__(intents=intents, max_messages=None, allowed_mentions=discord.AllowedMentions.none())
        self._model = httpx.AsyncClient(base_url=os.environ["LLM_BASE_URL"], timeout=None)

    async def on_message(self, question: discord.Message) -> None:
        if self.user not in question.mentions or question.author.bot:
            return
        request = {"stream": True, "messages": [{"role": "user", "content": question.content}]}
        text, reply, edit_at = "", None, 0.0
        async with self._model.stream("POST", "chat/completions", json=request) as response:
            async for line in response.aiter_lines():
                if not line.startswith("data: {"):
                    continue
                text += json.loads(line.removeprefix("data: "))["choices"][0]["delta"].get("content", "")
                if time.monotonic() > edit_at:
                    reply = await (
                        reply.edit(content=text) if reply else question.channel.send(text, nonce=str(question.id))
                    )
                    edit_at = time.monotonic() + EDIT_SECONDS
        await reply.edit(content=text)


if __name__ == "__main__":
    discord.http.Route.BASE = os.environ["DISCORD_API_BASE"]
    discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(os.environ["DISCORD_GATEWAY_URL"])
    BareBot().run(os.environ["DISCORD_TOKEN"], log_handler=None)
