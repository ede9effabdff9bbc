import pytest

from tests.daemon.plant import Reference
from tests.daemon.process import Daemons
from tests.daemon.receiver import Receiver


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    return Reference(tmp_path_factory.mktemp("replay"))


@pytest.fixture(params=["sqlite", "postgres"])
def store_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/tankwatch.db"
    return request.getfixturevalue("postgres")


@pytest.fixture
def daemons(tmp_path):
    with Daemons(tmp_path) as started:
        yield started


@pytest.fixture
def receiver():
    with Receiver() as listening:
        yield listening
