"""While product moves: do the meters and the gauge agree?"""

import math

from monitor.clock import DAY
from monitor.compiled import step
from monitor.inventory.findings import begin, end
from monitor.inventory.movement import SETTLING, beyond_leak, metered
from monitor.inventory.noise import CLIP, MEMORY, cautious, idle_variance, learn, unprobed_variance
from monitor.inventory.state import Line, Tally, Tank

# In standard deviations.
MISMATCH, METER_ALLOWANCE = 4.5, 2.5
# A flow that does not stop is judged in parts of this length; of the second where the meters come late.
LONGEST_PART, LONGEST_WAIT = DAY, 5 * DAY
# How far a meter's bias may wander from one transfer to the next.
BIAS_WANDER = 1e-4


@step
def meter_doubt(tank: Tank, received: float, shipped: float) -> float:
    """The variance of what the meters say of these amounts."""
    unlearned = tank.inlet.bias_variance * received**2 + tank.outlet.bias_variance * shipped**2
    return unlearned + cautious(tank.noise.meter) * (received + shipped) ** 2


@step
def _report(tank: Tank, onset: int, error: float) -> None:
    counted = tank.inlet.transfer_flow - tank.outlet.transfer_flow
    begin(tank, tank.mismatch, onset, counted + error, counted)
    tank.mismatch.lost, tank.transfer.first_gap = -error, error


@step
def _tally(tank: Tank, tally: Tally, sign: float, allowance: float) -> None:
    this = tank.step
    if tally.excess == 0:
        tally.error, tally.since = 0.0, tank.anchor.time
    tally.excess = max(0.0, tally.excess + sign * this.excess - allowance)
    tally.error += this.error
    # Among the many readings of a long transfer, some two lie further apart than any given two.
    readings = (tank.now.time - tank.transfer.part_began) / tank.every
    limit = (MISMATCH + math.log10(max(readings, 1.0))) * tank.strictness * math.sqrt(this.variance)
    if tally.excess > limit and not tank.mismatch.active:
        _report(tank, tally.since, tally.error)


@step
def _learn_bias(line: Line, error: float, variance: float) -> None:
    gain = line.bias_variance * line.transfer_flow / variance
    line.bias += gain * error
    line.bias_variance = line.bias_variance * (1 - gain * line.transfer_flow) + BIAS_WANDER**2


@step
def _judge_whole(tank: Tank, settled: bool) -> None:
    """From rest to rest the sloshing drops out, so the whole shows more than its steps."""
    transfer, inlet, outlet = tank.transfer, tank.inlet, tank.outlet
    flow = inlet.transfer_flow + outlet.transfer_flow
    variance = idle_variance(tank) if settled else tank.step.variance
    variance += meter_doubt(tank, inlet.transfer_flow, outlet.transfer_flow)
    variance += unprobed_variance(tank, tank.now.time - transfer.part_began)
    surprise = beyond_leak(transfer.error, transfer.leaked) ** 2 / variance
    if surprise > (MISMATCH * tank.strictness) ** 2 and not tank.mismatch.active:
        _report(tank, transfer.part_began, transfer.error)
    elif (
        surprise < CLIP
        and settled
        and tank.mismatch.active
        and abs(transfer.error) < abs(transfer.first_gap) / 4
    ):
        transfer.out_of_step = True
    elif surprise < 4 and not settled:
        end(tank, tank.mismatch)
        transfer.short.excess = transfer.over.excess = 0.0
    if tank.warming_up or not (tank.mismatch.active or tank.slow.active):
        error = transfer.error * min(1.0, math.sqrt(CLIP / max(surprise, 1e-12)))
        _learn_bias(inlet, error, variance)
        _learn_bias(outlet, -error, variance)
        learn(tank.noise.meter, cautious(tank.noise.meter) * flow**2 / variance, surprise, 1.0, 0.0)


@step
def _learn_step(tank: Tank) -> None:
    noise, this = tank.noise, tank.step
    flow = noise.flow.variance * this.flow**2
    variance = idle_variance(tank) + noise.sloshing.variance + flow
    # The step in which the tank settles has only one restless end.
    if tank.transfer.moved_at == tank.now.time:
        memory = MEMORY / tank.every / 10
        learn(noise.sloshing, noise.sloshing.variance / variance, this.error**2 / variance, 1.0, memory)
        learn(noise.flow, flow / variance, this.error**2 / variance, 1.0, memory)


@step
def _judge_step(tank: Tank) -> None:
    allowance = METER_ALLOWANCE * math.sqrt(meter_doubt(tank, metered(tank.inlet), metered(tank.outlet)))
    _tally(tank, tank.transfer.short, -1.0, allowance)
    _tally(tank, tank.transfer.over, 1.0, allowance)
    if tank.warming_up or not tank.mismatch.active:
        _learn_step(tank)


@step
def follow_transfer(tank: Tank) -> None:
    transfer, this, now, mismatch = tank.transfer, tank.step, tank.now, tank.mismatch
    if not transfer.under_way:
        transfer.under_way, transfer.incomplete = True, False
        transfer.began = transfer.part_began = tank.anchor.time
        transfer.short.excess = transfer.over.excess = 0.0
    transfer.incomplete = transfer.incomplete or this.unknown
    if not this.unknown:
        transfer.error += this.error
        transfer.leaked += this.leaked
        tank.inlet.transfer_flow += metered(tank.inlet)
        tank.outlet.transfer_flow += metered(tank.outlet)
        if mismatch.active:
            mismatch.lost -= this.error
            mismatch.latest = now.time
        if not transfer.out_of_step:
            _judge_step(tank)
    settled = now.time >= transfer.moved_at + SETTLING
    if settled or now.time - transfer.part_began >= (LONGEST_WAIT if transfer.out_of_step else LONGEST_PART):
        if not transfer.incomplete:
            _judge_whole(tank, settled and transfer.began == transfer.part_began)
        transfer.error = transfer.leaked = tank.inlet.transfer_flow = tank.outlet.transfer_flow = 0.0
        tank.gauges.owed = 0.0
        transfer.under_way, transfer.incomplete, transfer.part_began = not settled, False, now.time
