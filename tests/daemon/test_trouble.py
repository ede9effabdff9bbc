import polars as pl

from monitor.daemon.metrics import Metrics
from monitor.daemon.trouble import Trouble


def test_a_panic_in_a_native_library_is_a_failure_like_any_other():
    assert not issubclass(pl.exceptions.PanicException, Exception)
    trouble = Trouble("source:file", Metrics())
    with trouble.guard():
        raise pl.exceptions.PanicException("capacity overflow")
    assert trouble.error == "internal error (PanicException); see the log"
