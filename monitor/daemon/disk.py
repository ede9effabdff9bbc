"""Warn before the store's disk fills."""

from monitor.daemon.pipeline import Pipeline


def watch_disk(pipeline: Pipeline) -> None:
    """A chore of every worker."""
