"""The test kit for plugins: the pytest fixture `kith`, and the types that it uses. See docs/extending/testing.md.

The running bot never imports this package.
"""

from collections.abc import AsyncIterator
from pathlib import Path

try:
    import pytest_asyncio
except ImportError as error:
    raise ImportError("Kith's test kit needs pytest and pytest-asyncio. Install the extra `testing`.") from error

from bot.plugins.testing.conversation import ChatMessage, SimulatedConversation
from bot.plugins.testing.model import ModelFailure, Prompt, ScriptedModel, ToolUse
from bot.plugins.testing.person import Person
from bot.plugins.testing.runtime import PluginLeftOut
from bot.plugins.testing.simulator import ChatSimulator

__all__ = [
    "ChatMessage",
    "ChatSimulator",
    "ModelFailure",
    "Person",
    "PluginLeftOut",
    "Prompt",
    "ScriptedModel",
    "SimulatedConversation",
    "ToolUse",
    "kith",
]


@pytest_asyncio.fixture
async def kith(tmp_path: Path) -> AsyncIterator[ChatSimulator]:
    """A simulated chat with Kith, on a new database. Begin with `await kith.start(your_plugin)`."""
    simulator = ChatSimulator(tmp_path / "kith")
    yield simulator
    await simulator.stop()
