"""A site around tankwatch: its config, the plant's database, the date, and receivers on loopback."""

import csv
import json
import lzma
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import yaml

from tests.release import story
from tests.servers.ports import free_port
from tests.servers.web import WebServer

PINS = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.txt"))


def unpacked(file):
    return lzma.decompress(file.read_bytes())


def shown_by(pin):
    """What the release itself showed of its store."""
    return json.loads(unpacked(pin / "shown.json.xz"))


class Installation:
    """`changes` replace sections of the pin's config. The store is the pin's, if it has one yet."""

    def __init__(self, pin, folder, **changes):
        self.folder, self.port, self.now = folder, free_port(), None
        self.receiver = WebServer(lambda _: (204, b""))
        (folder / "readings.csv").write_bytes(unpacked(pin / "readings.csv.xz"))
        self.rows = list(csv.DictReader((folder / "readings.csv").read_text().splitlines()))
        if (pin / "store.sqlite.xz").exists():
            (folder / "tankwatch.db").write_bytes(unpacked(pin / "store.sqlite.xz"))
        addresses = {
            "console": {"port": self.port},
            "notifications": [{"type": "webhook", "url": f"{self.receiver.url}/hook"}],
            "outputs": {"influxdb": {"url": self.receiver.url, "bucket": "tanks"}},
        }
        config = yaml.safe_load((pin / "site.yaml").read_text()) | addresses | changes
        (folder / "site.yaml").write_text(yaml.safe_dump(config, sort_keys=False))

    def __enter__(self):
        self.receiver.start()
        return self

    def __exit__(self, *_):
        self.receiver.stop()

    def advance_to(self, day, clock=None):
        """The plant's database holds the readings up to that day. It is just after it, or after `clock`."""
        self.now = datetime.fromisoformat(story.time_of(clock or day)) + timedelta(minutes=5)
        columns = list(self.rows[0])
        due = [list(row.values()) for row in self.rows if row["time"] <= story.time_of(day)]
        with closing(sqlite3.connect(self.folder / "plant.db")) as plant, plant:
            plant.execute("DROP TABLE IF EXISTS readings")
            plant.execute(f"CREATE TABLE readings ({', '.join(columns)})")
            plant.executemany(f"INSERT INTO readings VALUES ({', '.join('?' * len(columns))})", due)

    def received(self, path):
        return [request for request in self.receiver.requests if request.path.partition("?")[0] == path]

    def pages(self):
        return [event for request in self.received("/hook") for event in request.json["events"]]
