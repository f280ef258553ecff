"""Defines the errors that a person reads. They carry a text key, so the reader's language is chosen later."""

from locales.catalog import Texts


class _Explained(Exception):
    def __init__(self, key: str, /, **values: object) -> None:
        super().__init__(key)
        self.key, self.values = key, values

    def explain(self, texts: Texts) -> str:
        return texts(self.key, **self.values)


class Refusal(_Explained):
    """A request that cannot be met as it was made. Safe to show in a chat."""


class SetupError(_Explained):
    """A fault that only the operator can mend. It may name paths and hosts, so it never reaches a chat."""
