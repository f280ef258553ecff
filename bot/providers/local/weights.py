"""Turns the value of LOCAL_MODEL into a GGUF file on disk, downloading and converting only the first time."""

import os
import re
import sys
from pathlib import Path

import huggingface_hub as hub

from bot.providers.local.conversion import SOURCE_FILES, convert_to_gguf
from locales import Catalog, SetupError

REPOSITORY = re.compile(r"(?P<name>[\w-][\w.-]*/[\w.-]+)(?::(?P<variant>.+))?")
PREFERRED_QUANTISATIONS = ("q4_k_m", "q8_0")
SHARD = re.compile(r"-\d{5}-of-\d{5}")


def locate_gguf(source: str) -> Path:
    """Return the path of the weights.

    `source` is a GGUF file, or `owner/repository` with an optional `:file` or `:quantisation`.
    """
    path = Path(os.path.expanduser(source))  # noqa: PTH111 - pathlib's raises on a user that does not exist
    if path.is_file():
        return path
    match = REPOSITORY.fullmatch(source)
    if not match or match["name"].endswith(".gguf"):
        raise SetupError("operator.local.no_such_file", source=source)
    folder = hub.cached_assets_path("kithbot", namespace=source.replace(":", "--"))  # Windows allows no colon
    receipt = folder / "location"  # written last, and read without the network
    if receipt.is_file() and (weights := Path(receipt.read_text("utf-8"))).is_file():
        return weights
    print(Catalog().default("operator.local.downloading", source=source), file=sys.stderr)
    try:
        weights = _download(match["name"], match["variant"] or "", folder)
    except SetupError:
        raise
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's and the system's
        cause = str(error).strip().partition("\n")[0]
        raise SetupError("operator.local.download_failed", source=source, cause=cause) from error
    receipt.write_text(str(weights), "utf-8")
    return weights


def choose_gguf(files: list[str], variant: str) -> list[str]:
    """The file to use, or all its shards in order; nothing if none fits."""
    named = re.compile(rf"(?<![a-z0-9]){re.escape(variant)}", re.IGNORECASE)  # F16 does not mean BF16
    fitting = sorted(name for name in files if name.endswith(".gguf") and "mmproj" not in name and named.search(name))
    preferred = [name for wanted in PREFERRED_QUANTISATIONS for name in fitting if wanted in name.casefold()]
    chosen = next(iter(preferred + fitting), "")
    return sorted(name for name in files if SHARD.sub("", name) == SHARD.sub("", chosen))


def _download(repository: str, variant: str, folder: Path) -> Path:
    files = hub.list_repo_files(repository)
    if shards := choose_gguf(files, variant):
        return min(Path(hub.hf_hub_download(repository, name)) for name in shards)  # llama.cpp finds the others
    if variant or not set(SOURCE_FILES) <= set(files):
        raise SetupError("operator.local.no_gguf", source=repository)
    weights = folder / "model.gguf"
    convert_to_gguf({name: Path(hub.hf_hub_download(repository, name)) for name in SOURCE_FILES}, weights, repository)
    return weights
