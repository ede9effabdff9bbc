"""Alembic's scripts. A file in `versions` starts with its format number and never changes. Private."""
