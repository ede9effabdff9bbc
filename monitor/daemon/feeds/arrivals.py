"""Say when a field of the config never comes, as with a mistyped name or tag."""

import logging
from collections.abc import Sequence

import numpy as np

from connectors.formats.names import listed
from monitor.ingest.readings import Readings

log = logging.getLogger(__name__)
# The first few messages may all be of assets that rightly lack a field.
_LEAST_READINGS = 100


class Arrivals:
    """Which fields have had a value from one source since the daemon started."""

    def __init__(self, source: str, fields: Sequence[str]) -> None:
        self._source, self._fields = source, np.array(fields)
        self._absent, self._readings = np.ones(len(fields), bool), 0

    def add(self, readings: Readings) -> None:
        self._readings += len(readings)
        if self._absent.any():
            self._absent &= np.isnan(readings.numbers).all(axis=0)
            if readings.words is not None:
                self._absent &= ~readings.words.astype(bool).any(axis=0)

    def warn_of_absent_fields(self) -> None:
        """Once."""
        if self._absent.any() and self._readings >= _LEAST_READINGS:
            log.warning(
                f"no reading has had a value of {listed(self._fields[self._absent].tolist())}. "
                "If this source should give it, compare the config with its columns or tags",
                extra={"source": self._source, "readings": self._readings},
            )
            self._absent[:] = False
