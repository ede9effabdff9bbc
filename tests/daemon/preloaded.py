"""What a forked `tankwatch` inherits. Nothing here may use polars, whose threads a fork would lose."""

from importlib import import_module

from monitor.lazy import lasting

with lasting():
    for name in ("tests.daemon.forked", "monitor.cli.app", "monitor.engine.preloaded"):
        import_module(name)
    for name in ("monitor.daemon.service.process", "alembic.command", "fastapi", "influxdb_client", "kafka"):
        import_module(name)
