"""Streaming MIL-LOF: judge each reading of one asset from its past, and follow the drift. Private."""

from monitor.anomaly.stream.interface import Scored, Tuning
from monitor.anomaly.stream.scorer import Scorer

__all__ = ["Scored", "Scorer", "Tuning"]
