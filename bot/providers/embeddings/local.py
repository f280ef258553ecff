"""Computes embeddings with a small model on this machine's CPU."""

import asyncio
from collections.abc import Callable, Sequence

import numpy as np

from bot.core.log import Log
from bot.providers.embeddings import download
from bot.providers.embeddings.embedder import Vectors
from bot.providers.errors import ModelError, ModelErrorKind
from repositories.db.database import storable
from tools.child_process import run_module

log = Log(__name__)
MOST_TOKENS = 128

Encoder = Callable[[Sequence[str]], Vectors]


class LocalEmbeddingBackend:
    """Embeds texts with all-MiniLM-L6-v2 on ONNX Runtime, in a worker thread."""

    name = download.REPOSITORY
    _encode: Encoder

    async def load(self, may_download: bool) -> None:
        """Load the model, downloading it first if that is needed and allowed.

        The download runs in a child process, which the exit kills. The runtime loads on a thread, which the exit waits
        for: cutting it off would abort the process.
        """
        try:
            if not await asyncio.to_thread(download.cached_files):
                if not may_download:
                    raise FileNotFoundError("it has not been downloaded yet")
                log.info("downloading_embedding_model", model=self.name)
                await run_module(download.__name__)
            self._encode = await asyncio.to_thread(_load)
        except Exception as error:  # the runtime, the tokenizer and the system each raise their own
            raise ModelError(ModelErrorKind.UNREACHABLE, f"{self.name}: {error}") from error

    async def embed(self, texts: Sequence[str]) -> Vectors:
        return await asyncio.to_thread(self._encode, texts)


def _load() -> Encoder:
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    weights, vocabulary = download.cached_files()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the other cores are for turns
    session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(vocabulary).compile()

    def encode_one(text: str) -> Vectors:
        """Embed one text.

        Batches gain nothing: padding costs what they save, and quantisation would let one text sway another.
        """
        ids = np.array(
            [tokenizer.encode(storable(text), padding=None, truncation=Truncation(MOST_TOKENS)).ids], np.int64
        )
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector: Vectors = session.run(None, inputs)[0][0].mean(axis=0)
        return vector

    return lambda texts: np.stack([encode_one(text) for text in texts])
