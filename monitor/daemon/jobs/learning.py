"""The jobs that learn from verdicts."""

import logging
import time
from functools import partial
from weakref import WeakKeyDictionary

from connectors.errors import Unavailable
from monitor.clock import MINUTE
from monitor.daemon.commit import update_incidents
from monitor.daemon.judging.pipeline import Pipeline, Stopping
from monitor.feedback.loop import Loop
from monitor.feedback.triage import release_overdue

log = logging.getLogger(__name__)
PATIENCE = MINUTE
# After a search of the readings, rest for this many times as long as it took.
_REST = 4


class Learning:
    """It takes no lock of the pipeline's, so scoring goes on while it fits."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._stopping, self._next_search = pipeline.stopping, 0.0
        self.loop = Loop(pipeline.store, partial(update_incidents, pipeline.store.site), self._check)

    def step(self) -> None:
        try:
            self._step()
        except (Stopping, Unavailable):
            raise
        except Exception:
            self.loop.stand_down()
            raise

    def _step(self) -> None:
        self.loop.learn()
        self.loop.assess()
        if (start := time.monotonic()) >= self._next_search:
            self.loop.search()
            self._next_search = time.monotonic() + _REST * (time.monotonic() - start)

    def _check(self) -> None:
        if self._stopping.is_set():
            raise Stopping


# A reload makes a new pipeline, and so a new learner.
_OF_PIPELINE: WeakKeyDictionary[Pipeline, Learning] = WeakKeyDictionary()


def learn(pipeline: Pipeline) -> None:
    if pipeline not in _OF_PIPELINE:
        _OF_PIPELINE[pipeline] = Learning(pipeline)
    _OF_PIPELINE[pipeline].step()


def release_held_alerts(pipeline: Pipeline) -> None:
    if count := release_overdue(pipeline.store, partial(update_incidents, pipeline.store.site), PATIENCE):
        log.warning("the learner is behind; alerts were sent at their own priority", extra={"alerts": count})
