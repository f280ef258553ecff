"""Holds the examples to the public API. What they do is tested in examples/tests."""

import ast
import sys

import pytest

import bot.plugins
from tests.support.process import ROOT


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_an_example_imports_only_the_plugin_api_and_the_standard_library(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module == "bot.plugins":
            assert {each.name for each in node.names} <= set(bot.plugins.__all__)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            modules = [each.name for each in node.names] if isinstance(node, ast.Import) else [node.module]
            assert {each.partition(".")[0] for each in modules} <= sys.stdlib_module_names
