"""The job that removes what is past its time."""

import logging
from functools import partial

from monitor.clock import span
from monitor.daemon.channels import channels_of
from monitor.daemon.jobs.each_asset import for_each_asset
from monitor.daemon.judging.pipeline import Pipeline, Stopping
from monitor.store import quality, retention
from monitor.store.amending import amendments
from monitor.store.assets import AssetRecord
from monitor.store.database import now
from monitor.store.store import Store

log = logging.getLogger(__name__)


def prune(pipeline: Pipeline) -> None:
    _prune_leftovers(pipeline.store)
    removed: list[int] = []
    try:
        for_each_asset(pipeline.store, partial(_prune_readings, pipeline, removed))
    finally:
        if removed:
            log.info("old readings removed", extra={"readings": sum(removed)})


def _prune_readings(pipeline: Pipeline, removed: list[int], asset: AssetRecord) -> None:
    store = pipeline.store
    keep, warmup = span(store.site.daemon.keep_readings), store.site.model_of(asset.name).warmup
    lasting = 0 if isinstance(warmup, int) else span(warmup)
    while count := retention.prune_readings(store.database, asset, keep, lasting):
        removed.append(count)
        if pipeline.stopping.is_set():
            raise Stopping


def _prune_leftovers(store: Store) -> None:
    keep = span(store.site.daemon.keep_rejected)
    with store.transaction() as connection:
        retention.prune_rejected(connection, keep)
        quality.forget_bad_cells(connection, now() - keep)
        amendments.forget_done(connection, now() - keep)
        dropped = retention.prune_outbox(connection, channels_of(store.site), keep)
    if dropped:
        log.warning("messages dropped, as their output has left the config", extra={"messages": dropped})
