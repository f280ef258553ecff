import re

import pytest

from tests.recaps.story import is_for_a_recap


@pytest.fixture
async def story(world):
    """Recaps are on, and the model recaps a post by its first word that ends in `word`."""

    def respond(request):
        return [f"Gist of {re.search(r'[a-z]+word', request.text)[0]}." if is_for_a_recap(request) else "Okay."]

    world.model.responder = respond
    await world.configure(message_recaps="on", long_post_length=100, history_messages=10)
    return world
