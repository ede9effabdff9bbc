"""tankwatch: a streaming anomaly monitor for tank farms.

The public Python API is `monitor.replay`, and the names that `monitor.anomaly`, `monitor.gauging` and
`monitor.mil` export. Everything else is private and may change in any release.
"""

from typing import TYPE_CHECKING

from monitor.lazy import exported_lazily

if TYPE_CHECKING:
    from monitor.reporting.results.of_frame import ReplayResult, replay

__all__ = ["ReplayResult", "replay"]
__getattr__, __dir__ = exported_lazily(__name__, dict.fromkeys(__all__, "monitor.reporting.results.of_frame"))
