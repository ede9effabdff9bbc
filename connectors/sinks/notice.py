"""A message for people, and what every channel that carries one has in common."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, TypeVar

from connectors.access import within
from connectors.errors import Unavailable
from connectors.settings import Duration, Settings

T = TypeVar("T")


@dataclass(frozen=True)
class Notice:
    # The same when the same notice is sent again, so that a receiver can tell.
    key: str
    title: str
    text: str
    tone: Literal["urgent", "warning", "relief"]
    # The same as JSON, for programs.
    data: Mapping[str, object]


class ChannelSettings(Settings):
    """A way to reach people. Failures are `Unavailable`, and never quote a secret."""

    timeout: Duration = timedelta(seconds=15)
    """How long one attempt may take in all."""

    def check(self) -> str:
        """Go as far as is possible without anyone getting a message, and say how far that was."""
        return self._in_time(self._check)

    def send(self, notice: Notice) -> None:
        self._in_time(lambda: self._send(notice))

    @abstractmethod
    def _check(self) -> str: ...

    @abstractmethod
    def _send(self, notice: Notice) -> None: ...

    def _in_time(self, attempt: Callable[[], T]) -> T:
        """A socket's timeout bounds neither the name lookup nor a reply that trickles in."""
        try:
            return within(self.timeout.total_seconds(), attempt)
        except TimeoutError:
            raise Unavailable(f"no answer within {self.timeout.total_seconds():g} s") from None


def network_cause(error: BaseException) -> str:
    """The system's own words for a failure. A library's message may quote a URL or a header."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, OSError) and cause.strerror:
            return cause.strerror
        cause = cause.__cause__ or cause.__context__
    return type(error).__name__
