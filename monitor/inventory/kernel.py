"""The balance, reading by reading. docs/balance.md has the model."""

import math
from typing import Any

from monitor.arrays import Floats, Ints
from monitor.clock import DAY
from monitor.compiled import compiled, step
from monitor.inventory.booking import book, book_undocumented, write_entry
from monitor.inventory.causes import apply_causes, check_bounds, unseen_warmth
from monitor.inventory.decision import weigh_hypotheses
from monitor.inventory.faults import drop, follow_faults, grow_faults, release
from monitor.inventory.flows import find_flows, note_valves, plain_net_flow
from monitor.inventory.hypotheses import expected_innovation, grow_hypotheses, open_onset
from monitor.inventory.instruments import (
    doubt_temperature,
    gauge_is_dead,
    gauge_is_frozen,
    may_be_idle,
    read_probe,
    revalue,
)
from monitor.inventory.kalman import absorb, predicted, predicted_variance, update
from monitor.inventory.ledger import Unjudged
from monitor.inventory.meters import read_meter
from monitor.inventory.movement import SETTLING, doubt_movement, flowing_line, follow_movement
from monitor.inventory.noise import (
    GATE,
    PLAIN,
    SLOSHING,
    SURE,
    fade_disturbances,
    learn_disturbances,
    learn_reading_noise,
    reading_variance,
    variance_of,
)
from monitor.inventory.rate_flows import anchor_rates, doubt_rates, settle_rates, widen_entry
from monitor.inventory.rates import Rate, integrate
from monitor.inventory.state import (
    BY_TEMPERATURE,
    DEAD,
    FROZEN,
    INLET,
    OFFSET,
    OUTLET,
    PROBE,
    STOCK,
    SUSPECT,
    WHITE,
    Sample,
    Tank,
)
from monitor.inventory.suspect import is_small_jump, judge_suspect, suspect_jump, take_back
from monitor.records import Records

# Columns of `results`: the innovation in standard deviations and in m³; whether a fault shows; how far
# the temperature has risen since the anchor, less what a movement may have done to it.
RESIDUAL, INNOVATION, TROUBLED, WARMED = range(4)


@step
def _is_mid_movement(tank: Tank, sample: Sample, unexplained: float) -> bool:
    """A ticket is under way, or a movement goes on whose ticket is not due yet."""
    goes_on = unexplained * sample.ahead > 0
    return sample.doubt > 0 or (goes_on and min(abs(unexplained), abs(sample.ahead)) > GATE * tank.step.noise)


@step
def _screen(tank: Tank, sample: Sample) -> int:
    """Why the reading cannot be used, or 0."""
    if math.isnan(sample.observed + sample.gauge):
        return Unjudged.NO_GAUGE.value
    if sample.critical:
        return Unjudged.ROOF_CRITICAL.value
    if gauge_is_dead(tank, sample):
        return Unjudged.GAUGE_FAULT.value
    # New settings value the same product anew, unless the gauge has plainly changed with them.
    unexplained = sample.standard - predicted(tank.filter) - plain_net_flow(tank, sample)
    with_gauge = abs(unexplained) < min(abs(unexplained - sample.revalued), GATE * tank.step.noise)
    if abs(sample.revalued) > SURE * tank.step.noise and not with_gauge:
        revalue(tank, sample.revalued)
    if tank.step.time - tank.anchor < sample.patience and _is_mid_movement(tank, sample, unexplained):
        return Unjudged.AWAITS_TICKET.value
    read_probe(tank, sample)
    if not gauge_is_frozen(tank, sample):
        return 0
    return Unjudged.AWAITS_TICKET.value if may_be_idle(tank) else Unjudged.GAUGE_FAULT.value


@step
def _innovate(tank: Tank) -> None:
    this = tank.step
    this.innovation = this.stock - predicted(tank.filter)
    this.variance = predicted_variance(tank.filter) + reading_variance(tank)
    surprise = min(abs(this.innovation), abs(this.innovation - expected_innovation(tank)))
    this.jumped = surprise**2 > GATE**2 * this.variance


@step
def _infer(tank: Tank) -> None:
    """The gauge alone says how much moved. What jumped just before was the start of that."""
    suspect, offset = tank.findings[SUSPECT], tank.filter.mean[OFFSET + SUSPECT]
    line = tank.lines[INLET if offset > 0 else OUTLET]
    just_before = suspect.onset >= tank.step.time - SETTLING - (0 if line.valved else 2 * tank.every)
    in_use = line.opened or (not line.valved and offset * tank.movement.inferred > 0)
    if suspect.active and just_before and in_use and line.uncounted:
        book_undocumented(tank, offset, tank.step.unconfirmed)
        release(tank, SUSPECT)
    absorb(tank.filter, STOCK, tank.step.stock, SLOSHING * variance_of(tank, WHITE))


@step
def _measure(tank: Tank, sample: Sample, result: Floats, settled: bool) -> None:
    """A step whose flow the gauge has `settled` fits by design, and says nothing of the noise."""
    this, suspect = tank.step, tank.findings[SUSPECT]
    _innovate(tank)
    taken_back = take_back(tank, sample)
    # A small jump that stays, or goes on, is for the hypotheses to weigh.
    stays = is_small_jump(tank) and (
        not this.jumped or 0 < this.innovation / tank.filter.mean[OFFSET + SUSPECT] < 2
    )
    if stays:
        drop(tank, SUSPECT)
    if stays or taken_back:
        _innovate(tank)
    result[RESIDUAL], result[INNOVATION] = this.innovation / math.sqrt(this.variance), this.innovation
    tank.misfit += min(result[RESIDUAL] ** 2, PLAIN**2) + math.log(this.variance)
    if this.jumped and not stays:
        # A lone wild reading is no part of the noise. One after another, to and fro, they are.
        if taken_back or (abs(result[RESIDUAL]) < PLAIN and not suspect.active):
            learn_reading_noise(tank, taken_back)
        suspect_jump(tank, sample)
        return
    if not (stays or tank.suspected or settled):
        learn_reading_noise(tank, False)
    update(tank.filter, this.innovation, this.variance)
    if not (tank.movement.under_way or settled) and this.time - tank.anchor < 2 * tank.every:
        this.noise = math.sqrt(this.variance)
    # A fault that is building up must not be learned as noise.
    if weigh_hypotheses(tank, sample) < GATE - 1 and not suspect.active:
        learn_disturbances(tank)


@step
def _take(tank: Tank, rates: list[Rate], sample: Sample, result: Floats) -> None:
    """Predict, measure, judge, book."""
    this, unprobed = tank.step, unseen_warmth(tank)
    this.days, tank.books.density = (this.time - tank.anchor) / DAY, sample.density
    leaked = grow_faults(tank)
    of_leeway = settle_rates(tank, rates, sample, this.stock)
    net = find_flows(tank, rates, sample, leaked)
    follow_movement(tank, this.stock - predicted(tank.filter) - net)
    if not (tank.findings[SUSPECT].active and tank.findings[SUSPECT].jumps):
        open_onset(tank, flowing_line(tank))
    grow_hypotheses(tank)
    apply_causes(tank, sample, net)
    fade_disturbances(tank)
    doubt_movement(tank, sample)
    doubt_rates(tank, rates, of_leeway)
    doubt_temperature(tank, sample)

    if this.inferred:
        _infer(tank)
    else:
        _measure(tank, sample, result, of_leeway > 0)

    judge_suspect(tank, sample)
    follow_faults(tank)
    if not (tank.movement.under_way or tank.suspected):
        check_bounds(tank)

    tank.books.expected[BY_TEMPERATURE] += unseen_warmth(tank) - unprobed
    book(tank, net, leaked)
    seen, is_mixed = tank.instruments, this.inferred or tank.movement.under_way
    warmed = sample.temperature - (seen.temperature if is_mixed else seen.anchored)
    result[WARMED] = warmed if sample.observed > 0 else math.nan
    if not (this.inferred or tank.suspected or tank.findings[SUSPECT].active):
        tank.size = max(tank.size, min(this.stock, tank.filter.mean[STOCK]))


@step
def _open_books(tank: Tank, sample: Sample) -> int:
    if math.isnan(sample.standard + sample.gauge) or sample.critical:
        return Unjudged.NO_GAUGE.value
    tank.restarting = not (tank.sized or tank.warming_up)
    if tank.restarting or (tank.warming_up and sample.standard > 2 * tank.size):
        return Unjudged.NO_GAUGE.value
    tank.filter.mean[STOCK], expected = sample.observed, tank.books.expected[BY_TEMPERATURE]
    read_probe(tank, sample)
    gauge_is_frozen(tank, sample)
    fade_disturbances(tank)
    absorb(tank.filter, STOCK, tank.step.stock, reading_variance(tank))
    for number in (INLET, OUTLET):
        read_meter(tank.lines[number], sample.totals[number], 0.0, 0.0, 0.0, 0.0)
    # Books that are opened anew take the stock as they find it.
    found = tank.step.stock - tank.books.stock if tank.started else 0.0
    tank.books.error, tank.books.expected[BY_TEMPERATURE] = tank.books.error + found, expected + found
    tank.started = tank.step.time
    return 0


@step
def _anchor(tank: Tank, sample: Sample) -> None:
    tank.anchor, tank.books.stock, tank.step.unseen = tank.step.time, tank.step.stock, 0
    tank.instruments.anchored = tank.instruments.temperature
    for number in (INLET, OUTLET):
        tank.lines[number].opened = abs(sample.valves[number]) > 0


@step
def _why_unjudged(tank: Tank, rates: list[Rate]) -> int:
    if not tank.step.inferred:
        return 0
    number = INLET if tank.movement.inferred > 0 else OUTLET
    line = tank.lines[number]
    # A movement between two readings is no fault of a rate.
    if line.metered and (line.uncounted or not rates[number].given):
        return Unjudged.NO_METER.value
    return Unjudged.AWAITS_TICKET.value if tank.defers else Unjudged.UNDOCUMENTED_MOVEMENT.value


@step
def _read_rates(tank: Tank, rates: list[Rate], sample: Sample) -> None:
    """The probe is not screened yet, so this flow is by the last good temperature, and only for screening."""
    for number in (INLET, OUTLET):
        rate = rates[number]
        if rate.given:
            integrate(rate, tank.step.time, sample.rates[number], sample.valves[number], tank.every)
            # A gauge that still stands was stuck. One that moves now had seen the pump only just start.
            rate.leeway += rate.unused if sample.gauge == tank.instruments.gauge else 0.0
            rate.unused = 0.0
    settle_rates(tank, rates, sample, sample.observed * tank.instruments.correction)


@compiled
def follow_until_change(
    tanks: Records, rates: Any, times: Ints, samples: Records, start: int, results: Floats, ledger: Records
) -> int:
    """Follow the readings from `start` until a finding begins or ends. Returns where to go on from."""
    tank = tanks[0]
    tank.changed = False
    for row in range(start, len(times)):
        sample, result, findings = samples[row], results[row], tank.findings
        tank.step.time, tank.step.doubt = times[row], sample.doubt
        result[WARMED] = 0 if sample.observed > 0 else math.nan
        note_valves(tank, sample)
        _read_rates(tank, rates, sample)
        ledger[row].unjudged = unusable = _screen(tank, sample) if tank.anchor else _open_books(tank, sample)
        if not unusable:
            if tank.anchor:
                _take(tank, rates, sample, result)
            _anchor(tank, sample)
            anchor_rates(tank, rates)
            write_entry(tank, sample, ledger[row])
            widen_entry(tank, rates, ledger[row])
            ledger[row].unjudged = _why_unjudged(tank, rates)
        at_fault = findings[DEAD].active or findings[FROZEN].active or findings[PROBE].active
        result[TROUBLED] = at_fault or tank.changed or abs(result[RESIDUAL]) > GATE
        if tank.changed or tank.restarting:
            return row + 1
    return len(times)
