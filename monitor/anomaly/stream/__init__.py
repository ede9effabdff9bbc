"""Streaming MIL-LOF: judge each reading of one asset from its past, and follow the drift. Private."""

from monitor.anomaly.stream.interface import Instance, Scored, Tuning
from monitor.anomaly.stream.scorer import Scorer

__all__ = ["Instance", "Scored", "Scorer", "Tuning"]
