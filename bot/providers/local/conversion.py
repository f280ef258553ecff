"""Converts a model of the SmolLM2 family from safetensors to GGUF, for a repository that has no GGUF file."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from locales import SetupError

SOURCE_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
SMOLLM2_VOCABULARY = 49152  # other Llama models split text differently, and would convert into nonsense
QUANTISATION = gguf.GGMLQuantizationType.Q8_0
Json = dict[str, Any]


def convert_to_gguf(files: Mapping[str, Path], target: Path, source: str) -> None:
    config, tokenizer, tokenizer_config = (json.loads(files[name].read_bytes()) for name in SOURCE_FILES[:3])
    family = config.get("model_type"), config.get("vocab_size"), config.get("torch_dtype")
    if family != ("llama", SMOLLM2_VOCABULARY, "bfloat16") or "chat_template" not in tokenizer_config:
        raise SetupError("operator.local.no_gguf", source=source)
    unfinished = target.with_suffix(f".{os.getpid()}.part")
    writer = gguf.GGUFWriter(unfinished, "llama")
    _describe_network(writer, config)
    _describe_tokenizer(writer, config, tokenizer)
    writer.add_chat_template(tokenizer_config["chat_template"])
    _add_weights(writer, config, files["model.safetensors"])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.replace(target)


def _describe_network(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])


def _describe_tokenizer(writer: gguf.GGUFWriter, config: Json, tokenizer: Json) -> None:
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.__getitem__)
    control = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _add_weights(writer: gguf.GGUFWriter, config: Json, safetensors: Path) -> None:
    gguf_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in _read_bfloat16_tensors(safetensors):
        if heads := rotary_heads.get(name.split(".")[-2]):
            # llama.cpp interleaves the two halves of each rotary head, which transformers keeps apart.
            tensor = tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        gguf_name = gguf_names.get_name(name, try_suffixes=(".weight",)) or name
        if tensor.ndim == 1:
            writer.add_tensor(gguf_name, tensor)
        else:
            writer.add_tensor(gguf_name, gguf.quantize(tensor, QUANTISATION), raw_dtype=QUANTISATION)


def _read_bfloat16_tensors(path: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """Read a safetensors file's bfloat16 tensors as float32, of which they are the upper half.

    The safetensors library cannot, since numpy has no bfloat16.
    """
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        data = np.memmap(file, np.uint8, "r", offset=file.tell())
    header.pop("__metadata__", None)
    for name, layout in header.items():
        upper_halves = np.asarray(data[slice(*layout["data_offsets"])]).view(np.uint16)
        yield name, (upper_halves.astype(np.uint32) << 16).view(np.float32).reshape(layout["shape"])
