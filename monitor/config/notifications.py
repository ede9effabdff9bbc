"""The `notifications` and `reports` sections."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from connectors.settings import ConfigPath, Duration, Name, Settings
from connectors.sinks.chat import ChatSettings
from connectors.sinks.mail import MailSettings
from connectors.sinks.webhook import WebhookSettings


def _console_address(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s@?#]+", url):
        raise ValueError("write the console's address without a login, such as https://tankwatch.example.org")
    return url.rstrip("/")


# The kinds of `monitor.alerts.registry`, which lies above the config. A test holds the two together.
KindName = Literal[
    "sudden_loss",
    "slow_loss",
    "transfer_mismatch",
    "gain",
    "unaccounted",
    "limit",
    "sensor_fault",
    "setting_change",
    "unusual_state",
    "outlier",
    "silence",
    "set_aside",
    "unkeyed",
    "asset_limit",
    "source_removed",
    "disk_space",
]


class Routing(Settings):
    """Which notifications a channel carries, and how often."""

    priorities: list[Literal["high", "medium", "low"]] = Field(["high", "medium"], min_length=1)
    """The incidents that are sent here."""
    kinds: list[KindName] | None = Field(None, min_length=1)
    """Only incidents of these kinds. Left out: every kind."""
    assets: list[Name] | None = Field(None, min_length=1)
    """Only incidents of these assets and of their groups. Without this and `groups`: of every asset."""
    groups: list[Name] | None = Field(None, min_length=1)
    """Only incidents of these groups and of their tanks, besides those of `assets`."""
    escalate_after: Duration | None = None
    """With it, the channel is told only of what nobody has acknowledged within this time. The time starts
    anew when an incident comes back from the shelf or from maintenance."""
    remind_every: Duration | None = timedelta(hours=24)
    """How often to say that a loss goes on growing, acknowledged or not. `null` for never."""
    cleared: bool = True
    """Whether to say so when an incident that was sent here clears."""
    pause: Duration = timedelta(seconds=30)
    """Least time between two messages. Whatever happens meanwhile is sent as one."""
    console_url: Annotated[str, AfterValidator(_console_address)] | None = None
    """The console as this channel's readers reach it. With it, messages link to their incidents."""


class WebhookNotification(Routing, WebhookSettings):
    """JSON, posted to a URL."""

    name: Name = "webhook"
    """Keys the messages that wait to be sent."""


class MailNotification(Routing, MailSettings):
    """E-mail, through an SMTP server."""

    name: Name = "email"
    """Keys the messages that wait to be sent."""


class ChatNotification(Routing, ChatSettings):
    """Teams, Slack, Telegram, ntfy, SMS gateways and whatever else Apprise reaches."""

    name: Name = "chat"
    """Keys the messages that wait to be sent."""


AnyNotification = Annotated[
    WebhookNotification | MailNotification | ChatNotification, Field(discriminator="type")
]


def _named_apart(notifications: list[AnyNotification]) -> list[AnyNotification]:
    names = [notification.name for notification in notifications]
    for index, name in enumerate(names):
        if name in names[:index]:
            raise ValueError(f"two entries are named {name}; give each its own name")
    return notifications


Notifications = Annotated[list[AnyNotification], AfterValidator(_named_apart)]
PeriodKind = Literal["daily", "monthly"]


class ReportSettings(Settings):
    """Reconciliation reports."""

    # So that the default folder lies beside the config even when the whole section is left out.
    model_config = ConfigDict(revalidate_instances="always")

    periods: list[PeriodKind] = Field(["daily", "monthly"])
    """The reports that the daemon writes as each period ends, at a site with an inventory. `[]` for none."""
    folder: ConfigPath = Path("reports")
    """Where the HTML, CSV and xlsx files go."""
    must_detect: float | None = Field(None, gt=0)
    """A pass must rule out a leak of this many m³ a day. Left out: 1% of the tank's stock."""
    prices: dict[Name, Annotated[float, Field(gt=0, le=1e12)]] = Field({})
    """By `inventory.product`: what one `units.volume` of it is worth, such as a m³ or a barrel."""
    currency: str | None = Field(None, min_length=1, max_length=16)
    """The label of the prices, such as `EUR`."""

    @model_validator(mode="after")
    def _prices_are_labelled(self) -> Self:
        if self.prices and not self.currency:
            raise ValueError("say what the prices are in; add `currency`, such as EUR")
        return self
