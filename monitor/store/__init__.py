"""The daemon's durable state, in SQLite or PostgreSQL. Private."""
