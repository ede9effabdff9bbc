"""Stores in which an asset was out of service, or an incident closed unresolved, before either was kept."""

from sqlalchemy import insert

from monitor.operations.windows import list_windows
from monitor.store import incidents, schema
from monitor.store.database import Database
from monitor.store.format import migrate
from monitor.store.operators.schema import audit
from tests.daemon.bench import store_at

_ASSET = {"source": "plant", "partition": "", "revision": 1, "readings": 9, "warmup": 9, "last_time": 100}
_SILENCE = {
    "kind": "silence",
    "priority": "medium",
    "onset": 100,
    "raised": 200,
    "evidence": [],
    "told": True,
}
_ENTRY = {"time": 300, "who": "anna", "via": "cli", "action": "take_out_of_service", "note": "cleaning"}


def test_both_are_carried_over(store_url):
    database = Database(store_url)
    migrate(database, 7)
    with database.transaction() as connection:
        for name, after, cleared, message in [
            ("resting", 100, 300, "Accepted."),
            ("requested", None, None, "No reading."),
            ("back", 50, 300, "No reading. Closed unresolved, because its source has left the config."),
        ]:
            own = {"incident": name, "asset": name}
            incident = {"id": name, "asset": name, "cleared": cleared, "message": message}
            connection.execute(insert(schema.assets), _ASSET | {"name": name})
            connection.execute(insert(schema.incidents), _SILENCE | incident)
            connection.execute(insert(schema.acceptances), own | {"kind": "silence", "after": after})
            connection.execute(insert(audit), _ENTRY | own)
    database.close()
    with store_at(store_url) as store, store.reading() as connection:
        assert store.out_of_service() == {"resting", "requested"}
        found = [(one.start, one.end, one.who, one.reason) for one in list_windows(store, past=9)]
        assert found == [(101, None, "anna", "cleaning")] * 2
        assert incidents.unresolved(connection, ["resting", "requested", "back"]) == {"back"}
