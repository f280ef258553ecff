"""Finds the local embedding model's files. Run as a program, it downloads them into the Hugging Face cache."""

import sys

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
FILES = ("onnx/model_quantized.onnx", "tokenizer.json")


def cached_files() -> list[str]:
    """The paths of the weights and the tokenizer, or none unless both have been downloaded."""
    from huggingface_hub import try_to_load_from_cache

    paths = [path for file in FILES if isinstance(path := try_to_load_from_cache(REPOSITORY, file), str)]
    return paths if len(paths) == len(FILES) else []


def _download() -> None:
    from huggingface_hub import hf_hub_download

    try:
        for file in FILES:
            hf_hub_download(REPOSITORY, file)
    except Exception as error:  # the hub's client and the system each raise their own
        sys.exit(" ".join(str(error).split()))


if __name__ == "__main__":
    _download()
