"""Every rule, and the kinds of alert that they raise."""

from monitor.alerts.incident import ADOPTABLE, LOSSES, Kind

LASTING = frozenset({"slow_loss", "gain", "setting_change", "unusual_state"})
KindName = Kind
__all__ = ["ADOPTABLE", "LOSSES", "KindName"]
