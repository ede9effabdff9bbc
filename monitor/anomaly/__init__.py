"""MIL-LOF: bags of instances, scored in a stream or over a whole history.

The names below are the public interface. The sub-packages are private.
"""

from typing import TYPE_CHECKING

from monitor.lazy import exported_lazily

if TYPE_CHECKING:
    from monitor.anomaly.batch.estimator import MILLOF
    from monitor.anomaly.stream.estimator import StreamingMILLOF

__all__ = ["MILLOF", "StreamingMILLOF"]
__getattr__, __dir__ = exported_lazily(
    __name__,
    {"MILLOF": "monitor.anomaly.batch.estimator", "StreamingMILLOF": "monitor.anomaly.stream.estimator"},
)
