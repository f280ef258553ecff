"""Embeddings from a small model on this machine's CPU."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future

import numpy as np

from bot.core.log import Log
from bot.providers.embeddings.embedder import Vectors
from bot.providers.errors import Fault, ModelError
from repositories.database import storable

log = Log(__name__)
REPOSITORY = "Xenova/all-MiniLM-L6-v2"
WEIGHTS = "onnx/model_quantized.onnx"
TOKENIZER = "tokenizer.json"
MOST_TOKENS = 128

Encoder = Callable[[Sequence[str]], Vectors]


class LocalEmbeddings:
    name = REPOSITORY
    _encode: Encoder

    async def load(self, may_download: bool) -> None:
        loaded = Future[Encoder]()
        loaded.set_running_or_notify_cancel()

        def work() -> None:
            try:
                loaded.set_result(_load(may_download))
            except Exception as error:  # the hub's client, the runtime and the system each raise their own
                loaded.set_exception(ModelError(Fault.UNREACHABLE, f"{REPOSITORY}: {error}"))

        threading.Thread(target=work, daemon=True).start()  # shutdown would wait for a download on a pool's thread
        self._encode = await asyncio.wrap_future(loaded)

    async def embed(self, texts: Sequence[str]) -> Vectors:
        return await asyncio.to_thread(self._encode, texts)


def _load(may_download: bool) -> Encoder:
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the other cores are for turns
    session = onnxruntime.InferenceSession(_locate(WEIGHTS, may_download), options, ["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(_locate(TOKENIZER, may_download)).compile()

    def encode_one(text: str) -> Vectors:
        """Not in batches: padding costs as much as they save, and quantisation would let one text sway another."""
        ids = np.array(
            [tokenizer.encode(storable(text), padding=None, truncation=Truncation(MOST_TOKENS)).ids], np.int64
        )
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector: Vectors = session.run(None, inputs)[0][0].mean(axis=0)
        return vector

    return lambda texts: np.stack([encode_one(text) for text in texts])


def _locate(file: str, may_download: bool) -> str:
    import huggingface_hub as hub

    if isinstance(cached := hub.try_to_load_from_cache(REPOSITORY, file), str):
        return cached
    if not may_download:
        raise FileNotFoundError("it has not been downloaded yet")
    log.info("downloading_embedding_model", model=REPOSITORY, file=file)
    return hub.hf_hub_download(REPOSITORY, file)
