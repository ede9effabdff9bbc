"""How the stock balance joins a tank's bag."""

import numpy as np

from monitor.anomaly.bags.layout import Layout
from monitor.anomaly.stream.memory import usual_spacing
from monitor.arrays import Bools, Floats, Ints
from monitor.config.inventory_rules import GAUGES
from monitor.inventory.balance import Balance, Balanced
from monitor.inventory.samples import Roles
from monitor.records import Records

# Far from any temperature, and from any error in standard deviations.
_IMPOSSIBLE = -500.0
# In °C. Frequent readings show every turn of the weather or of a heater, and none of it needs a person.
_HARMLESS_WARMTH = 1.0
# A few weeks show little of the seasons, so the air's temperature counts as no more exact than this.
_WEATHER = 5.0


def resolutions_of(layout: Layout) -> dict[int, float]:
    least = {"temperature": _HARMLESS_WARMTH / 2, "ambient": _WEATHER}
    return {column: size for role, size in least.items() for column in layout.columns_of(role)}


def bag_of(layout: Layout, values: Floats, balanced: Balanced | None) -> Floats:
    """A tank's fields as the balance shows them, with the step of its book error beside them."""
    if balanced is None:
        return values
    # The balance never sees a value that is out of range, and the scorer should.
    shown = np.where(layout.out_of_range(values), _IMPOSSIBLE, balanced.shown)
    return np.column_stack([np.where(layout.is_balanced, shown, values), balanced.residual])


def expected_of(layout: Layout, values: Floats, balanced: Balanced | None, of_bag: Floats) -> Floats:
    """From what the scorer expected of the bag, back to the fields' own units."""
    if balanced is None:
        return of_bag
    expected = np.where(layout.is_balanced, of_bag[:, :-1] + values - balanced.shown, of_bag[:, :-1])
    return np.where(np.isnan(balanced.strayed), expected, values - balanced.strayed)


def troubled_cells(layout: Layout, balanced: Balanced) -> Bools:
    """The gauges and the probe, at the readings in which a loss or a fault of theirs shows."""
    cells = np.zeros(balanced.shown.shape, bool)
    cells[:, layout.columns_of(*GAUGES, "temperature")] = balanced.troubled[:, None]
    return cells


def left_to_the_balance(layout: Layout, values: Floats, expected: Floats, balanced: Balanced) -> Bools:
    """The cells that raise no outlier alert: gauges that only repeat the book error, and slight warmth."""
    cells: Bools = balanced.shown == balanced.residual[:, None]
    for column in layout.columns_of("temperature"):
        cells[:, column] = np.abs(values[:, column] - expected[:, column]) < _HARMLESS_WARMTH
    return cells


def balanced_history(roles: Roles, layout: Layout, times: Ints, values: Floats) -> tuple[Floats, Records]:
    """The bags and the ledger of a whole history at once."""
    possible = np.where(layout.out_of_range(values), np.nan, values)
    _, balanced = Balance.fit(roles, usual_spacing(times), times, possible)
    return bag_of(layout, values, balanced), balanced.ledger
