"""Streaming MIL-LOF: judge each reading of one asset from its past, and follow the drift. Private."""

from monitor.scoring.interface import Instance, Scored, Tuning
from monitor.scoring.scorer import Scorer

__all__ = ["Instance", "Scored", "Scorer", "Tuning"]
