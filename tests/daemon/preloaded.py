"""What a forked `tankwatch` inherits. Nothing here may start a thread, as polars does: a fork loses it."""

import gc
from importlib import import_module

import numpy as np

from monitor.anomaly.stream.whitening import detrend

for name in ("tests.daemon.forked", "alembic.command", "fastapi", "influxdb_client", "jinja2", "kafka"):
    import_module(name)
# numba loads the larger part of itself at the first call of any kernel.
detrend(np.zeros((1, 1)), 1.0, np.zeros(1), np.zeros((1, 1)))
gc.freeze()
