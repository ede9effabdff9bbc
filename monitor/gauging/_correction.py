"""The correction for the temperature of the liquid, CTL: API MPMS 11.1 (2004).

The standard works in °F from the density at 60 °F, and so does this module inside. Symbols are its own.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from monitor.arrays import Floats
from monitor.gauging._arguments import Numbers, floats, one_of, plain

# The base temperatures in °C.
_REFERENCES = {"15 degC": 15.0, "20 degC": 20.0, "60 degF": 28 / 1.8}
# Each row: the lowest density at 60 °F that it serves, K0, K1, K2 and Da.
_LIQUIDS = {
    "crude": np.array([[610.6, 341.0957, 0, 0, 2.0]]),
    "refined": np.array(
        [
            [610.6, 192.4571, 0.2438, 0, 1.5],  # gasolines
            [770.3520, 1489.0670, 0, -0.00186840, 8.5],  # transition zone
            [787.5195, 330.3010, 0, 0, 2.0],  # jet fuels
            [838.3127, 103.8720, 0.2701, 0, 1.3],  # fuel oils
        ]
    ),
    "lubricating": np.array([[800.9, 0, 0.34878, 0, 1.0]]),
}
_DENSEST = 1163.5
_COLDEST, _HOTTEST = -50.0, 150.0
_LEAST_ALPHA, _GREATEST_ALPHA = 414e-6, 1674e-6  # per °C
_KPA_PER_PSI, _HIGHEST_PSI = 6.894757, 1500
_DELTA_60 = 0.01374979547
_SIXTY_IPTS68 = 60.0068749
# a8 down to a1.
_ITS90_TO_IPTS68 = (-3.536296, 7.438081, -1.871251, -4.089591, 1.269056, 1.080760, -0.267408, -0.148759)
# Up to so many, it is cheaper to look each up than to solve them together.
_FEW_DENSITIES = 16
_ITERATIONS, _CONVERGED = 15, 1e-6
# The refined rows meet with gaps of under 1e-4 kg/m³, in which the iteration swings from side to side.
# Either side is right to far more digits than a result is rounded to.
_ACROSS_A_GAP = 1e-3


def _ipts68(celsius: Floats) -> Floats:
    """In °F, on the scale on which the standard's data were measured."""
    tau = celsius / 630
    shift = _ITS90_TO_IPTS68[0] * tau
    for a in _ITS90_TO_IPTS68[1:]:
        shift = (shift + a) * tau
    return 1.8 * (celsius - shift) + 32


def _ctl_from_60(alpha: Floats, t68: Floats) -> Floats:
    rise = t68 - _SIXTY_IPTS68
    return np.exp(-alpha * rise * (1 + 0.8 * alpha * (rise + _DELTA_60)))


@dataclass(frozen=True)
class VolumeCorrection:
    """API MPMS 11.1 for one kind of liquid and one base temperature.

    `liquid` is crude, refined or lubricating, or else the expansion per °C at 60 °F of a special liquid.
    `reference` is 15 degC, 20 degC or 60 degF. A value outside the standard's range is a ValueError, or
    with `strict=False` gives NaN.
    """

    liquid: str | float
    reference: str
    strict: bool = True

    def __post_init__(self) -> None:
        one_of(_REFERENCES, self.reference, "reference")
        if isinstance(self.liquid, str):
            one_of(_LIQUIDS, self.liquid, "liquid")
        elif not _LEAST_ALPHA <= self.liquid <= _GREATEST_ALPHA:
            raise ValueError(
                f"an expansion of {self.liquid:g} is outside API MPMS 11.1; give it per °C, from"
                f" {_LEAST_ALPHA:g} to {_GREATEST_ALPHA:g}"
            )

    def ctl(self, density: ArrayLike, temperature: ArrayLike) -> Numbers:
        """Standard volume over observed volume, unrounded, from the base density in kg/m³ and °C."""
        return self.ctl_and_expansion(density, temperature)[0]

    def ctl_and_expansion(self, density: ArrayLike, temperature: ArrayLike) -> tuple[Numbers, Numbers]:
        """The CTL, and the volume's growth at that temperature as a fraction per °C."""
        alpha, at_base = self._terms(floats(density))
        t68 = _ipts68(self._within_range(temperature))
        expansion = 1.8 * alpha * (1 + 1.6 * alpha * (t68 - _SIXTY_IPTS68))
        return plain(_ctl_from_60(alpha, t68) / at_base), plain(expansion)

    def base_density(self, density: ArrayLike, temperature: ArrayLike, pressure: ArrayLike = 0) -> Numbers:
        """The density at the reference, from one observed at that temperature and gauge pressure in kPa."""
        psi = np.maximum(floats(pressure), 0) / _KPA_PER_PSI
        if self.strict and (psi > _HIGHEST_PSI).any():
            raise ValueError(
                f"API MPMS 11.1 ends at a pressure of {_HIGHEST_PSI * _KPA_PER_PSI:.0f} kPa; give it in kPa"
            )
        psi = np.where(psi > _HIGHEST_PSI, np.nan, psi)
        rho60 = self._density_at_60(floats(density), self._within_range(temperature), psi)
        return plain(rho60 * self._ctl_at_base(self._alpha(rho60)[0]))

    @property
    def _base(self) -> Floats:
        return floats(_REFERENCES[self.reference])

    def _ctl_at_base(self, alpha: Floats) -> Floats:
        if self.reference == "60 degF":
            return np.ones_like(alpha)
        return _ctl_from_60(alpha, _ipts68(self._base))

    def _within_range(self, temperature: ArrayLike) -> Floats:
        celsius = floats(temperature)
        outside = (celsius < _COLDEST) | (celsius > _HOTTEST)
        if self.strict and outside.any():
            raise ValueError(
                f"a temperature of {celsius[outside][0]:g} °C is outside API MPMS 11.1, which covers"
                f" {_COLDEST:g} to {_HOTTEST:g} °C; check its unit"
            )
        return np.where(outside, np.nan, celsius)

    def _terms(self, density: Floats) -> tuple[Floats, Floats]:
        """Alpha, and the CTL from 60 °F to the base. A tank's density seldom changes: solve each once."""
        if density.size == 1:
            terms = _remembered_terms(self, density.tobytes()).reshape(2, *density.shape)
            return terms[0], terms[1]
        distinct, places = np.unique(density, return_inverse=True)
        if 0 < len(distinct) <= _FEW_DENSITIES:
            solved = np.hstack([_remembered_terms(self, one.tobytes()) for one in distinct])
        else:
            solved = self._solve_terms(distinct)
        terms = solved[:, places.reshape(density.shape)]
        return terms[0], terms[1]

    def _solve_terms(self, density: Floats) -> Floats:
        alpha = self._alpha(self._density_at_60(density, self._base, floats(0)))[0]
        return np.array([alpha, self._ctl_at_base(alpha)])

    def _alpha(self, rho60: Floats) -> tuple[Floats, Floats, Floats]:
        """The expansion per °F at 60 °F, the density shifted to IPTS-68, and Da."""
        if not isinstance(self.liquid, str):
            alpha = np.where(np.isnan(rho60), np.nan, self.liquid / 1.8)
            growth = 0.5 * alpha * _DELTA_60 * (1 + 0.4 * alpha * _DELTA_60)
            return alpha, rho60 * np.exp(growth), floats(0)
        rows = _LIQUIDS[self.liquid]
        _, k0, k1, k2, da = rows.T[:, np.searchsorted(rows[:, 0], rho60, "right") - 1]
        square = rho60 * rho60
        a = _DELTA_60 / 2 * (k0 / square + k1 / rho60 + k2)
        b = (2 * k0 + k1 * rho60) / (k0 + k1 * rho60 + k2 * square)
        shifted = rho60 * (1 + (np.exp(a * (1 + 0.8 * a)) - 1) / (1 + a * (1 + 1.6 * a) * b))
        return (k0 / shifted + k1) / shifted + k2, shifted, da

    def _density_at_60(self, observed: Floats, celsius: Floats, psi: Floats) -> Floats:
        """Newton's method. A value stands still once it has converged, whatever the others still need."""
        named = isinstance(self.liquid, str)
        # The standard sets no range for a special liquid; this one only keeps the arithmetic finite.
        low, high = (_LIQUIDS[str(self.liquid)][0, 0], _DENSEST) if named else (100, 25_000)
        t, t68 = 1.8 * celsius + 32, _ipts68(celsius)
        rho60 = np.clip(observed, low, high)
        for _ in range(_ITERATIONS):
            alpha, shifted, da = self._alpha(rho60)
            fp = np.exp(-1.9947 + 0.00013427 * t68 + (793920 + 2326 * t68) / (shifted * shifted))
            cpl = 1 / (1 - 1e-5 * fp * psi)
            factor = _ctl_from_60(alpha, t68) * cpl
            miss = abs(observed - rho60 * factor)
            if not (miss >= _CONVERGED).any():
                break
            dt = da * alpha * (t - 60) * (1 + 1.6 * alpha * (t - 60))
            dp = -2 * cpl * psi * fp * (7.93920 + 0.02326 * t) / (rho60 * rho60)
            better = np.clip(rho60 + (observed / factor - rho60) / (1 + dt + dp), low, high)
            rho60 = np.where(miss >= _CONVERGED, better, rho60)
        if self.strict and (failed := miss >= _ACROSS_A_GAP).any():
            raise ValueError(
                f"a density of {np.broadcast_to(observed, miss.shape)[failed][0]:g} kg/m³ is outside API"
                f" MPMS 11.1, which covers {low:g} to {high:g} kg/m³ at 60 °F for"
                f" {self.liquid if named else 'special'} liquids; check its unit and the kind of liquid"
            )
        return np.where(miss < _ACROSS_A_GAP, rho60, np.nan)


@lru_cache(maxsize=4096)
def _remembered_terms(correction: VolumeCorrection, density: bytes) -> Floats:
    """By the density's bytes, because NaN is not equal to itself."""
    return correction._solve_terms(np.frombuffer(density))


def ctl(density: ArrayLike, temperature: ArrayLike, liquid: str | float, reference: str) -> Numbers:
    """The unrounded factor from observed to standard volume, from kg/m³ at `reference` and °C.

    `liquid` and `reference` are as for `VolumeCorrection`.
    """
    return VolumeCorrection(liquid, reference).ctl(density, temperature)


def base_density(
    density: ArrayLike, temperature: ArrayLike, liquid: str | float, reference: str, pressure: ArrayLike = 0
) -> Numbers:
    """The density at `reference`, from kg/m³ observed at that temperature in °C and gauge pressure in kPa."""
    return VolumeCorrection(liquid, reference).base_density(density, temperature, pressure)
