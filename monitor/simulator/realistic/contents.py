"""What is in a simulated tank beside its stock: warmth, density, water and vapour. One value a tick."""

import numpy as np

from monitor.arrays import Floats
from monitor.simulator.climate import lagged
from monitor.simulator.flows import Flows
from monitor.simulator.realistic.chance import TICK, Chance
from monitor.simulator.realistic.design import BASE_TEMPERATURE, TankDesign
from monitor.simulator.realistic.imperfections import Imperfections
from monitor.simulator.realistic.weather import Weather
from monitor.simulator.traffic import running_total

# In °C: how far a cargo's temperature usually is from the tank's.
_CARGO_WARMTH = 4
# In days.
_SETTLING, _DRAINING = 0.7, 1 / 48
# The part of the vapour space that a fixed roof breathes out in a day.
_BREATHING = 0.03
# A floating roof leaves this part of a fixed roof's loss.
_PAST_THE_SEAL = 0.05
# The vapour pressure of petroleum doubles in about this many °C.
_DOUBLING = 20


class Contents:
    def __init__(
        self, design: TankDesign, flows: Flows, weather: Weather, chance: Chance, strengths: Imperfections
    ) -> None:
        self._design, self._flows, self._weather = design, flows, weather
        self._chance, self._strengths, self._ticks = chance, strengths, weather.ticks
        self._ends = np.array([receipt.end for receipt in flows.receipts])
        # The part of the tank's stock that each cargo makes up, once it is in.
        self._shares = flows.arrived / np.maximum(flows.stock(self._ends), flows.arrived)

    def temperatures(self) -> tuple[Floats, Floats]:
        """Of the bulk, which follows its surroundings over days, and of the layer where the probe is."""
        rng, heated_to = self._chance.of("warmth"), self._design.grade.heated_to
        cooling, mixing, missed = rng.uniform([4, 0.4, 0.2], [8, 1.2, 0.7])
        warmth = self._shares * rng.normal(0, _CARGO_WARMTH, len(self._shares))
        warming = np.diff(self._over_receipts(warmth), prepend=0) / TICK
        air = self._weather.air
        surroundings = air.copy() if heated_to is None else heated_to + 0.1 * (air - BASE_TEMPERATURE)
        surroundings[0] = surroundings[: round(1 / TICK)].mean()
        bulk = lagged(surroundings + warming * cooling, TICK, cooling)
        return bulk, bulk - self._strengths.layers * missed * lagged(warming * mixing, TICK, mixing)

    def densities(self, days: Floats) -> tuple[Floats, Floats]:
        """At `days`, in kg/m³: the blend's, and the one that was last entered."""
        grade, count = self._design.grade, len(self._shares)
        cargoes = self._chance.of("density").normal(
            grade.density, grade.spread * self._strengths.density, count
        )
        blends = [grade.density]
        for share, cargo in zip(self._shares, cargoes, strict=True):
            blends.append(blends[-1] + share * (cargo - blends[-1]))
        entered = np.maximum.accumulate(self._ends + self._chance.of("laboratory").uniform(4, 36, count) / 24)
        blend = grade.density + running_total(days, self._flows.receipts, np.diff(blends))
        return blend, np.array(blends)[np.searchsorted(entered, days)]

    def water(self, bottom: float) -> tuple[Floats, Floats]:
        """In m³: suspended, and free. Every week or so, the free water is drained down to `bottom`."""
        wetness = self._design.grade.water * self._chance.of("water").lognormal(0, 0.6, len(self._shares))
        brought = self._over_receipts(self._flows.arrived * wetness)
        settled = lagged(brought, TICK, _SETTLING)
        rounds = np.arange(0, self._ticks[-1] + 10, self._chance.of("drain").uniform(5, 10))
        edges = np.ravel([rounds, rounds + _DRAINING], order="F")
        drained = np.interp(
            self._ticks, edges[1:], np.repeat(np.interp(rounds, self._ticks, settled), 2)[:-1]
        )
        strength = self._strengths.water
        return strength * (brought - settled), strength * (bottom + settled - drained)

    def evaporated(self, capacity: float, bulk: Floats) -> Floats:
        """The running total in m³. Vapour leaves as the tank breathes, and as a receipt pushes it out."""
        breathed = _BREATHING * TICK * np.maximum(capacity - self._flows.stock(self._ticks), 0)
        expelled = np.diff(self._flows.received(self._ticks)) + breathed[1:]
        vapour = self._design.grade.vapour * 2 ** ((bulk[1:] - BASE_TEMPERATURE) / _DOUBLING)
        share = self._strengths.evaporation * (_PAST_THE_SEAL if self._design.floating_roof else 1)
        return np.asarray(np.r_[0, np.cumsum(share * vapour * expelled)])

    def _over_receipts(self, amounts: Floats) -> Floats:
        return running_total(self._ticks, self._flows.receipts, amounts)
