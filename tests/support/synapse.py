"""A real Synapse on loopback. It serves clients only, federates with nobody and trusts no key server."""

import asyncio
import base64
import contextlib
import json
import os
import secrets
import socket

import httpx
import pytest

UNLIMITED = {"per_second": 1000, "burst_count": 1000}


@contextlib.asynccontextmanager
async def running_synapse(folder):
    """Gives its address."""
    if not (python := os.environ.get("SYNAPSE_PYTHON")):
        pytest.skip("SYNAPSE_PYTHON does not name the Python of an environment with matrix-synapse; .ci/run sets it")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    folder.mkdir()
    (config := folder / "homeserver.yaml").write_text(json.dumps(_settings(folder, port)))
    with (log := folder / "log").open("wb") as output:
        command = [python, "-m", "synapse.app.homeserver", "--config-path", config]
        process = await asyncio.create_subprocess_exec(*command, cwd=folder, stdout=output, stderr=output)
    try:
        async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http:
            while not await _is_up(http):
                assert process.returncode is None, log.read_text()
                await asyncio.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def _is_up(http):
    with contextlib.suppress(httpx.TransportError):
        return (await http.get("/health")).is_success
    return False


def _settings(folder, port):
    listener = {"port": port, "bind_addresses": ["127.0.0.1"], "type": "http", "resources": [{"names": ["client"]}]}
    return {
        "server_name": "localhost",
        "listeners": [listener],
        "federation_domain_whitelist": [],
        "send_federation": False,
        "trusted_key_servers": [],
        "report_stats": False,
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "media_store_path": str(folder / "media"),
        "signing_key": f"ed25519 a {base64.b64encode(secrets.token_bytes(32)).decode().rstrip('=')}",
        "macaroon_secret_key": secrets.token_hex(),
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
        "rc_message": UNLIMITED,
        "rc_registration": UNLIMITED,
    }


class Person:
    """Somebody with a Matrix client."""

    def __init__(self, http):
        self._http, self._headers = http, {}

    async def register(self, name):
        account = {"username": name.lower(), "password": secrets.token_hex(), "auth": {"type": "m.login.dummy"}}
        answer = await self.call("POST", "/register", account)
        self.id, self.token = answer["user_id"], answer["access_token"]
        self._headers = {"Authorization": f"Bearer {self.token}"}
        await self.call("PUT", f"/profile/{self.id}/displayname", {"displayname": name})
        return self

    async def call(self, method, path, body=None, **query):
        return (await self._request(method, f"/client/v3{path}", json=body, params=query)).json()

    async def create_room(self, name, *guests, **more):
        room = {"name": name, "invite": [each.id for each in guests]} | more
        return (await self.call("POST", "/createRoom", room))["room_id"]

    async def say(self, room, text, **more):
        path = f"/rooms/{room}/send/m.room.message/{secrets.token_hex(8)}"
        return (await self.call("PUT", path, {"msgtype": "m.text", "body": text} | more))["event_id"]

    async def edit(self, room, event_id, text):
        relation = {"rel_type": "m.replace", "event_id": event_id}
        change = {"m.new_content": {"msgtype": "m.text", "body": text}, "m.relates_to": relation}
        await self.say(room, f"* {text}", **change)

    async def redact(self, room, event_id):
        await self.call("PUT", f"/rooms/{room}/redact/{event_id}/{secrets.token_hex(8)}", {})

    async def send_picture(self, room, name, data):
        address = (await self._request("POST", "/media/v3/upload", content=data)).json()["content_uri"]
        await self.say(room, name, msgtype="m.image", url=address, info={"mimetype": "image/png", "size": len(data)})

    async def download(self, address):
        return (await self._request("GET", f"/client/v1/media/download/{address.removeprefix('mxc://')}")).content

    async def messages(self, room, sender):
        """Oldest first, edits included."""
        events = (await self.call("GET", f"/rooms/{room}/messages", dir="f", limit=500))["chunk"]
        return [each for each in events if each["sender"] == sender.id and "body" in each["content"]]

    async def _request(self, method, path, **more):
        return (await self._http.request(method, f"/_matrix{path}", headers=self._headers, **more)).raise_for_status()
