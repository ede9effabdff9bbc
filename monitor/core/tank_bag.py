"""How the stock balance joins a tank's bag."""

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.bags.layout import Layout
from monitor.inventory.balance import Balance, Balanced, Roles


def roles_of(layout: Layout) -> Roles:
    return Roles.of(layout.role_columns, layout.role_constants)


def usual_spacing(times: Ints) -> int:
    return max(int(np.median(np.diff(times))), 1)


def bag_of(values: Floats, balanced: Balanced | None) -> Floats:
    """A tank is scored as if no transfer took place, with the step of its book error beside its fields."""
    return np.column_stack([values - balanced.offsets, balanced.residual]) if balanced else values


def balanced_history(layout: Layout, times: Ints, values: Floats) -> tuple[Floats, Floats]:
    """The bags and the ledger of a whole history at once."""
    possible = np.where(layout.out_of_range(values), np.nan, values)
    _, balanced = Balance.fit(roles_of(layout), usual_spacing(times), times, possible)
    return bag_of(values, balanced), balanced.ledger
