"""How the stock balance joins a tank's bag."""

import numpy as np

from monitor.anomaly.bags.layout import Layout
from monitor.anomaly.stream.memory import usual_spacing
from monitor.arrays import Bools, Floats, Ints
from monitor.engine.field_health import Screened
from monitor.inventory.balance import Balance, Balanced
from monitor.inventory.samples import Roles
from monitor.inventory.showing import HARMLESS_WARMTH, NO_PART, show, translate_back
from monitor.records import Records

# A few weeks show little of the seasons, so the air's temperature counts as no more exact than this.
_WEATHER = 5.0


def resolutions_of(layout: Layout) -> dict[int, float]:
    least = {"temperature": HARMLESS_WARMTH / 2, "ambient": _WEATHER}
    return {column: size for role, size in least.items() for column in layout.columns_of(role)}


def bag_of(layout: Layout, health: Screened, balanced: Balanced | None) -> tuple[Floats, Bools]:
    """The cells to score, and those not to learn from. A tank's are as its balance shows them."""
    if balanced is None:
        return health.shown, health.at_fault
    rows, fields = health.shown.shape
    bag, hold = np.empty((rows, fields + 1)), np.empty((rows, fields + 1), bool)
    hold[:, :fields] = health.at_fault
    show(balanced.parts, layout.ranges, health.shown, health.trusted, balanced.results, bag, hold)
    return bag, hold


def warmup_bag(layout: Layout, trusted: Floats, balanced: Balanced | None) -> Floats:
    """Without what the balance shows at the readings with a loss or a fault."""
    bag, hold = bag_of(layout, Screened.of(trusted, trusted), balanced)
    if balanced:
        bag[hold[:, -1:] & np.append(balanced.parts != NO_PART, True)] = np.nan
    return bag


def expected_of(
    values: Floats, trusted: Floats, balanced: Balanced | None, of_bag: Floats, explained: Bools
) -> Floats:
    """In the fields' own units. The cells that are left to the balance are added to `explained`."""
    if balanced is None:
        return of_bag
    expected = np.empty(values.shape)
    parts, samples, results = balanced.parts, balanced.samples, balanced.results
    translate_back(parts, values, trusted, samples, results, of_bag, expected, explained)
    return expected


def balanced_history(roles: Roles, layout: Layout, times: Ints, values: Floats) -> tuple[Floats, Records]:
    """The bags and the ledger of a whole history at once."""
    values = np.array(values, order="C")
    possible = np.where(layout.out_of_range(values), np.nan, values)
    _, balanced = Balance.fit(roles, usual_spacing(times), times, possible)
    return bag_of(layout, Screened.of(possible, values), balanced)[0], balanced.ledger
