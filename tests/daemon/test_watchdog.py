"""The daemon under a service manager, and under a clock that steps."""

import os
import select
import signal
import socket
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from sqlalchemy import text

from monitor.clock import DAY
from monitor.daemon.feeds.right_of_way import RightOfWay
from monitor.daemon.service import progress, schedule
from monitor.daemon.service.progress import PATIENCE_SECONDS, Progress, StopEvent
from monitor.daemon.service.watchdog import Watchdog
from monitor.store import leases, memos
from monitor.store.database import now
from tests.daemon.bench import store_at
from tests.daemon.forked import Fork
from tests.daemon.plant import write_config
from tests.servers.process import wait_until
from tests.servers.veeder_root import GaugeConsole, record


@contextmanager
def listening(address):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address)
        manager.setblocking(False)
        yield manager


def under_a_manager(address, folder):
    """In the daemon's process. Files in the folder step its clock, and make a source hang."""
    from monitor.daemon.feeds.polled import PolledFeed

    os.environ.pop("WATCHDOG_PID", None)
    os.environ.update(NOTIFY_SOCKET=address, WATCHDOG_USEC="200000")
    real, poll = time.time_ns, PolledFeed.poll
    time.time_ns = lambda: real() - (folder / "back").exists() * 86_400 * 10**9
    time.time = lambda: time.time_ns() / 1e9
    schedule._LOOK_SECONDS = 0.05

    def hanging(feed):
        # Only this thread gets so little patience, or a slow machine would have others seem stuck.
        watched = feed._pipeline.stopping._progress._watched[threading.current_thread()]
        while (folder / "hang").exists():
            watched.patience = 0.1
            time.sleep(0.02)
        watched.patience = PATIENCE_SECONDS
        poll(feed)

    PolledFeed.poll = hanging


def test_the_daemon_feeds_the_watchdog_and_polls_on_through_a_step_of_the_clock_but_not_while_stuck(tmp_path):
    log = tmp_path / "log"
    with ExitStack() as stack:
        # The name of a socket must be short.
        address = str(Path(stack.enter_context(tempfile.TemporaryDirectory()), "notify"))
        manager, console = (
            stack.enter_context(listening(address)),
            stack.enter_context(GaugeConsole(record(1))),
        )
        source = {"type": "veeder_root", "consoles": [console.entry()], "every": "100ms"}
        config = write_config(tmp_path, sources=[source])
        daemon = Fork(["run", "-c", config], log, log, prepare=partial(under_a_manager, address, tmp_path))
        stack.callback(daemon.kill)

        heard = []

        def wait_for(condition):
            def met():
                has_ended = daemon.poll() is not None
                # The socket holds only a few messages.
                with suppress(BlockingIOError):
                    while True:
                        heard.append(manager.recv(100).decode())
                result = condition()
                assert result or not has_ended, log.read_text()
                return result

            wait_until(met, "the daemon")

        # Its only source is failing, which is no reason for a restart.
        wait_for(lambda: "READY=1" in heard and "has no values" in log.read_text())
        heard.clear()
        wait_for(lambda: "WATCHDOG=1" in heard)

        (tmp_path / "back").touch()
        wait_for(lambda: "the clock has stepped back by" in log.read_text())
        asked = len(console.heard)
        wait_for(lambda: len(console.heard) > asked + 6)

        (tmp_path / "hang").touch()
        wait_for(lambda: "needs a restart part=source:veeder_root" in log.read_text())
        wait_for(lambda: True)
        assert not select.select([manager], [], [], 0.3)[0]
        heard.clear()
        (tmp_path / "hang").unlink()
        wait_for(lambda: "WATCHDOG=1" in heard)

        daemon.send_signal(signal.SIGHUP)
        wait_for(lambda: "config reloaded" in log.read_text())
        heard.clear()
        wait_for(lambda: "WATCHDOG=1" in heard)
        daemon.send_signal(signal.SIGTERM)
        wait_for(lambda: "STOPPING=1" in heard and daemon.poll() == 0)


def test_an_abstract_socket_is_reached_and_one_that_is_gone_ends_nothing(monkeypatch, caplog):
    monkeypatch.setenv("NOTIFY_SOCKET", f"@tankwatch-test-{os.getpid()}")
    with listening(f"\0tankwatch-test-{os.getpid()}") as manager:
        Watchdog(Progress()).notify("READY=1")
        assert manager.recv(100) == b"READY=1"
    Watchdog(Progress()).notify("READY=1")
    assert "cannot reach systemd" in caplog.text


def test_long_work_is_not_stuck_but_an_endless_wait_an_endless_loop_and_a_crash_are(monkeypatch):
    clock = SimpleNamespace(passed=0, used=0)
    monkeypatch.setattr(
        progress, "time", SimpleNamespace(monotonic=lambda: clock.passed, process_time=lambda: clock.used)
    )
    watch = Progress()
    stopping = StopEvent(watch)

    def stuck_after(patiences, busy=False):
        clock.passed += patiences * PATIENCE_SECONDS
        clock.used += busy * patiences * PATIENCE_SECONDS
        watch.look()
        return watch.stuck()

    with pytest.raises(ZeroDivisionError), watch.watching("feed"):
        for _batch in range(50):
            assert not stuck_after(0.9) and not stopping.is_set()
        assert not stuck_after(6, busy=True)
        assert stuck_after(7, busy=True) == ["feed"]
        watch.note(resting=True)
        assert not stuck_after(100)
        stopping.wait(0)
        assert stuck_after(1.1) == ["feed"]
        stopping.is_set()
        raise ZeroDivisionError
    assert watch.stuck() == ["feed"]


def test_work_keeps_its_beat_leaves_out_missed_turns_and_may_come_sooner(monkeypatch):
    clock, began = SimpleNamespace(now=100), []
    turns = [(1, None), (25, None), (1, 2), (1, 60), (0, None)]
    monkeypatch.setattr(schedule, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def wait(seconds):
        clock.now += seconds
        return not turns

    def work():
        began.append(clock.now)
        takes, sooner = turns.pop(0)
        clock.now += takes
        return sooner

    schedule.repeat(work, 10, SimpleNamespace(wait=wait))
    assert began == [100, 110, 140, 143, 153]


def test_what_a_frozen_worker_took_before_a_step_back_of_the_clock_is_free(postgres):
    with store_at(postgres) as frozen, store_at(postgres) as other:
        assert leases.hold(frozen.database, "reports") and not leases.hold(other.database, "reports")
        with frozen.transaction() as connection:
            connection.execute(text(f"UPDATE leases SET until = until + {DAY}"))
            memos.remember(connection, "right of way:plant", {"worker": "frozen", "until": now() + DAY})
        assert leases.hold(other.database, "reports")
        (stopping := threading.Event()).set()
        RightOfWay(other, "plant", stopping).run(lambda: None)
