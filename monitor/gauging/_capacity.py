"""What a tank holds at each level."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from monitor.arrays import Floats
from monitor.gauging._arguments import Numbers, floats, plain

# Charts that leave out the zero row start up to 16 cm up a 2 m tank. One that starts higher than this
# part of its top is an excerpt, and says nothing of the levels below.
_NEAR_THE_BOTTOM = 0.1


class CapacityTable:
    """Volumes by innage, interpolated between rows. Beyond the table the result is NaN.

    The rows may run from the top down. A missing zero row is added. `rows` names the rows in errors.
    """

    def __init__(self, levels: ArrayLike, volumes: ArrayLike, rows: Sequence[str] | None = None) -> None:
        heights, held = floats(levels), floats(volumes)
        if heights.ndim != 1 or heights.shape != held.shape or len(heights) < 2:
            raise ValueError("a capacity table needs at least two rows, each with a level and a volume")
        names = list(rows or (f"row {number + 1}" for number in range(len(heights))))
        if np.sign(np.diff(heights)).sum() < 0:
            heights, held, names = heights[::-1], held[::-1], names[::-1]
        _check_rows(heights, held, names)
        if 0 < heights[0] <= _NEAR_THE_BOTTOM * heights[-1]:
            heights, held = np.r_[0.0, heights], np.r_[0.0, held]
        heights, first = np.unique(heights, return_index=True)
        self.levels: Floats = heights
        self.volumes: Floats = held[first]

    @property
    def capacity(self) -> float:
        return float(self.volumes[-1])

    def volume(self, level: ArrayLike) -> Numbers:
        """The total observed volume at a level, or the free water at the water's level."""
        return plain(np.interp(floats(level), self.levels, self.volumes, np.nan, np.nan))

    def level(self, volume: ArrayLike) -> Numbers:
        """The level at which the tank holds this volume; the highest, where rows repeat it."""
        return plain(np.interp(floats(volume), self.volumes, self.levels, np.nan, np.nan))


def _check_rows(levels: Floats, volumes: Floats, names: Sequence[str]) -> None:
    if (bad := ~np.isfinite(levels + volumes) | (volumes < 0)).any():
        raise ValueError(f"{names[int(bad.argmax())]} needs a level, and a volume of 0 or more; correct it")
    rise, gain = np.diff(levels), np.diff(volumes)
    if (gain < 0).sum() > (gain > 0).sum():
        raise ValueError(
            "the volume falls as the level rises throughout; check whether the table is indexed by ullage"
            " or by innage"
        )
    for wrong, fault in (
        (rise < 0, "the level is out of order"),
        ((rise == 0) & (gain != 0), "one level has two volumes"),
        (gain < 0, "the volume falls as the level rises"),
    ):
        if wrong.any():
            at, others = int(wrong.argmax()), wrong.sum() - 1
            raise ValueError(
                f"{fault}, from {names[at]} to {names[at + 1]}; correct whichever is wrong"
                + (f", and {others} more like it" if others else "")
            )
    if not gain.any():
        raise ValueError("every row has the same volume; check which column holds the volumes")
