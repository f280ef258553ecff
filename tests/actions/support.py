"""A tool and a command that send whatever a test gives them."""

from bot.commands.framework.declaration import Command
from repositories.records import Role
from tools import OutgoingFile
from tools.tool import Tool, ToolSpec

PNG = b"\x89PNG\r\n\x1a\n a picture"
PICTURE = OutgoingFile("cat.png", "image/png", PNG)
TWO_SECONDS = b"OggS\0\2" + bytes(22) + b"OpusHead" + b"OggS\0\4" + (96_000).to_bytes(8, "little")
VOICE = OutgoingFile("hello.ogg", "audio/ogg", TWO_SECONDS, is_voice=True)
ARCHIVE = OutgoingFile("family.zip", "application/zip", b"PK an archive")


class Share(Tool):
    spec = ToolSpec("share", "Sends a file.", {"type": "object"})
    has_effects = shows_itself = True

    def __init__(self, file=PICTURE):
        self.file = file

    async def run(self, turn, arguments):
        await turn.chat.send_file(self.file, arguments.get("caption", ""))
        return "Sent."


class Look(Tool):
    spec = ToolSpec("look", "Fetches the pictures.", {"type": "object"})
    seen = None

    async def run(self, turn, arguments):
        self.seen = list(await turn.chat.images())
        return "Seen."


def answer_status_with(monkeypatch, reply, wait=None):
    """Call it before the bot starts. Returns the callers, as they come."""
    callers = []

    async def answer(call):
        callers.append(call.caller)
        if wait:
            await wait()
        return reply

    monkeypatch.setattr("bot.commands.general.status.COMMANDS", (Command(("status",), (), Role.MEMBER, run=answer),))
    return callers
