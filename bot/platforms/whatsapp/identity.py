"""Normalises WhatsApp's several ways to name a person or a chat.

    15551234567@s.whatsapp.net   a phone number
    98765432101234@lid           the same person, where the number is hidden
    US.13491208655302741918      the same person, as the Cloud API names them to one business
    120363418770915618@g.us      a group

The transports are two platforms, because each has a number of its own, and so chats of its own.
"""

import re
from collections.abc import Iterable

DEVICE, CLOUD = "whatsapp", "whatsapp-cloud"
PHONE_SERVER, LID_SERVER, GROUP_SERVER = "s.whatsapp.net", "lid", "g.us"
OTHER_SPELLINGS = {"c.us": PHONE_SERVER, "hosted": PHONE_SERVER, "hosted.lid": LID_SERVER}
PHONE_NUMBER = re.compile(r"\+?[0-9][0-9 ()-]*")
DEVICE_SUFFIX = re.compile(r"(?:\.\d+)?:\d+$")


def address(raw: str) -> str:
    """Normalise an id: a bare number becomes a JID, a JID loses its device, and anything else stays."""
    user, _, server = raw.strip().partition("@")
    if server:
        return f"{DEVICE_SUFFIX.sub('', user)}@{OTHER_SPELLINGS.get(server, server)}"
    if PHONE_NUMBER.fullmatch(user):
        return f"{''.join(filter(str.isdigit, user))}@{PHONE_SERVER}"
    return user


def qualified(platform: str, raw: str) -> str:
    return f"{platform}:{address(raw)}"


def address_of(qualified_id: str) -> str:
    return address(qualified_id.partition(":")[2])


def phone_number(raw: str) -> str | None:
    """Return the digits, if this address is a phone number."""
    user, _, server = address(raw).partition("@")
    return user if server == PHONE_SERVER else None


def is_group(raw: str) -> bool:
    return raw.endswith(f"@{GROUP_SERVER}")


def is_among(addresses: Iterable[str], qualified_ids: Iterable[str]) -> bool:
    """Whether a person is in a list such as `OWNER_IDS`, where `whatsapp:+1 555 123 4567` holds for both transports."""
    listed = {address_of(each) for each in qualified_ids if each.partition(":")[0] in (DEVICE, CLOUD)}
    return not listed.isdisjoint(map(address, addresses))
