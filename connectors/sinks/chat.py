"""Notices to chat and paging services, through Apprise."""

from __future__ import annotations

import logging
import re
from typing import TYPE_CHECKING, Literal

from pydantic import SecretStr

from connectors.errors import Unavailable
from connectors.sinks.notice import ChannelSettings, Notice

if TYPE_CHECKING:
    from apprise import Apprise

_TONES = {"urgent": "failure", "warning": "warning", "relief": "success"}
# Services find mentions, links and emphasis even in plain text, and each escapes them in its own way.
_HARMLESS = str.maketrans("<>[]@*`~|", "‹›［］＠∗ˋ∼∣")


class ChatSettings(ChannelSettings):
    """Teams, Slack, Telegram, ntfy, SMS gateways and whatever else Apprise reaches."""

    type: Literal["chat"]
    url: SecretStr
    """An Apprise URL, such as `slack://TOKEN_A/TOKEN_B/TOKEN_C`. It is kept as a secret."""

    def _check(self) -> str:
        return f"a valid URL for {self._service()[0].service_name}; it cannot be tried without posting"

    def _send(self, notice: Notice) -> None:
        service = self._service()
        title, text = notice.title.translate(_HARMLESS), notice.text.translate(_HARMLESS)
        with service.notify(text, title, _TONES[notice.tone], body_format="text") as result:
            if not result:
                # Apprise's own account may quote the URL, so only the status is taken from it.
                status = re.search(r"error=(\d{3})\b", " ".join(entry.message for entry in result.logs()))
                cause = f"answered {status[1]}" if status else "cannot be reached, or refused the message"
                raise Unavailable(f"{service[0].service_name} {cause}")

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
