"""What a forked `tankwatch` inherits.

Nothing here may compute with polars, as a fork would wait for ever on its pool of threads. The threads that
the import alone starts only tidy up, and a fork does without them.
"""

from importlib import import_module

from monitor.engine.rehearsal import rehearse
from monitor.lazy import lasting

with lasting():
    for name in ("tests.daemon.forked", "monitor.cli.app", "monitor.daemon.service.process"):
        import_module(name)
    for name in ("alembic.command", "fastapi", "influxdb_client", "jinja2", "kafka"):
        import_module(name)
    rehearse("tank")
