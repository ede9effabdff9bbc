"""Batch MIL-LOF: rank the readings of one asset's whole history by strangeness. Private."""

from monitor.anomaly.batch.model import MIN_ROWS, ScanResult, scan_asset

__all__ = ["MIN_ROWS", "ScanResult", "scan_asset"]
