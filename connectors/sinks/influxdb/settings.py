"""Settings of the InfluxDB output."""

from connectors.influxdb.settings import InfluxAccess

LINES_PER_REQUEST = 5000


class InfluxSettings(InfluxAccess):
    """An InfluxDB server that receives scores, alerts and reports."""
