from tests.daemon.conftest import receiver, store_url  # noqa: F401
