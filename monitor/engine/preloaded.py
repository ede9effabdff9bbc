"""Importing this loads all that a shard needs, in the server from which a replay's processes are forked."""

# ruff: noqa: E402

import atexit
import gc
import os

# Before the imports, whose objects all last.
gc.set_threshold(50_000)

from monitor.compiled import KERNELS, is_compiled
from monitor.engine import shard  # noqa: F401
from monitor.engine.rehearsal import rehearse

# If they are not, the command is compiling them, and shows its progress.
if all(map(is_compiled, KERNELS)):
    rehearse("tank")
# The collector would visit every object of the libraries, and so copy it into each fork.
gc.freeze()
# Whoever reads the command's output waits for the server too, which has nothing to save.
atexit.register(os._exit, 0)
