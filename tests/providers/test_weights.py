import functools

import huggingface_hub
import pytest

from bot.providers.local.weights import choose_gguf, locate_gguf
from locales import Catalog, SetupError

SHARDS = ["Q6_K/m-Q6_K-00001-of-00002.gguf", "Q6_K/m-Q6_K-00002-of-00002.gguf"]
FILES = ["README.md", "m-BF16.gguf", "m-F16.gguf", "m-Q2_K.gguf", "m-Q4_K_M.gguf", "m-Q8_0.gguf", *reversed(SHARDS)]


class FakeHub:
    def __init__(self, folder):
        self.folder, self.files, self.failure = folder, FILES, None

    def list_repo_files(self, repository):
        return self.files

    def hf_hub_download(self, repository, name):
        if self.failure:
            raise self.failure
        path = self.folder / repository / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"GGUF")
        return str(path)


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    hub = FakeHub(tmp_path / "hub")
    assets = functools.partial(huggingface_hub.cached_assets_path, assets_dir=tmp_path / "assets")
    monkeypatch.setattr(huggingface_hub, "cached_assets_path", assets)
    monkeypatch.setattr(huggingface_hub, "list_repo_files", hub.list_repo_files)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", hub.hf_hub_download)
    return hub


def explanation_for(source):
    with pytest.raises(SetupError) as failure:
        locate_gguf(source)
    return failure.value.explain(Catalog().default)


@pytest.mark.parametrize(
    ("files", "variant", "expected"),
    [
        (FILES, "", ["m-Q4_K_M.gguf"]),
        (["m-F16.gguf", "m-Q8_0.gguf"], "", ["m-Q8_0.gguf"]),
        (["mmproj-Q8_0.gguf", "vision-F16.gguf"], "", ["vision-F16.gguf"]),
        (FILES, "q2_k", ["m-Q2_K.gguf"]),
        (FILES, "F16", ["m-F16.gguf"]),
        (FILES, "m-Q8_0.gguf", ["m-Q8_0.gguf"]),
        (FILES, "Q6_K", SHARDS),
        (FILES, SHARDS[0], SHARDS),
        (FILES, "Q5_K", []),
        (["README.md"], "", []),
    ],
)
def test_the_fitting_file_is_chosen_with_all_its_shards(files, variant, expected):
    assert choose_gguf(files, variant) == expected


def test_a_file_is_used_where_it_is(tmp_path):
    (weights := tmp_path / "mine.gguf").write_bytes(b"GGUF")

    assert locate_gguf(str(weights)) == weights


def test_a_repository_is_downloaded_once_and_then_needs_no_network(hub):
    weights = locate_gguf("owner/name:Q6_K")
    hub.files = None

    assert locate_gguf("owner/name:Q6_K") == weights == hub.folder / "owner/name" / SHARDS[0]
    assert len(list(weights.parent.iterdir())) == 2


def test_weights_that_were_deleted_are_downloaded_again():
    locate_gguf("owner/name").unlink()

    assert locate_gguf("owner/name").is_file()


@pytest.mark.parametrize("source", ["llama3", "models/missing.gguf", "./missing", "a/b/c", "../name", "~nobody-here/m"])
def test_what_is_neither_a_file_nor_a_repository_is_explained(source):
    assert "neither a file nor a repository" in explanation_for(source)


@pytest.mark.parametrize(("files", "source"), [(["README.md"], "owner/name"), (FILES, "owner/name:Q5_K")])
def test_a_repository_with_nothing_that_fits_is_explained(hub, files, source):
    hub.files = files

    assert "has no suitable GGUF file" in explanation_for(source)


def test_a_failed_download_is_explained_in_one_line_and_not_remembered(hub):
    hub.failure = OSError("No space left on device\nand a long story")

    assert "could not be downloaded (No space left on device)" in explanation_for("owner/name")
    hub.failure = None
    assert locate_gguf("owner/name").is_file()
