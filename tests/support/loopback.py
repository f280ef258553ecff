import asyncio
import json

from aiohttp import web

HANG_TIMEOUT = 120  # seconds; it tells a hang from a slow, busy machine, and is no measure of speed


async def start_server(routes, **options):
    """Serve on a free loopback port, and return the runner and the address."""
    app = web.Application(**options)
    app.add_routes(routes)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return runner, f"http://127.0.0.1:{runner.addresses[0][1]}"


def json_response(data, status=200, headers=None):
    return web.Response(body=json.dumps(data).encode(), status=status, headers=headers, content_type="application/json")


async def eventually(condition):
    pause = 0.001
    async with asyncio.timeout(HANG_TIMEOUT):
        while not (result := condition()):  # noqa: ASYNC110
            await asyncio.sleep(pause := min(pause * 1.1, 0.05))  # or asking would slow down what is waited for
    return result
