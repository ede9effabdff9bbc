"""The level that each field is measured from.

A steady field has a slow baseline that stands still on refused readings, so a shift keeps standing out.
A roaming field, such as a temperature that never came back to where it began, has a quick one. That
follows every ordinary step, refused or not, and is left behind only by a jump.
"""

import math

import numpy as np

from monitor.anomaly.stream.cleaning import column_means
from monitor.anomaly.stream.evidence import smoothed
from monitor.arrays import Floats
from monitor.clock import DAY, HOUR, MINUTE
from monitor.compiled import step
from monitor.records import Record, Records, new_records

BLOCKS = 6
ROAMING = 0.35  # a field roams when the means of the warm-up's blocks hold this share of its variance
QUICK_GAINS = (1.0, 0.5, 0.25, 0.125)
LEAST_LAG = 10 * MINUTE
JUMP = 5.0  # standard deviations of a field's departures
PLAUSIBLE = 3.0  # standard deviations of the doubt about its level
WANDER = 3.0  # a random walk shows about a third of its drift as variance between blocks
STRIDE = 1.25  # times the longest departure of the warm-up
HOME_GAIN, SHIFT_GAIN = 0.02, 0.1
CERTAIN = 0.02  # of a field's variance: less doubt than this is none
REPAIR = 0.05  # of a great upset: how far from the old level a repair may land


class Track(Record):
    """One field."""

    known: bool  # false until it has shown enough values
    roams: bool
    level: float
    gain: float  # the share of a departure that the level takes up in one spacing
    doubt: float  # the variance of the level, while it is being found again
    wander: float  # what each spacing out of reach adds to the doubt
    stride: float  # a departure such as the warm-up showed is no jump, however rare
    home: float  # where the level has lately been in health
    former: float  # the level before a shift was adopted
    shift: float  # the moving average of its departures
    onset: float  # and that average early in the present shift
    waited: float  # spacings since its last value
    departure: float  # of the present reading; NaN when missing


def slow_gain(span: int, every: int) -> float:
    """The gain of a field that held steady for `span`.

    A few hours can hide a daily cycle, and the swing they can hide falls with the square of their number.
    """
    lag = max(12 * HOUR * (span / DAY) ** 2, min(LEAST_LAG, 1.5 * span))
    return min(every / min(lag, max(3 * DAY, span / 10)), QUICK_GAINS[-1])


def fit_tracks(values: Floats, span: int, every: int) -> tuple[Records, Floats]:
    """The tracks after these readings, and each reading's departure from them."""
    (n, d), mean = values.shape, column_means(values)
    centred = values - mean
    blocks = centred[: n // BLOCKS * BLOCKS].reshape(BLOCKS, -1, d)
    between, total = (column_means(blocks.swapaxes(0, 1)) ** 2).mean(axis=0), column_means(centred**2)
    roams = between > ROAMING * total

    start = np.where(roams, values[np.isnan(values).argmin(axis=0), np.arange(d)], mean)
    gains = np.full(d, slow_gain(span, every))
    if roams.any():
        errors = [column_means((values - smoothed(values, gain, start)[:-1]) ** 2) for gain in QUICK_GAINS]
        gains[roams] = np.take(QUICK_GAINS, np.argmin(errors, axis=0))[roams]
    levels = smoothed(values, gains, start)
    departures = values - levels[:-1]

    tracks = new_records(Track, d)
    tracks["level"] = tracks["home"] = tracks["former"] = levels[-1]
    tracks["roams"], tracks["gain"], tracks["wander"] = roams, gains, WANDER * roams * between / n
    tracks["stride"] = STRIDE * np.fmax.reduce(np.abs(departures), axis=0, initial=0)
    tracks["waited"] = np.isnan(values)[::-1].argmin(axis=0)
    return tracks, departures


@step
def reach(track: Track, variance: float) -> float:
    """How far a field may depart without having jumped."""
    return max(math.sqrt(JUMP * JUMP * variance + PLAUSIBLE * PLAUSIBLE * track.doubt), track.stride)


@step
def follow(track: Track, variance: float, healthy: bool) -> float:
    """Move the level as a Kalman filter would, or let the doubt about it grow. Return the gain used."""
    departure, steps = track.departure, max(track.waited, 1.0)
    within = abs(departure) <= reach(track, variance)
    track.shift += SHIFT_GAIN * (departure - track.shift)
    if not (healthy or (track.roams and (within or _is_back_home(track, variance)))):
        track.doubt += track.wander * steps
        if not within and (REPAIR * track.shift) ** 2 > max(variance, track.doubt):
            track.doubt = (REPAIR * track.shift) ** 2
        return 0.0
    if track.roams and departure * departure > JUMP * JUMP * variance:
        track.doubt = max(track.doubt, departure * departure)
    gain = max(min(track.gain * steps, 1.0), track.doubt / (track.doubt + variance))
    track.level += gain * departure
    track.doubt *= 1 - gain
    if track.doubt < CERTAIN * variance:
        track.doubt = 0.0
    if healthy:
        track.home += HOME_GAIN * (track.level - track.home)
    return gain


@step
def _is_back_home(track: Track, variance: float) -> bool:
    """A fault that grew slowly has led the level astray. Its sudden end is no new fault."""
    astray = track.level - track.home
    return abs(track.departure + astray) <= JUMP * math.sqrt(variance) + abs(astray) / 2


@step
def has_crept(track: Track, variance: float) -> bool:
    """A field that was taken for steady has come further since its shift began than it did at the onset."""
    crept = abs(track.shift - track.onset)
    return not track.roams and crept > abs(track.onset) and crept * crept > 4 * variance
