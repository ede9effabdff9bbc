"""Which names a delivery's readings are taken under."""

from monitor.daemon.work import Delivery
from monitor.store.store import Store


def admit(store: Store, delivery: Delivery) -> Delivery:
    return delivery


def tend_names(store: Store) -> None:
    """A chore."""
