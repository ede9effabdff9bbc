"""PostgreSQL, with a cluster of its own."""

import os
import pwd
import shutil
import signal
import subprocess
import uuid
from pathlib import Path

from tests.servers.ports import HOST
from tests.servers.process import Server, run

USER, PASSWORD = "tankwatch", "loopback-only"


def _programs():
    """Debian keeps the server's programs off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class PostgresServer(Server):
    name = "postgres"
    # PostgreSQL's fast shutdown, which does not wait for clients to leave.
    stop_signal = signal.SIGINT

    @classmethod
    def installed(cls):
        return bool(_programs())

    @property
    def url(self):
        return self.url_of("postgres")

    def url_of(self, database):
        return f"postgresql://{USER}:{PASSWORD}@{HOST}:{self.ports['main']}/{database}"

    def account(self):
        # PostgreSQL refuses to run as root.
        if os.geteuid() != 0:
            return {}
        return {"user": "nobody", "group": pwd.getpwnam("nobody").pw_gid, "extra_groups": []}

    def configure(self):
        password = self.folder / "password"
        password.write_text(PASSWORD)
        if account := self.account():
            for path in (self.folder, password):
                shutil.chown(path, account["user"])
        run(
            _programs() / "initdb",
            *("--no-sync", "--no-locale", "--encoding=UTF8", "--auth=scram-sha-256"),
            *(f"--username={USER}", f"--pwfile={password}", self.folder / "data"),
            cwd=self.folder,
            **account,
        )

    def command(self):
        return [
            _programs() / "postgres",
            *("-D", self.folder / "data", "-h", HOST, "-p", str(self.ports["main"])),
            *("--unix_socket_directories=", "--fsync=off", "--shared_buffers=32MB"),
        ]

    def ready(self):
        return subprocess.run([_programs() / "pg_isready", "--quiet", "--dbname", self.url]).returncode == 0

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        run(_programs() / "createdb", f"--maintenance-db={self.url}", name)
        return self.url_of(name)
