"""New books that open with stock that nothing accounts for. The work may explain it, so it is no loss."""

import math
from collections.abc import Iterator

import numpy as np

from monitor.alerts.incident import Incident
from monitor.alerts.rule import AlertKind
from monitor.alerts.subject import Subject
from monitor.arrays import Ints
from monitor.inventory.ledger import is_booked
from monitor.records import Records

UNACCOUNTED = AlertKind("unaccounted", "Stock not accounted for", "Product or the work", stays_on_show=True)
# In standard deviations of one reading: the balance's gate for a jump, on the difference of two.
_SIGNIFICANT = 4 * math.sqrt(2)


def unaccounted(subject: Subject, times: Ints, ledger: Records, last: list[float]) -> Iterator[Incident]:
    """`last` has the time, total and noise of the last booked entry before these, and is moved on."""
    booked = is_booked(ledger).nonzero()[0]
    if not len(booked):
        return
    totals, noises, end = ledger["out_of_service_m3"], ledger["book_noise_m3"], booked[-1]
    since, total, noise = last or (times[booked[0]], 0.0, noises[booked[0]])
    last[:] = int(times[end]), float(totals[end]), float(noises[end])
    if not np.count_nonzero(totals[booked] != total):
        return
    times, totals, noises = times[booked], totals[booked], noises[booked]
    # A return in mid-movement leaves the amount in doubt, which is no reason to keep quiet about it.
    amounts, least = np.diff(totals, prepend=total), np.minimum(noises, np.append(noise, noises[:-1]))
    for row in np.flatnonzero(abs(amounts) > _SIGNIFICANT * least):
        onset, time, amount = int(times[row - 1] if row else since), int(times[row]), float(amounts[row])
        message = (
            f"After a time out of service, the stock at {subject.when(time)} was"
            f" {subject.units.volume(abs(amount))} {'more' if amount > 0 else 'less'} than the books had."
            f" Standard error {subject.units.volume(float(noises[row]))}. No meter or ticket accounts for it."
            " Check that the work does, then acknowledge this."
        )
        yield Incident(subject.asset, UNACCOUNTED.name, "low", onset, time, message)
