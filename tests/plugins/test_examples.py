"""Holds the examples to the public API. What they do is tested in examples/tests."""

import ast
import re
import sys

import pytest

import bot.plugins
from bot.plugins.testing import ChatSimulator
from tests.support.process import ROOT

EXAMPLES = sorted((ROOT / "examples").glob("*.py"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_imports_only_the_plugin_api_and_the_standard_library(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module == "bot.plugins":
            assert {each.name for each in node.names} <= set(bot.plugins.__all__)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            modules = [each.name for each in node.names] if isinstance(node, ast.Import) else [node.module]
            assert {each.partition(".")[0] for each in modules} <= sys.stdlib_module_names


async def test_the_settings_that_the_examples_tell_an_admin_to_type_are_accepted(tmp_path):
    lines = [line for path in EXAMPLES for line in re.findall("`(/config .*?)`", path.read_text("utf-8"))]
    kith = ChatSimulator(tmp_path)
    await kith.start(*EXAMPLES)
    try:
        assert lines
        assert [line for line in lines if (await kith.ada.command(line)).is_error] == []
    finally:
        await kith.stop()
