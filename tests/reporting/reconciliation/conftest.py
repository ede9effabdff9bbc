from contextlib import ExitStack

import pytest

from monitor.daemon.embedded import ingest
from monitor.store.store import open_store


@pytest.fixture
def monitored(tmp_path):
    """Makes a store that holds a simulated terminal's readings."""
    with ExitStack() as stack:

        def make(terminal, readings=None, /, **sections):
            own = {"store": f"sqlite:///{tmp_path}/store.db", "reports": {"folder": tmp_path / "reports"}}
            store = stack.enter_context(open_store(terminal.site(**own | sections)))
            ingest(store, terminal.readings() if readings is None else readings)
            return store

        yield make
