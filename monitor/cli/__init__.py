"""The `tankwatch` command. Its flags are public; this package is private."""

from monitor.cli.app import main

__all__ = ["main"]
