"""From a meter's total to the flow in a step. Totals go missing, blink to zero, reset, roll over and leap."""

import math

from monitor.compiled import step
from monitor.inventory.causes import METER_CLASS
from monitor.inventory.noise import GATE
from monitor.inventory.state import Line


@step
def plain_flow(line: Line, total: float, leap: float) -> float:
    """The flow if the total has counted on as it should, or else zero."""
    return total - line.total if 0 < total - line.total < leap else 0.0


@step
def read_meter(line: Line, total: float, gauged: float, noise: float, size: float, leap: float) -> None:
    """Of the flows that the total may stand for, take the nearest to `gauged`, which the gauge shows.

    When it stands for none, the flow is `uncounted`. Once the total is back it settles all that was
    booked meanwhile, so the books close across the trouble.
    """
    counted, returned = total - line.total, total - line.held - line.booked_since
    # A meter at rest may count a trifle backwards.
    sound = -noise <= counted and (counted < leap or abs(counted - gauged) < size)
    sound = sound and not (total == 0 and line.held > 0)
    flow = counted if sound else math.nan
    if line.held - noise <= total and abs(returned - gauged) < (abs(flow - gauged) if sound else size):
        flow, sound = returned, True
    elif total > 0 and (counted < -noise or (line.resets and abs(total - gauged) < abs(counted - gauged))):
        # What was counted before a reset is lost, so only the gauge can say whether that was anything.
        rolled = counted + 10 ** math.ceil(math.log10(line.total))
        flow = rolled if abs(rolled - gauged) < abs(total - gauged) else total
        sound = abs(flow - gauged) < GATE * noise + METER_CLASS * flow
        line.resets = line.resets or (flow == total and total < size)
    line.resets = line.resets or (line.total == 0 < line.held and flow == total > noise)
    if sound and (flow == returned or flow > noise):
        line.held = math.nan
    elif not sound and math.isfinite(line.total) and counted != 0:
        line.held, line.booked_since = line.total, 0.0
    line.flow, line.uncounted, line.total = flow if sound else 0.0, not sound, total
