import pytest

from tests.support.model import Calls
from tests.web_tools.fakes import Brave, Browserless, Crawl4ai, DuckDuckGo, Searxng, Site


def _served(kind):
    @pytest.fixture
    async def fake():
        await (server := kind()).start()
        yield server
        await server.runner.cleanup()

    return fake


site, private_site = _served(Site), _served(Site)
searxng, brave, duckduckgo = _served(Searxng), _served(Brave), _served(DuckDuckGo)
crawl4ai, browserless = _served(Crawl4ai), _served(Browserless)


@pytest.fixture
def use(stage):
    """Has the model call a tool in a turn of its own, and returns what it reads as the result."""

    async def use(tool, channel=None, **arguments):
        stage.model.will(Calls(tool, arguments))
        await stage.prompt(channel)
        return stage.model.last.results[0]

    return use
