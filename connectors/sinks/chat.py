"""Notices to chat and paging services, through Apprise."""

from __future__ import annotations

import logging
import re
from typing import TYPE_CHECKING, Literal

from pydantic import SecretStr

from connectors.errors import Unavailable
from connectors.sinks.notice import ChannelSettings, Notice

if TYPE_CHECKING:
    from apprise import Apprise, NotifyBase

_SECONDS_TO_RETRY = 1.0
_TONES = {"urgent": "failure", "warning": "warning", "relief": "success"}
# Services find mentions, links and emphasis even in plain text, and each escapes them in its own way.
_HARMLESS = str.maketrans("<>[]@*`~|", "‹›［］＠∗ˋ∼∣")


class ChatSettings(ChannelSettings):
    """Teams, Slack, Telegram, ntfy, SMS gateways and whatever else Apprise reaches."""

    type: Literal["chat"]
    url: SecretStr
    """An Apprise URL, such as `slack://TOKEN_A/TOKEN_B/TOKEN_C`. It is kept as a secret. A long text is cut,
    unless the URL has `?overflow=split`."""

    @property
    def tracks_matters(self) -> bool:
        return self.url.get_secret_value().strip().lower().startswith("pagerduty://")

    def _check(self) -> str:
        return f"a valid URL for {self._service()[0].service_name}; it cannot be tried without posting"

    def _send(self, notice: Notice) -> str | None:
        reached: list[object] = []
        try:
            self._in_time(lambda: self._post(notice, reached))
        except Unavailable as error:
            if not reached:
                raise
            return f"only some of the url's targets got the message ({error}); check each target"
        return None

    def _post(self, notice: Notice, reached: list[object]) -> None:
        from apprise.plugins.pagerduty import NotifyPagerDuty

        service = self._service()
        plugin = service[0]
        _note_targets(plugin, reached)
        if len(plugin) > 1:
            # Apprise's own second attempt goes only to the targets that missed the first.
            plugin.retry, plugin.wait = plugin.retry or 1, plugin.wait or _SECONDS_TO_RETRY
        if isinstance(plugin, NotifyPagerDuty):
            plugin.dedup = notice.matter or notice.key
            plugin.action = "resolve" if notice.ends else "trigger"
        title, text = (part.translate(_HARMLESS) for part in _fitted(notice, plugin))
        with service.notify(text, title, _TONES[notice.tone], body_format="text") as result:
            if not result:
                # Apprise's own account may quote the URL, so only the status is taken from it.
                status = re.search(r"error=(\d{3})\b", " ".join(entry.message for entry in result.logs()))
                cause = f"answered {status[1]}" if status else "cannot be reached, or refused the message"
                raise Unavailable(f"{plugin.service_name} {cause}")

    def _service(self) -> Apprise:
        from apprise import Apprise, AppriseAsset

        # These log URLs with their tokens.
        logging.getLogger("apprise").propagate = False
        logging.getLogger("urllib3").setLevel(logging.ERROR)
        asset = AppriseAsset(app_id="tankwatch", app_desc="tankwatch", app_url="", async_mode=False)
        service = Apprise(asset=asset)
        if not service.add(self.url.get_secret_value()):
            raise Unavailable("Apprise does not understand the url; see its manual for the service's form")
        if len(service) > 1:
            raise Unavailable("the url names several services; give each its own entry")
        return service


def _note_targets(plugin: NotifyBase, reached: list[object]) -> None:
    """Apprise gives one result for all targets, but each plugin marks those that have taken the message."""
    mark = plugin.mark_delivered

    def note(key: object, per_message: bool = False) -> None:
        mark(key, per_message)
        # Those are what goes ahead of the text, such as an icon.
        if not per_message:
            reached.append(key)

    plugin.mark_delivered = note  # type: ignore[method-assign]


def _fitted(notice: Notice, plugin: NotifyBase) -> tuple[str, str]:
    """Title and text. Left to itself Apprise sends any length, and a service would refuse it for ever."""
    from apprise import OverflowMode

    if plugin.overflow_mode == OverflowMode.SPLIT:
        return notice.title, notice.text
    plugin.overflow_mode = OverflowMode.TRUNCATE
    for text in (notice.text, notice.brief or notice.text):
        # A service without titles gets it as the first line, and need not say it twice.
        title = "" if plugin.title_maxlen <= 0 and text.startswith(notice.title) else notice.title
        if len(f"{title}\r\n{text}") <= plugin.body_maxlen:
            break
    return title, text
