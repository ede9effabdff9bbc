"""Every part of the daemon under one config, from start to stop."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from connectors.sources.base import PolledSettings
from monitor.daemon.delivery import Channel, InfluxSender, Sender
from monitor.daemon.jobs import CHORES, TEAMWORK, Job
from monitor.daemon.link import STANDBY_SECONDS
from monitor.daemon.metrics import Metrics
from monitor.daemon.notifications.sender import senders
from monitor.daemon.pipeline import Pipeline
from monitor.daemon.polled import PolledFeed
from monitor.daemon.reconfiguring import start_afresh
from monitor.daemon.store_watch import StoreWatch
from monitor.daemon.streamed import StreamedFeed
from monitor.daemon.ticket_feed import TicketFeed
from monitor.daemon.trouble import Trouble
from monitor.store import leases, outbox
from monitor.store.store import Store


class Worker:
    def __init__(self, store: Store, metrics: Metrics) -> None:
        site, self._resources = store.site, ExitStack()
        self.pipeline = pipeline = Pipeline(store, metrics)
        metrics.failing.clear()
        readings: list[PolledFeed | StreamedFeed] = [
            PolledFeed(source, pipeline)
            if isinstance(source, PolledSettings)
            else StreamedFeed(source, pipeline)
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
        self._jobs = {job: Trouble(job.name, metrics) for job in (*CHORES, *self._teamwork)}
        self._threads: list[threading.Thread] = []
        # APScheduler holds its own lock while it waits for jobs to end, so by then none may ask for it.
        self._changing_schedule = threading.Lock()
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": ThreadPoolExecutor(len(self.feeds) + len(self._jobs))},
            # By default a job that is a second late would be skipped.
            job_defaults={"misfire_grace_time": None, "coalesce": True},
        )

    def failing(self) -> list[Trouble]:
        troubles = [*(part.trouble for part in (*self.feeds, *self._channels)), *self._jobs.values()]
        troubles += [feed.assets_trouble for feed in self.feeds if isinstance(feed, PolledFeed)]
        troubles += [self.store_watch.trouble, *(one.trouble for one in self.store_watch.alarm.listeners)]
        return [trouble for trouble in troubles if trouble.error]

    def is_alive(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def run_once(self) -> None:
        """Take what the sources hold now, do the chores, and deliver."""
        with self._scheduling():
            for feed in self.feeds:
                if not self.pipeline.stopping.is_set():
                    feed.poll()
            for job in CHORES:
                self._do(job)
            for channel in self._channels:
                channel.drain(hurry=True)

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._scheduling():
            for feed in self.feeds:
                if isinstance(feed, PolledFeed):
                    self._schedule(feed.trouble.part, feed.every.total_seconds(), self._poll, feed)
                else:
                    self._spawn(feed.follow)
            for channel in self._channels:
                self._spawn(channel.follow)
            self._spawn(lambda: self.store_watch.follow(self.pipeline.stopping))
            for job in CHORES:
                self._schedule(job.name, job.seconds, self._do, job)
            yield

    @contextmanager
    def _scheduling(self) -> Iterator[None]:
        self._scheduler.start()
        try:
            with Trouble("start", self.pipeline.metrics).guard():
                start_afresh(self.pipeline.store)
            for job in self._teamwork:
                self._schedule(job.name, job.seconds, self._do, job)
            yield
        finally:
            self._stop()

    def _stop(self) -> None:
        with self._changing_schedule:
            self.pipeline.stopping.set()
        self._scheduler.shutdown()
        for thread in self._threads:
            thread.join()
        with self._resources, Trouble("snapshots", self.pipeline.metrics).guard():
            self.pipeline.save_models()

    def _spawn(self, follow: Callable[[], None]) -> None:
        self._threads.append(threading.Thread(target=follow))
        self._threads[-1].start()

    def _schedule(self, name: str, seconds: float, call: Callable[..., None], argument: object) -> None:
        first = datetime.now(UTC)
        self._scheduler.add_job(call, "interval", [argument], id=name, seconds=seconds, next_run_time=first)

    def _poll(self, feed: PolledFeed) -> None:
        feed.poll()
        again = timedelta(seconds=STANDBY_SECONDS if feed.standing_by else feed.trouble.wait)
        if timedelta(0) < again < feed.every:
            self._sooner(feed.trouble.part, again)

    def _do(self, job: Job) -> None:
        if not self.pipeline.stopping.is_set():
            with self._jobs[job].guard():
                if not job.shared or leases.hold(self.pipeline.store.database, job.name):
                    job.run(self.pipeline)

    def _sooner(self, name: str, wait: timedelta) -> None:
        with self._changing_schedule:
            if not self.pipeline.stopping.is_set():
                self._scheduler.modify_job(name, next_run_time=datetime.now(UTC) + wait)
