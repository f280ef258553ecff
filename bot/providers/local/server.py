"""Serves the local model in a child process. It reads its options as one JSON line, and reports back with one.

It ends when its standard input closes, so it cannot outlive the bot.
"""

import json
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Any

import httpx

from bot.providers.local.weights import locate_gguf
from locales import SetupError

ERRORS_ONLY = 1


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is meant for the bot
    options = json.loads(sys.stdin.readline())
    threading.Thread(target=_exit_with_parent).start()
    try:
        weights = locate_gguf(options["source"])
        server = _serve(weights, options["context"], options["key"])
    except SetupError as error:
        _report({"error": error.key, "values": error.values})
        return
    url = server.listening_address
    properties = httpx.get(
        f"{url}/props", headers={"Authorization": f"Bearer {options['key']}"}, trust_env=False
    ).json()
    knows_tools = "tools" in properties.get("chat_template", "")
    _report({"url": url, "knows_tools": knows_tools, "bytes": weights.stat().st_size})
    threading.Event().wait()


def _serve(weights: Path, context_tokens: int, key: str) -> Any:
    import xllamacpp  # here, so that a missing system library is reported like any other failure

    params = xllamacpp.CommonParams()
    params.model.path, params.n_ctx, params.n_parallel = str(weights), context_tokens, 1
    params.hostnames, params.api_keys, params.ui, params.verbosity = ["127.0.0.1"], [key], False, ERRORS_ONLY
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = max(cores - 1, 1)  # one is left for the bot
    params.sampling.temp = 0.3  # small models ramble at llama.cpp's default
    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        raise SetupError("operator.local.unloadable", source=weights, cause=error) from error


def _report(report: dict[str, Any]) -> None:
    print(json.dumps(report, default=str), flush=True)


def _exit_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        _report({"error": "operator.local.crashed", "values": {"cause": repr(error)}})
