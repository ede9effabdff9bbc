"""The job that keeps the store small."""

import time
from functools import partial
from weakref import WeakKeyDictionary

from monitor.daemon.jobs.each_asset import for_each_asset
from monitor.daemon.judging.pipeline import Pipeline, Stopping
from monitor.store import packing
from monitor.store.assets import AssetRecord

# After each step it rests this many times as long, or a batch might never get its turn to write.
_REST, _REST_WHEN_BUSY = 1, 9
# Each asset's progress when it last had nothing to pack, as finding that out means reading its rows.
_PACKED_AT: WeakKeyDictionary[Pipeline, dict[str, int]] = WeakKeyDictionary()


def pack_readings(pipeline: Pipeline) -> None:
    for_each_asset(pipeline.store, partial(_pack, pipeline))


def _pack(pipeline: Pipeline, asset: AssetRecord) -> None:
    packed_at = _PACKED_AT.setdefault(pipeline, {})
    if (progress := packing.progress(asset)) != packed_at.get(asset.name, 0):
        while _step(pipeline, asset):
            pass
        packed_at[asset.name] = progress


def _step(pipeline: Pipeline, asset: AssetRecord) -> bool:
    """What has come since the record was read must wait, or one asset's backlog would hold up the rest."""
    began = time.monotonic()
    packed = packing.pack_some(pipeline.store.database, asset.name, asset.last_time)
    if pipeline.stopping.wait((_REST_WHEN_BUSY if pipeline.is_busy else _REST) * (time.monotonic() - began)):
        raise Stopping
    return packed > 0
