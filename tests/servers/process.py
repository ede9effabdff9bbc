"""A server on loopback whose whole state is one folder, so that any process can start or stop it."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

from tests.servers.ports import HOST, free_port, reserve


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def wait_until(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while True:
        before = time.thread_time()
        if result := condition():
            return result
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        # A costly condition, such as one that opens the store, must leave the cores to what it waits for.
        time.sleep(min(max(0.05, 10 * (time.thread_time() - before)), 0.2))


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def self_signed(folder, name=f"IP:{HOST}"):
    """A certificate and its key, as PEM files."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    run(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "365"),
        *("-subj", "/CN=tankwatch tests", "-addext", f"subjectAltName={name}"),
        *("-keyout", key, "-out", certificate),
    )
    return certificate, key


class Server:
    name = ""
    port_names = ("main",)
    stop_signal = signal.SIGTERM

    def __init__(self, parent):
        self.folder = Path(parent) / self.name
        self._process = None
        saved = self.folder / "ports.json"
        self.ports = (
            json.loads(saved.read_text())
            if saved.exists()
            else {name: free_port() for name in self.port_names}
        )
        for port in self.ports.values():
            reserve(port)

    @classmethod
    def installed(cls):
        raise NotImplementedError

    def configure(self):
        """Fill the new folder."""
        raise NotImplementedError

    def command(self):
        raise NotImplementedError

    def ready(self):
        raise NotImplementedError

    def account(self):
        """Options of `subprocess` that choose who runs the server."""
        return {}

    @property
    def pid(self):
        """None unless it is running. A number left from before a reboot may be another program's."""
        with contextlib.suppress(FileNotFoundError):
            pid = (self.folder / "pid").read_text()
            command = subprocess.run(["ps", "-ww", "-o", "args=", "-p", pid], capture_output=True, text=True)
            if str(self.folder) in command.stdout:
                return int(pid)
        return None

    def start(self):
        if not (self.folder / "ports.json").exists():
            self.folder.mkdir(exist_ok=True)
            self.configure()
            (self.folder / "ports.json").write_text(json.dumps(self.ports))
        if not self.pid:
            with (self.folder / "log").open("w") as log:
                self._process = subprocess.Popen(
                    self.command(),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=self.folder,
                    start_new_session=True,
                    **self.account(),
                )
            (self.folder / "pid").write_text(str(self._process.pid))
        wait_until(self._ready_unless_ended, f"{self.name} to start")

    def stop(self):
        if pid := self.pid:
            os.kill(pid, self.stop_signal)
            wait_until(lambda: not self.pid and not listening(self.ports["main"]), f"{self.name} to stop")
        if self._process:
            self._process.wait()
            self._process = None

    def restart(self):
        self.stop()
        self.start()

    @contextlib.contextmanager
    def frozen(self):
        """Connections are accepted and never answered."""
        pid = self.pid
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)

    def _ready_unless_ended(self):
        if self._process and self._process.poll() is not None:
            raise RuntimeError(f"{self.name} ended at start:\n{(self.folder / 'log').read_text()[-3000:]}")
        return listening(self.ports["main"]) and self.ready()
