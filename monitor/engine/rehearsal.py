"""Made-up assets whose readings reach every kernel, since numba compiles one only when it is called.

`python -m monitor.engine.rehearsal [ASSET...]` fills the cache, and prints a dot for each function compiled.
"""

# mypy: allow-subclassing-any

import gc
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np

from monitor.clock import HOUR
from monitor.config.loader import site_of
from monitor.engine.fleet import Fleet
from monitor.ingest.readings import Readings

_WARMUP, _READINGS = 100, 110
_PUMP = {
    "model": {"warmup": _WARMUP},
    "instances": {
        "switches": {"kind": "state", "fields": ["running"]},
        "settings": {"kind": "setting", "fields": ["setpoint"]},
        "live": {"kind": "measurement", "fields": ["volume", "pressure"]},
    },
}
# A tank begins with the balance and a pump with the scorer, which take about as long to compile.
SITES = {"tank": _PUMP | {"inventory": {"volume": "volume"}}, "pump": _PUMP}


def rehearse(asset: str) -> None:
    site, rows = site_of(SITES[asset]), np.arange(_READINGS)
    columns = {
        "running": rows % 2,
        "setpoint": np.ones(_READINGS),
        "volume": 1000 + np.sin(rows),
        "pressure": 5 + np.cos(2 * rows),
    }
    numbers = np.column_stack([columns[field] for field in site.field_names])
    Fleet(site).process(Readings((rows + 1) * HOUR, np.full(_READINGS, asset, object), numbers))


def reporting(tell: Callable[[], None]) -> AbstractContextManager[object]:
    """Meanwhile, `tell` is called for each kernel and step that has been compiled."""
    from numba.core import event

    class Listener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            pass

        def on_end(self, ended: event.Event) -> None:
            if ended.data["dispatcher"].py_func.__module__.startswith("monitor."):
                tell()

    listening: AbstractContextManager[object] = event.install_listener("numba:compile", Listener())
    return listening


if __name__ == "__main__":
    # The compiler keeps nearly all that it makes.
    gc.disable()
    with reporting(lambda: print(end=".", flush=True)):
        for name in sys.argv[1:] or SITES:
            rehearse(name)
    gc.freeze()
