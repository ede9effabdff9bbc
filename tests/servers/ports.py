"""Ports that stay a process's own while nothing listens on them, as when a test has stopped its server."""

import contextlib
import fcntl
import os
import random
import socket
import tempfile
from pathlib import Path

HOST = "127.0.0.1"
# Below the ports of outgoing connections, which begin at 16,000 in some sandboxes.
PORTS = range(10_000, 16_000)
# A port is reserved by a lock on the byte at that offset, which ends with the process.
_LOCKS = os.open(Path(tempfile.gettempdir()) / f"tankwatch-ports-{os.geteuid()}", os.O_CREAT | os.O_RDWR)
_own = set()


def reserve(port):
    """False if this process or another has it already."""
    if port not in _own:
        with contextlib.suppress(BlockingIOError, PermissionError):
            fcntl.lockf(_LOCKS, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
            _own.add(port)
            return True
    return False


def free_port(among=PORTS):
    for port in random.SystemRandom().sample(among, len(among)):
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind((HOST, port))
            if reserve(port):
                return port
    raise RuntimeError("no port is free")
