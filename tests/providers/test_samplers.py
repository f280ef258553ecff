"""Each API gets those of a preset's sampler values that it knows, under its own names."""

import pytest

from bot.core.prompt import PromptMessage
from bot.providers.catalogue import ModelCatalogue
from bot.providers.model import ModelRequest
from bot.providers.registry import PROVIDERS
from bot.providers.streaming import ModelEndpoint, RetryPolicy

from .test_native import ENDED
from .wire import stream

SAMPLERS = {"top_p": 0.9, "top_k": 40, "min_p": 0.1, "presence_penalty": 0}


@pytest.mark.parametrize(
    ("provider", "temperature", "expected"),
    [
        ("groq", 0.5, SAMPLERS),
        ("anthropic", 0.5, {"top_k": 40}),
        ("anthropic", None, {"top_p": 0.9, "top_k": 40}),
        ("gemini", 0.5, {"topP": 0.9, "topK": 40}),
    ],
)
async def test_samplers(http, server, provider, temperature, expected):
    server.will_send(stream(ENDED[provider]))
    model = PROVIDERS[provider].api(
        http, ModelEndpoint(server.url, "m", "k", ModelCatalogue().find(provider, "m")), RetryPolicy()
    )

    await model.complete(ModelRequest([PromptMessage("user", "hi")], 10, temperature, samplers=SAMPLERS), print)

    sent = server.bodies[0].get("generationConfig", server.bodies[0])
    assert {name: value for name, value in sent.items() if name.startswith(("top", "min", "presence"))} == expected
