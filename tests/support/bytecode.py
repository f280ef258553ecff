"""A pytest plugin that keeps compiled modules even where PYTHONDONTWRITEBYTECODE is set, as in many containers.

Otherwise each worker, and each process that a test starts, compiles the whole source anew.
"""

import os
import sys

sys.dont_write_bytecode = False
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
