"""MIL-LOF: bags of instances, scored in a stream or over a whole history.

The names below are the public interface. The sub-packages are private.
"""

from typing import TYPE_CHECKING

from monitor.lazy import exported_lazily

if TYPE_CHECKING:
    from monitor.anomaly.batch.estimator import MILLOF

__all__ = ["MILLOF"]
__getattr__, __dir__ = exported_lazily(__name__, {"MILLOF": "monitor.anomaly.batch.estimator"})
