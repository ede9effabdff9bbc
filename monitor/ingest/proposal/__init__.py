"""Propose a config from a sample of readings. Private."""
