import shutil
from contextlib import ExitStack, closing

import pytest

from monitor.daemon.embedded import ingest
from monitor.store.database import Database
from monitor.store.format import migrate
from monitor.store.store import open_store


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """Copying it is quicker than running the migrations."""
    file = tmp_path_factory.mktemp("empty") / "store.db"
    with closing(Database(f"sqlite:///{file}")) as database:
        migrate(database)
    return file


@pytest.fixture
def monitored(empty_store, tmp_path):
    """Makes a store that holds a simulated terminal's readings."""
    shutil.copy(empty_store, tmp_path)
    with ExitStack() as stack:

        def make(terminal, readings=None, /, **sections):
            own = {"store": f"sqlite:///{tmp_path}/store.db", "reports": {"folder": tmp_path / "reports"}}
            store = stack.enter_context(open_store(terminal.site(**own | sections)))
            ingest(store, terminal.readings() if readings is None else readings)
            return store

        yield make
