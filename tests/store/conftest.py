from tests.daemon.conftest import store_url  # noqa: F401
