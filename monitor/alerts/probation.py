"""Probation begins at the intake, which carries no values for a name that is on it."""

from monitor.ingest.probation import PROBATION, listed_assets

__all__ = ["PROBATION", "listed_assets"]
