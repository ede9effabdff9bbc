"""A tank's running accounts: an entry for each reading, from which reports reconcile any period."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Self, get_type_hints

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.records import Record, Records, new_records


class Entry(Record):
    """Between two booked entries: change of stock = received - shipped + book error + out of service.

    Volumes are at the tank's reference temperature, and totals run from its first reading. NaN is unknown.
    Settled entries are stored by position, so a new field goes last.
    """

    stock_m3: float
    received_m3: float  # without a meter, what the gauge showed during transfers
    shipped_m3: float
    book_error_m3: float  # falls when product goes missing
    book_noise_m3: float  # standard deviation of a healthy book error about its trend, at one reading
    detectable_m3_per_day: float  # smallest steady leak that would be found within a week
    judged_hours: float  # total time during which the balance could be judged
    density: float  # t/m³
    expected_error_m3: float  # the part of the book error put down to evaporation, meter bias and expansion
    inferred_m3: float  # of received and shipped: known from the gauge, on evidence such as an open valve
    unconfirmed_m3: float  # of shipped: falls without such evidence, for someone to confirm
    # 0, or an `Unjudged`. It is all that an entry holds when the reading was not booked.
    unjudged: float
    # Of the expected error, by cause. The rest is temperature, and settings that revalued the stock.
    evaporation_m3: float
    meter_bias_m3: float
    table_error_m3: float
    # Not accounted for while out of service: what new books found, less what the old ones and the flows left.
    out_of_service_m3: float


ENTRY_FIELDS = tuple(get_type_hints(Entry))
TOTALS = (
    "received_m3",
    "shipped_m3",
    "book_error_m3",
    "judged_hours",
    "expected_error_m3",
    "inferred_m3",
    "unconfirmed_m3",
    "evaporation_m3",
    "meter_bias_m3",
    "table_error_m3",
    "out_of_service_m3",
)


class Unjudged(IntEnum):
    """Why a reading says nothing about a loss. The numbers are stored, so each keeps its meaning."""

    reason: str
    remedy: str

    def __new__(cls, number: int, reason: str = "", remedy: str = "") -> Self:
        member = int.__new__(cls, number)
        member._value_, member.reason, member.remedy = number, reason, remedy
        return member

    # Those below zero are told from outside the balance. Of those, an entry can hold only the first.
    OUT_OF_SERVICE = -4, "it is out of service", "Judging resumes with its first reading back in service."
    NO_READINGS = -3, "no readings are coming in", "Check its source and the gauging system."
    NO_INVENTORY = -2, "its inventory in the config is incomplete", "Complete it under assets."
    NO_BALANCE = (
        -1,
        "its balance gives no figures",
        "Check the gauge and the probe, and look for errors in the log.",
    )
    WARMUP = 1, "it is still in its warm-up", "Wait for more readings, or lower model.warmup."
    NO_GAUGE = (
        2,
        "its gauge's value is missing, out of range or beyond the capacity table",
        "Check the gauge, and the field's unit and range in the config.",
    )
    GAUGE_FAULT = 3, "its gauge is stuck or implausible", "Check the gauge against a hand dip."
    NO_METER = 4, "a meter's total or rate is missing or not believed", "Check the meter and its signal."
    UNDOCUMENTED_MOVEMENT = (
        5,
        "product is moving, or free to move, with no meter",
        "Give inventory the meters, or drop a valve that is left open.",
    )
    ROOF_CRITICAL = (
        6,
        "its floating roof is in the critical zone",
        "Judging resumes once the roof floats, or rests on its legs.",
    )
    NO_TABLE = 7, "its capacity table cannot be read", "Its open sensor fault says why."
    AWAITS_TICKET = 8, "product is moving, or free to move", "It is judged when its tickets are due."


def blank_ledger(readings: int) -> Records:
    ledger = new_records(Entry, readings)
    as_matrix(ledger).fill(np.nan)
    return ledger


def as_matrix(ledger: Records) -> Floats:
    """The same memory, with a column for each of `ENTRY_FIELDS`."""
    return ledger[:, np.newaxis].view(np.float64)


def only_fields(ledger: Records, names: Sequence[str]) -> Records:
    """Without the memory of the others."""
    if tuple(names) == ENTRY_FIELDS:
        return ledger
    columns = as_matrix(ledger).take([ENTRY_FIELDS.index(name) for name in names], axis=1)
    return columns.view([(name, float) for name in names])[:, 0]


def is_booked(ledger: Records) -> Bools:
    return np.asarray(np.isfinite(ledger["stock_m3"]))
