import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[2]
PACKAGES = ("bot", "init", "locales", "repositories", "tools")


def test_the_wheel_holds_every_file_of_the_packages_and_nothing_else(tmp_path):
    files = (path for package in PACKAGES for path in (ROOT / package).rglob("[!.]*") if path.is_file())
    sources = {path.relative_to(ROOT).as_posix() for path in files if "__pycache__" not in path.parts}

    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])

    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == sources
    assert {".sql", ".toml", ".typed"} <= {Path(name).suffix for name in sources}
