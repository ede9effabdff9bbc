"""Go through every asset's stored readings, though some may be damaged."""

from collections.abc import Callable

from connectors.words import some_of
from monitor.store.assets import AssetRecord
from monitor.store.blocks import Damaged
from monitor.store.store import Store


def for_each_asset(store: Store, tend: Callable[[AssetRecord], None]) -> None:
    """The job fails for the damaged ones, and so shows them, once the others have had their turn."""
    damaged = []
    for asset in store.assets():
        try:
            tend(asset)
        except Damaged:
            damaged.append(asset.name)
    if damaged:
        raise Damaged(some_of(damaged))
