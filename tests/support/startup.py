"""A pytest plugin that is loaded first, and makes the imports after it cheaper."""

import gc
import os
import sys

# Many containers turn bytecode off. Each worker, and each process that a test starts, would compile the source anew.
sys.dont_write_bytecode = False
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
gc.set_threshold(100_000)


def pytest_collection_finish():
    """Each test builds a bot and drops it, and the collector would walk all modules and tests again for that."""
    gc.freeze()
