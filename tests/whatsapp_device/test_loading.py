"""These need neither neonize nor libmagic."""

import subprocess
import sys

import pytest

from bot.platforms.whatsapp.device.library import load_neonize
from locales import Catalog, SetupError
from tests.support.process import ROOT


def python(code):
    return subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    ("failure", "advice"),
    [
        ("import a_package_that_is_missing", "the extra `whatsapp`"),
        ("raise ImportError('failed to find libmagic.  Check your installation')", "apt install libmagic1"),
        ("raise OSError('wrong ELF class')", "wrong ELF class"),
    ],
)
def test_what_is_missing_is_named(tmp_path, monkeypatch, failure, advice):
    (tmp_path / "neonize.py").write_text(failure)
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("neonize", "neonize.client"):
        monkeypatch.delitem(sys.modules, name, raising=False)

    with pytest.raises(SetupError) as raised:
        load_neonize()

    assert advice in raised.value.explain(Catalog().default)


@pytest.mark.slow
def test_neonize_is_loaded_only_on_demand_and_keeps_out_of_the_log():
    report = python("""
import contextlib, logging, sys
import init.cli, init.subcommands.run, init.subcommands.whatsapp, init.platforms.whatsapp_device
print("neonize" in sys.modules)
with contextlib.suppress(init.cli.SetupError):
    init.platforms.whatsapp_device.load_neonize()
print(logging.root.handlers, logging.root.level)
logging.basicConfig(stream=sys.stdout)
for name in ("whatsmeow.Client", "whatsmeow.Client.Recv", "Whatsmeow.Database", "neonize.events"):
    logging.getLogger(name).error("what somebody wrote")
""")

    assert report.splitlines() == ["False", "[] 30"]
