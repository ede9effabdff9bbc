"""A part of the daemon that may fail for a while: say so once, back off, and say when it is over."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from connectors.errors import Unavailable, UserError
from monitor.clock import SECOND, in_words
from monitor.daemon.judging.pipeline import Stopping
from monitor.daemon.metrics import Metrics

log = logging.getLogger(__name__)
_FIRST_WAIT, _LONGEST_WAIT, _LONGEST_ASKED = 0.5, 30.0, 3600.0


class Trouble:
    def __init__(self, part: str, metrics: Metrics) -> None:
        self.part, self._gauge = part, metrics.failing.labels(part)
        self._gauge.set(0)
        self.error: str | None = None
        self.kind: type[BaseException] | None = None
        # Seconds to wait before trying again.
        self.wait = 0.0
        self._since = 0.0
        self._said: set[type[BaseException]] = set()

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Nothing that goes wrong in the block ends the daemon."""
        try:
            yield
        except Stopping:
            pass
        except (KeyboardInterrupt, SystemExit):
            raise
        # A panic in a library that is written in Rust is no `Exception`.
        except BaseException as error:
            self._failed(error)
        else:
            self._worked()

    def _failed(self, error: BaseException) -> None:
        expected = isinstance(error, Unavailable | UserError)
        if self.error is None:
            self._since = time.monotonic()
        self.error = str(error) if expected else f"internal error ({type(error).__name__}); see the log"
        self.kind = type(error)
        asked = error.retry_after if isinstance(error, Unavailable) else None
        self.wait = max(min(max(2 * self.wait, _FIRST_WAIT), _LONGEST_WAIT), min(asked or 0, _LONGEST_ASKED))
        self._gauge.set(1)
        # An outage words itself in many ways, such as refused and then timed out; only a new kind is logged.
        if type(error) not in self._said:
            self._said.add(type(error))
            log.error(self.error, extra={"part": self.part}, exc_info=None if expected else error)

    def _worked(self) -> None:
        if self.error is not None:
            length = in_words((time.monotonic() - self._since) * SECOND)
            log.info(f"working again after {length}", extra={"part": self.part})
        self.error, self.kind, self.wait, self._said = None, None, 0.0, set()
        self._gauge.set(0)
