import pytest

from locales import Refusal
from repositories.vault import KEY_FILE, SecretVault

KEY = "k" * 32


def test_the_key_file_is_made_on_first_use_for_its_owner_alone(tmp_path):
    vault = SecretVault(tmp_path)
    assert list(tmp_path.iterdir()) == []

    sealed = vault.seal("sésame", "ada")
    assert [(each.name, each.stat().st_mode & 0o777) for each in tmp_path.iterdir()] == [(KEY_FILE, 0o600)]
    assert SecretVault(tmp_path).unseal(sealed, "ada") == "sésame"
    assert vault.seal("sésame", "ada") != sealed


def test_the_key_can_move_from_the_file_to_the_variable(tmp_path):
    sealed = SecretVault(tmp_path).seal("sesame", "ada")
    key = (tmp_path / KEY_FILE).read_text().strip()
    (tmp_path / KEY_FILE).unlink()

    assert SecretVault(tmp_path, key).unseal(sealed, "ada") == "sesame"


@pytest.mark.parametrize(
    ("key", "owner", "length"), [(None, "ada", None), ("x" * 32, "ada", None), (KEY, "ben", None), (KEY, "ada", 5)]
)
def test_a_secret_opens_only_whole_with_its_key_and_for_its_owner(tmp_path, key, owner, length):
    sealed = SecretVault(tmp_path, KEY).seal("sesame", "ada")

    with pytest.raises(Refusal, match=r"vault\.key_lost"):
        SecretVault(tmp_path, key).unseal(sealed[:length], owner)
    assert list(tmp_path.iterdir()) == []


def test_a_damaged_key_file_is_neither_used_nor_replaced(tmp_path):
    (tmp_path / KEY_FILE).write_text("cut")

    with pytest.raises(Refusal, match=r"vault\.key_unusable"):
        SecretVault(tmp_path).seal("sesame", "ada")
    assert (tmp_path / KEY_FILE).read_text() == "cut"
