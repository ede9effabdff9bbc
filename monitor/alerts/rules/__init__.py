"""One file a rule. Each is listed in `monitor.alerts.registry`."""
