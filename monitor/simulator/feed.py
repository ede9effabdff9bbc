"""Play the demo's terminal into Kafka: its history at once, then each reading when its time comes.

python -m monitor.simulator.feed SERVERS TOPIC STATE_FILE

The capacity tables are written beside the state file, and before it.
"""

import json
import signal
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
from kafka import KafkaProducer

from monitor.simulator.story import demo_terminal, latest_reading_time

_DAYS_AHEAD = 365


def send_due(servers: str, topic: str, state_file: Path, now: datetime) -> int:
    """Returns the number of readings sent. The state file lets a restart go on with the same terminal."""
    state = {"story_ends": latest_reading_time(now).isoformat(), "sent": "1970-01-01T00:00:00+00:00"}
    if state_file.exists():
        state = json.loads(state_file.read_text(encoding="utf-8"))
    terminal = demo_terminal(datetime.fromisoformat(state["story_ends"]), days_after=_DAYS_AHEAD)
    if not state_file.exists():
        terminal.write_tables(state_file.parent)
        _save(state, state_file)
    due = terminal.table.filter(
        pl.col("time").is_between(datetime.fromisoformat(state["sent"]), now, closed="right")
    )
    if len(due):
        producer = KafkaProducer(bootstrap_servers=servers)
        try:
            messages = zip(due["tank"], due.write_ndjson().splitlines(), strict=True)
            for sent in [producer.send(topic, row.encode(), tank.encode()) for tank, row in messages]:
                sent.get(timeout=60)
        finally:
            producer.close()
        _save(state | {"sent": now.isoformat()}, state_file)
    return len(due)


def _save(state: dict[str, str], file: Path) -> None:
    draft = file.with_suffix(".draft")
    draft.write_text(json.dumps(state), encoding="utf-8")
    draft.replace(file)


def main(servers: str, topic: str, state_file: str) -> None:
    # A container's first process ignores SIGTERM unless it has a handler.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    while True:
        if count := send_due(servers, topic, Path(state_file), datetime.now(UTC)):
            print(f"Sent {count} simulated readings to {topic}.", flush=True)
        time.sleep(60)


if __name__ == "__main__":
    main(*sys.argv[1:])
