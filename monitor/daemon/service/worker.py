"""Every part of the daemon under one config, from start to stop."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from connectors.sources.base import PolledSettings
from monitor.daemon.delivery import Channel, InfluxSender, Sender
from monitor.daemon.feeds.feed import Feed
from monitor.daemon.feeds.kept_streams import KeptStreams
from monitor.daemon.feeds.link import STANDBY_SECONDS
from monitor.daemon.feeds.polled import PolledFeed
from monitor.daemon.feeds.streamed import StreamedFeed
from monitor.daemon.feeds.tickets import TicketFeed
from monitor.daemon.jobs.chores import AHEAD, CHORES, TEAMWORK, UPKEEP, URGENT, Job
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.metrics import Metrics
from monitor.daemon.notifications.sender import senders
from monitor.daemon.reconfiguring import start_afresh
from monitor.daemon.service.progress import Progress, StopEvent
from monitor.daemon.service.schedule import repeat, watch_clock
from monitor.daemon.service.store_watch import StoreWatch
from monitor.daemon.trouble import Trouble
from monitor.store import leases, outbox
from monitor.store.store import Store


class Worker:
    def __init__(
        self,
        store: Store,
        metrics: Metrics,
        progress: Progress | None = None,
        kept: KeptStreams | None = None,
    ) -> None:
        site, self._resources = store.site, ExitStack()
        self.pipeline = pipeline = Pipeline(store, metrics)
        self._progress = progress or Progress()
        pipeline.stopping = StopEvent(self._progress)
        timeouts = (getattr(source, "timeout", None) for source in site.sources)
        self._longest_timeout = max((one.total_seconds() for one in timeouts if one), default=0)
        metrics.failing.clear()
        readings: list[PolledFeed | StreamedFeed] = [
            PolledFeed(source, pipeline)
            if isinstance(source, PolledSettings)
            else StreamedFeed(source, pipeline, kept)
            for source in site.reading_sources
        ]
        # In this order for `--once`: readings are settled only once their tickets have been asked for.
        self.feeds: list[PolledFeed | StreamedFeed | TicketFeed] = [
            *readings,
            *(TicketFeed(source, pipeline) for source in site.ticket_sources),
        ]
        outputs: dict[str, Sender] = dict(senders(site, store))
        if site.outputs.influxdb:
            outputs[outbox.INFLUXDB] = influxdb = InfluxSender(site.outputs.influxdb, pipeline)
            self._resources.callback(influxdb.close)
        for feed in readings:
            self._resources.callback(feed.close)
        self._channels = [Channel(name, sender, pipeline) for name, sender in outputs.items()]
        self.store_watch = StoreWatch(store, metrics, [feed.trouble for feed in self.feeds])
        self._teamwork = () if store.database.file else TEAMWORK
        self._jobs = {job: Trouble(job.name, metrics) for job in (*CHORES, *AHEAD, *self._teamwork)}
        self._threads: list[threading.Thread] = []

    def failing(self) -> list[Trouble]:
        troubles = [*(part.trouble for part in (*self.feeds, *self._channels)), *self._jobs.values()]
        troubles += [feed.assets_trouble for feed in self.feeds if isinstance(feed, Feed)]
        troubles += [self.store_watch.trouble, *(one.trouble for one in self.store_watch.alarm.listeners)]
        return [trouble for trouble in troubles if trouble.error]

    def is_alive(self) -> bool:
        return all(thread.is_alive() for thread in self._threads) and not self._progress.stuck()

    def run_once(self) -> None:
        """Take what the sources hold now, do the chores, and deliver."""
        with self._scheduling():
            for feed in self.feeds:
                if not self.pipeline.stopping.is_set():
                    feed.poll()
            for jobs in (URGENT, UPKEEP):
                for job in jobs:
                    self._do(job)
                for channel in self._channels:
                    if not channel.trouble.error:
                        channel.drain(hurry=True)

    @contextmanager
    def running(self) -> Iterator[None]:
        stopping = self.pipeline.stopping
        with self._scheduling():
            for feed in self.feeds:
                if isinstance(feed, PolledFeed):
                    poll = partial(_poll, feed)
                    self._spawn(
                        feed.trouble.part, partial(repeat, poll, feed.every.total_seconds(), stopping)
                    )
                else:
                    self._spawn(feed.trouble.part, feed.follow)
            for channel in self._channels:
                self._spawn(channel.trouble.part, channel.follow)
            self._spawn("store", partial(self.store_watch.follow, stopping))
            self._spawn("clock", partial(watch_clock, stopping))
            for job in (*CHORES, *AHEAD):
                self._schedule(job)
            yield

    @contextmanager
    def _scheduling(self) -> Iterator[None]:
        try:
            with Trouble("start", self.pipeline.metrics).guard():
                start_afresh(self.pipeline.store)
            for job in self._teamwork:
                self._schedule(job)
            yield
        finally:
            self._stop()

    def _stop(self) -> None:
        self.pipeline.stopping.set()
        for thread in self._threads:
            thread.join()
        with self._resources, Trouble("snapshots", self.pipeline.metrics).guard():
            self.pipeline.save_models()

    def _spawn(self, name: str, follow: Callable[[], None]) -> None:
        def watched() -> None:
            with self._progress.watching(name, self._longest_timeout):
                follow()

        thread = threading.Thread(target=watched, name=name)
        thread.start()
        self._threads.append(thread)

    def _schedule(self, job: Job) -> None:
        self._spawn(job.name, partial(repeat, partial(self._do, job), job.seconds, self.pipeline.stopping))

    def _do(self, job: Job) -> None:
        if not self.pipeline.stopping.is_set():
            with self._jobs[job].guard():
                if not job.shared or leases.hold(self.pipeline.store.database, job.name):
                    job.run(self.pipeline)


def _poll(feed: PolledFeed) -> float:
    """Gives the wait before an early poll, or 0."""
    feed.poll()
    return STANDBY_SECONDS if feed.standing_by else feed.trouble.wait
