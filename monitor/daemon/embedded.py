"""The pipeline without sources or a schedule, for the demo."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from connectors.errors import Unavailable
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.work import Delivery
from monitor.ingest.readings import Readings
from monitor.store.store import Store

_SOURCE = "history"


def ingest(store: Store, readings: Readings) -> None:
    """Judge and store the readings as a running daemon would. Silence follows the data's own clock."""
    pipeline = Pipeline(store)
    pipeline.take_acceptances()
    pipeline.take(Delivery(_SOURCE, readings))
    pipeline.save_models()


@contextmanager
def accepting(store: Store) -> Iterator[None]:
    """Take up operators' acceptances in the background, for a console that has no daemon behind it."""
    pipeline = Pipeline(store)

    def keep_taking() -> None:
        while not pipeline.stopping.wait(1):
            with suppress(Unavailable):
                pipeline.take_acceptances()

    thread = threading.Thread(target=keep_taking, daemon=True)
    thread.start()
    try:
        yield
    finally:
        pipeline.stopping.set()
        thread.join()
