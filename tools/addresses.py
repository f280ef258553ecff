"""Tells which IP addresses belong to the public internet."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

IPAddress = IPv4Address | IPv6Address

PRIVATE_DOMAINS = (".localhost", ".local", ".lan", ".internal", ".home.arpa", ".ts.net")
NAT64 = ip_network("64:ff9b::/96")
GLOBAL_UNICAST = ip_network("2000::/3")
# What `is_global` lets through, in some or all of the Pythons that we support.
NOT_PUBLIC = tuple(
    map(
        ip_network,
        (
            "168.63.129.16/32",  # Azure's services for the host
            "192.0.0.0/24",  # protocol assignments
            "192.88.99.0/24",  # 6to4 relays
            "2001::/23",  # protocol assignments, with Teredo
            "2002::/16",  # 6to4, which tunnels to an IPv4 address
            "3fff::/20",  # documentation
        ),
    )
)


def is_public(address: IPAddress) -> bool:
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped or address in NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if address.scope_id or address not in GLOBAL_UNICAST:
            return False
    return address.is_global and not address.is_multicast and not any(address in each for each in NOT_PUBLIC)


def literal_address(host: str) -> IPAddress | None:
    """The address that a host spells out, also as `2130706433`, `0x7f.1` or `0177.1`. None for a name."""
    try:
        return ip_address(host) if ":" in host else IPv4Address(socket.inet_aton(host.removesuffix(".")))
    except (OSError, ValueError):
        return None


def is_on_own_network(url: str) -> bool:
    """Guess from how its host is written whether a URL is private. This is for guessing prices, and guards nothing."""
    try:
        host = urlsplit(url).hostname or ""
    except ValueError:  # the first request to it will tell
        return False
    if address := literal_address(host):
        return not is_public(address)
    return bool(host) and ("." not in host or host.endswith(PRIVATE_DOMAINS))
