"""The chore that has assets judged anew, once readings of their past have come or changed."""

import time
from collections import defaultdict
from weakref import WeakKeyDictionary

from monitor.daemon.pipeline import Pipeline, Stopping
from monitor.store import assets
from monitor.store.amending import amendments
from monitor.store.amending.amendments import Amendment
from monitor.store.assets import Outdated
from monitor.store.store import Store

# A capacity table may have been mended meanwhile. A reload or a correction has it tried at once.
RETRY_SECONDS = 600


class Amending:
    def __init__(self, store: Store) -> None:
        # By asset that is set aside: when it was last tried, and how many amendments it had.
        self._tried: dict[str, tuple[float, int]] = {}
        _take_up_left_out(store)

    def step(self, pipeline: Pipeline) -> None:
        waiting: dict[str, list[Amendment]] = defaultdict(list)
        with pipeline.store.reading() as connection:
            for one in amendments.at_stage(connection, "waiting"):
                waiting[one.asset].append(one)
        for asset, own in waiting.items():
            if pipeline.stopping.is_set():
                raise Stopping
            corrections = sum(one.cause == "corrected" for one in own)
            tried, before = self._tried.pop(asset, (-RETRY_SECONDS, -1))
            if corrections == before and time.monotonic() < tried + RETRY_SECONDS:
                self._tried[asset] = tried, before
                continue
            try:
                if not pipeline.rejudge(asset):
                    self._tried[asset] = time.monotonic(), corrections
            except Outdated:
                # Its own worker has stored a batch meanwhile. The next step tries again.
                continue


def _take_up_left_out(store: Store) -> None:
    """Those that a longer `readings.window` now reaches."""
    with store.reading() as connection:
        left_out = amendments.at_stage(connection, "left_out")
        records = assets.named(connection, list({one.asset for one in left_out}))
        edges = {
            name: amendments.edge_of(connection, record, store.site.window_of(record.source))
            for name, record in records.items()
        }
    if reached := [one for one in left_out if one.asset in edges and one.first >= edges[one.asset]]:
        with store.transaction() as connection:
            amendments.move_on(connection, reached, "waiting")


# A reload makes a new pipeline.
_OF_PIPELINE: WeakKeyDictionary[Pipeline, Amending] = WeakKeyDictionary()


def judge_anew(pipeline: Pipeline) -> None:
    if pipeline not in _OF_PIPELINE:
        _OF_PIPELINE[pipeline] = Amending(pipeline.store)
    _OF_PIPELINE[pipeline].step(pipeline)
