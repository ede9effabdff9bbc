"""From the factors of a bag's instances to one score, the outlier domain and each instance's share."""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from monitor.anomaly.bags.instance import Instance
from monitor.anomaly.stream.calibration import Edge, against, fit_edge
from monitor.anomaly.stream.evidence import SMOOTHING, SmoothedFactor, accumulate, fit_evidence
from monitor.anomaly.stream.kernel import FACTOR, LEAN
from monitor.anomaly.stream.memory import NUDGE
from monitor.arrays import Bools, Floats, Ints
from monitor.compiled import compiled, step
from monitor.records import Record, Records, new_records

SUDDEN, SUSTAINED = 0.9, 0.32  # the least edges for one reading and for the evidence
RAREST = 1.2  # one reading's edge starts no higher than this, whatever faults the warm-up held
JOINT = 0.5  # the joint view's part in the loudness of a measurement
NOISY = 0.02  # an instance that rises above its own edge at more of its readings than this loses weight
LEAST_TRUST = 0.1
QUIET = 1e-9  # the loudness of an instance at rest, so that shares exist when all are


class Part(Record):
    """One instance in the composite."""

    weight: float
    adaptive: bool
    joined: bool  # it has fields in the joint view
    excursions: float  # the decayed share of readings at which its factor rose above 1
    above: bool
    credit: float  # its part of the joint view's loudness
    loudness: float  # its part in the present reading
    recent: float  # and in the evidence


class Whole(Record):
    sudden: Edge
    evidence: SmoothedFactor
    shifted: bool  # an instance that flickers around its edge during a shift is not noisy


class Composite(NamedTuple):
    wholes: Annotated[Records, Whole]  # just one
    parts: Annotated[Records, Part]


def weigh(parts: Records, instances: Sequence[Instance], members: Ints) -> None:
    """`members` has a row of instance and column for each field of the joint view."""
    parts["weight"] = [1 / len(instances) if each.weight is None else each.weight for each in instances]
    # Stock that goes missing is the point of it all, so a residual never loses weight.
    parts["adaptive"] = [each.weight is None and each.kind != "residual" for each in instances]
    parts["joined"] = np.bincount(members[:, 0], minlength=len(instances)) > 0


def fit_composite(instances: Sequence[Instance], members: Ints, factors: Floats) -> Composite:
    """`factors` are the warm-up's: a row per instance and a last one for the joint view."""
    composite = Composite(new_records(Whole), new_records(Part, len(instances)))
    weigh(composite.parts, instances, members)
    weights = composite.parts["weight"] / max(composite.parts["weight"].sum(), QUIET)
    cubes = factors[:, (factors == factors).any(axis=0)] ** 3
    cubes[cubes != cubes] = 0
    joint = JOINT * composite.parts["joined"][:, None]
    means = np.cbrt(np.append(weights @ ((1 - joint) * cubes[:-1] + joint * cubes[-1]), 0))
    # States and settings are silent in health, and must not make the others harder to hear.
    noisy = np.cbrt(weights @ [each.kind in ("measurement", "residual") for each in instances]) or 1.0
    fit_edge(composite.wholes[0].sudden, np.minimum(means, RAREST * noisy), SUDDEN * noisy)
    fit_evidence(composite.wholes[0].evidence, means, SUSTAINED)
    return composite


def calm(composite: Composite) -> None:
    """Drop the evidence for a shift that has been accepted."""
    evidence = composite.wholes[0].evidence
    evidence.level = min(evidence.level, evidence.edge.value / 2)


@compiled
def combine(
    composite: Composite,
    members: Ints,
    hold: Bools,
    pace: Floats,
    statistics: Floats,
    blame: Floats,
    scores: Floats,
    shares: Floats,
) -> None:
    """Score each reading by the strongest of its own composite, the evidence so far and any instance's lean.

    The composite is a weighted cubic mean, in which one loud instance is not averaged away.
    """
    whole, parts = composite.wholes[0], composite.parts
    for i in range(len(scores)):
        rate = 0.0 if hold[i] else pace[i, NUDGE]
        _credit_joint_view(parts, members, statistics[-1, FACTOR, i], blame[i])
        loudness, weight, heaviest = _listen(parts, statistics, i, 0.0 if whole.shifted else rate)
        if not weight:
            continue
        mean, remembered = math.pow(loudness / weight, 1 / 3), 0.0
        sudden, sustained = against(whole.sudden, mean, rate), accumulate(whole.evidence, mean, rate)
        leaning, lean = _strongest_lean(parts, statistics, i, heaviest)
        scores[i], whole.shifted = max(sudden, sustained, lean), lean >= 1
        for k in range(len(parts)):
            parts[k].recent += SMOOTHING * (mean * parts[k].loudness / loudness - parts[k].recent)
            remembered += parts[k].recent
        for k in range(len(parts)):
            if sudden >= min(scores[i], 1.0):
                shares[i, k] = parts[k].loudness / loudness
            else:
                shares[i, k] = parts[k].recent / remembered if sustained >= min(lean, 1.0) else k == leaning
        if lean >= 1:
            statistics[leaning, FACTOR, i] = max(statistics[leaning, FACTOR, i], lean)


@step
def _weight(part: Part) -> float:
    if not part.adaptive or part.excursions <= NOISY:
        return part.weight
    return part.weight * max((NOISY / part.excursions) ** 2, LEAST_TRUST)


@step
def _listen(parts: Records, statistics: Floats, i: int, rate: float) -> tuple[float, float, float]:
    """Of the instances that have a factor: the weighted loudness, the total weight and the largest."""
    loudness = total = heaviest = 0.0
    for k in range(len(parts)):
        part, factor = parts[k], statistics[k, FACTOR, i]
        part.loudness = 0.0
        if math.isnan(factor):
            continue
        weight, cube = _weight(part), factor * factor * factor
        if not math.isnan(part.credit):
            cube += JOINT * (part.credit - cube)
        part.loudness = weight * (cube + QUIET)
        loudness, total, heaviest = loudness + part.loudness, total + weight, max(heaviest, weight)
        part.excursions += rate * ((factor > 1 and not part.above) - part.excursions)
        part.above = factor > 1
    return loudness, total, heaviest


@step
def _strongest_lean(parts: Records, statistics: Floats, i: int, heaviest: float) -> tuple[int, float]:
    """Which instance leans most for its weight, and how far. The joint view backs the one that leans most."""
    backed, most = -1, -1.0
    for k in range(len(parts)):
        if parts[k].joined and statistics[k, LEAN, i] > most:
            backed, most = k, statistics[k, LEAN, i]
    leaning, strongest = 0, 0.0
    for k in range(len(parts)):
        lean = statistics[k, LEAN, i]
        if k == backed and statistics[-1, LEAN, i] > lean:
            lean = statistics[-1, LEAN, i]
        if lean > strongest:
            lean *= math.pow(_weight(parts[k]) / heaviest, 1 / 3)
            if lean > strongest:
                leaning, strongest = k, lean
    return leaning, strongest


@step
def _credit_joint_view(parts: Records, members: Ints, factor: float, blame: Floats) -> None:
    """Share the joint view's loudness among the instances whose fields drove it. The others get NaN."""
    total, joined = QUIET, 0
    for k in range(len(parts)):
        parts[k].credit = 0.0 if parts[k].joined else math.nan
        joined += parts[k].joined
    for m in range(len(members)):
        k, column = members[m, 0], members[m, 1]
        if not math.isnan(blame[column]):
            parts[k].credit += blame[column]
    # Squared, or the mere noise of a quiet instance would earn it part of another's loud fault.
    for k in range(len(parts)):
        parts[k].credit *= parts[k].credit
        total += parts[k].credit if parts[k].joined else 0.0
    for k in range(len(parts)):
        parts[k].credit *= factor * factor * factor * joined / total
