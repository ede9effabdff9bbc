"""tankwatch: a streaming anomaly monitor for tank farms.

`monitor.mil` is the public Python API. Every other sub-package is private and may change in any release.
"""
