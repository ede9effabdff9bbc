"""Enter a believed reading in the tank's books."""

import math

from monitor.clock import DAY, HOUR
from monitor.compiled import step
from monitor.inventory.causes import usual_draw
from monitor.inventory.hypotheses import WEEK, detectable_rate
from monitor.inventory.ledger import Entry
from monitor.inventory.noise import disturbance_variance, reading_variance
from monitor.inventory.state import BY_EVAPORATION, BY_METERS, BY_TABLE, INLET, OUTLET, Sample, Tank


@step
def book_undocumented(tank: Tank, amount: float, unconfirmed: bool) -> None:
    """A change of stock that only the gauge knows of is taken out of the book error, and shown as that."""
    books, number = tank.books, INLET if amount > 0 else OUTLET
    books.flows[number] += abs(amount)
    books.error -= amount
    tank.lines[number].booked_since += abs(amount)
    if unconfirmed and amount < 0 and not tank.defers:
        books.unconfirmed -= amount
    else:
        books.inferred += abs(amount)


@step
def book(tank: Tank, net: float, leaked: float) -> None:
    this, books = tank.step, tank.books
    rest = this.stock - books.stock - net
    books.error += rest
    for number in (INLET, OUTLET):
        books.flows[number] += tank.lines[number].flow
        tank.lines[number].booked_since += tank.lines[number].flow
    if this.inferred:
        book_undocumented(tank, rest - leaked, this.unconfirmed)
    else:
        book_undocumented(tank, usual_draw(tank) * this.days, True)
        for cause in range(len(books.expected)):
            books.expected[cause] += this.expected[cause]
        books.judged_days += 0.0 if this.unprobed and tank.has_probe else this.days
    # Which ramps are a week old depends on the count of readings, so smooth over that.
    rate = detectable_rate(tank)
    if math.isfinite(rate):
        weight = min(2 * this.days * DAY / min(WEEK, this.time - tank.started), 1.0)
        books.detectable += (rate - books.detectable) * (weight if books.detectable else 1.0)


@step
def write_entry(tank: Tank, sample: Sample, entry: Entry) -> None:
    books = tank.books
    entry.stock_m3, entry.density, entry.book_error_m3 = books.stock, sample.density, books.error
    entry.received_m3, entry.shipped_m3 = books.flows[INLET], books.flows[OUTLET]
    entry.inferred_m3, entry.unconfirmed_m3 = books.inferred, books.unconfirmed
    entry.expected_error_m3 = 0.0
    for cause in range(len(books.expected)):
        entry.expected_error_m3 += books.expected[cause]
    entry.judged_hours = books.judged_days * DAY / HOUR
    entry.evaporation_m3, entry.meter_bias_m3 = books.expected[BY_EVAPORATION], books.expected[BY_METERS]
    entry.table_error_m3 = books.expected[BY_TABLE]
    entry.book_noise_m3 = math.sqrt(reading_variance(tank) + disturbance_variance(tank))
    entry.detectable_m3_per_day = (
        books.detectable if books.detectable and not tank.step.inferred else math.nan
    )
