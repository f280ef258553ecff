"""Locates the linked device's files in the data folder. It needs no neonize."""

from pathlib import Path

from locales import SetupError


class WhatsAppSessionFiles:
    """The folder with the device's keys, and the markers that tell without connecting whether it is paired."""

    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir.absolute() / "whatsapp"
        self.keys = self.folder / "session.sqlite3"  # neonize creates it before any pairing, so it proves nothing
        self._paired, self._logged_out = self.folder / "paired", self.folder / "logged-out"

    @property
    def was_paired(self) -> bool:
        """Whether it was ever paired. It stays true after a logout, so that every start says what is wrong."""
        return self._paired.is_file()

    @property
    def is_usable(self) -> bool:
        return self.was_paired and self.keys.is_file() and not self._logged_out.exists()

    @property
    def number(self) -> str:
        return self._paired.read_text("utf-8").strip()

    def reset(self) -> None:
        try:
            for file in (self._paired, self._logged_out, *self.folder.glob(f"{self.keys.name}*")):
                file.unlink(missing_ok=True)
            for folder in (self.folder.parent, self.folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SetupError("operator.data_dir.unwritable", path=self.folder, cause=error.strerror) from error

    def note_paired(self, number: str) -> None:
        self._paired.write_text(number, "utf-8")

    def note_logged_out(self) -> None:
        self._logged_out.touch()
