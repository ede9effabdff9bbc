"""Run by Alembic, inside the transaction that `monitor.store.format` has begun."""

from alembic import context

from monitor.store.format import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
