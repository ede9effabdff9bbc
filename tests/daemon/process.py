"""`tankwatch run` as a process of its own."""

import json
import re
import signal
import subprocess
import sys

import httpx

from tests.daemon.forked import Fork
from tests.servers.process import wait_until

TANKWATCH = (sys.executable, "-m", "monitor")


class Daemon:
    def __init__(self, config, log, forked):
        self._log, arguments = log, ["run", "-c", config]
        with log.open("w") as output:
            if forked:
                self.process = Fork(arguments, log, log)
            else:
                self.process = subprocess.Popen([*TANKWATCH, *arguments], stdout=output, stderr=output)

    @property
    def log(self):
        return self._log.read_text()

    def wait_until(self, condition, what):
        def met():
            assert self.process.poll() is None, self.log
            return condition()

        try:
            return wait_until(met, what)
        except TimeoutError as error:
            raise AssertionError(f"{error}; the daemon said:\n{self.log}") from None

    def wait_to_say(self, words, times=1):
        self.wait_until(lambda: self.log.count(words) >= times, f"the daemon to say {words!r}")

    def get(self, path):
        self.wait_to_say("console")
        last = [line for line in self.log.splitlines() if "running" in line and "console" in line][-1]
        url = json.loads(last)["console"] if last[0] == "{" else last.split("console=")[1].split()[0]
        return httpx.get(url.rstrip("/") + path, timeout=60, trust_env=False)

    def partitions(self):
        """As last assigned."""
        assignments = re.findall(r"partitions assigned .*partitions=(.*)", self.log)
        return re.findall(r"\d+", assignments[-1]) if assignments else []

    def send(self, number):
        self.process.send_signal(number)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.send(signal.SIGTERM)
        assert self.process.wait(120) == 0, self.log
        assert "traceback" not in self.log.lower(), self.log


class Daemons:
    def __init__(self, folder, forked=False):
        self._folder, self._forked, self._started = folder, forked, []

    def start(self, config):
        log = self._folder / f"daemon-{len(self._started)}.log"
        self._started.append(Daemon(config, log, self._forked))
        return self._started[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for daemon in self._started:
            daemon.kill()
