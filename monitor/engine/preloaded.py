"""Importing this loads all that a shard needs, in the server from which a replay's processes are forked."""

import atexit
import gc
import os

from monitor.lazy import lasting

# A visit of the collector would also copy each object of the libraries into each fork.
with lasting():
    from monitor.engine import replay, shard  # noqa: F401
    from monitor.engine.compiling import needs_compiling
    from monitor.engine.rehearsal import rehearse

    # Compiling is left to the command, which shows its progress.
    if not needs_compiling():
        rehearse("tank")
gc.set_threshold(50_000)
# Whoever reads the command's output waits for the server too, which has nothing to save.
atexit.register(os._exit, 0)
