"""The names that are not watched, and a change to assets."""

from typing import Literal

from monitor.operations.views.base import Time, View

Verb = Literal["retire", "reinstate", "delete", "rename", "merge"]


class NameView(View):
    name: str
    source: str
    readings: int
    last_time: Time
    retired: Time | None


class RegisterView(View):
    on_probation: int
    """How many new names have too few readings to be watched."""
    probationers: list[NameView]
    """Some of them: those with the most readings first, and of these the latest."""
    never_reported: list[str]
    """The config lists them, and no reading has come."""
    retired: list[NameView]
    still_reporting: list[str]
    """Retired assets of which a reading was set aside in the last week."""
    former_names: dict[str, str]
    """Each with the asset that its readings and tickets go to."""


class PlanView(View):
    """A change to assets, and how much it concerns."""

    action: Verb
    assets: int
    readings: int
    incidents: int
    open_incidents: int
    effects: list[str]
    """What it does, in sentences."""
    seal: str
    """Differs when the change concerns other assets, apart from names on probation."""
    done: bool
