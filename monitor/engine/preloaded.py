"""Importing this loads all that a shard needs, in the server from which a replay's processes are forked."""

import gc

from monitor.compiled import KERNELS, is_compiled
from monitor.engine import shard  # noqa: F401
from monitor.engine.rehearsal import rehearse

# If they are not, the command is compiling them, and shows its progress.
if all(map(is_compiled, KERNELS)):
    rehearse("tank")
# The collector would visit every object of the libraries, and so copy it into each fork.
gc.freeze()
gc.set_threshold(50_000)
