"""What a forked `tankwatch` inherits. Nothing here may start a thread, which a fork would lose."""

import gc

import numpy as np

import tests.daemon.forked  # noqa: F401
from monitor.anomaly.stream.evidence import smoothed

# numba loads the larger part of itself at the first call of any kernel.
smoothed(np.zeros((1, 1)), 1.0, 0.0)
gc.freeze()
