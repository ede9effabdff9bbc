"""From the factors of a bag's instances to one score, the outlier domain and each instance's share."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from monitor.compiled import compiled, step
from monitor.scoring.clock import RATE
from monitor.scoring.evidence import SMOOTHING, TYPICAL, accumulate
from monitor.scoring.interface import Flags, Floats, Instance, Integers

# The edges of the outlier domain for one reading and for the evidence. Together they let in about 1% of health.
SUDDEN, SUSTAINED = 1.2, 0.37
NOISY = 0.03  # an instance that crosses its own edge at more of its readings than this loses weight
LEAST_TRUST = 0.1
QUIET = 1e-9  # the loudness of an instance at rest, so that shares exist when all are


class Weighing(NamedTuple):
    """What follows from the configuration."""

    weights: Floats
    adaptive: Flags
    members: Integers  # rows of instance and column: the fields of the joint view
    joined: Flags  # the instances that have such fields
    edges: Floats  # sudden, sustained


class Composite(NamedTuple):
    evidence: Floats
    excursions: Floats  # by instance, the decayed share of readings at which its factor rose above 1
    above: Flags
    recent: Floats  # each instance's part in the evidence
    parts: Floats  # and in the present reading


def weigh(instances: Sequence[Instance], members: Integers, sensitivity: float) -> Weighing:
    weights = [1 / len(instances) if each.weight is None else each.weight for each in instances]
    # Stock that goes missing is the point of it all, so a residual never loses weight.
    adaptive = [each.weight is None and each.kind != "residual" for each in instances]
    joined = np.bincount(members[:, 0], minlength=len(instances)) > 0
    # Evidence, as a log-likelihood, grows with the square of a deviation.
    edges = TYPICAL + (np.array([SUDDEN, SUSTAINED]) - TYPICAL) / math.sqrt(sensitivity)
    return Weighing(np.array(weights, np.float64), np.array(adaptive), members, joined, edges)


def new_composite(count: int) -> Composite:
    return Composite(
        np.array([TYPICAL]), np.zeros(count), np.zeros(count, bool), np.zeros(count), np.zeros(count)
    )


@compiled
def combine(
    composite: Composite,
    weighing: Weighing,
    hold: Flags,
    pace: Floats,
    factors: Floats,
    blame: Floats,
    scores: Floats,
    shares: Floats,
) -> None:
    """Score each reading by the stronger of its own composite and the evidence so far.

    `factors` has a row per instance and a last one for the joint view. The composite is a weighted
    cubic mean, in which one loud instance is not averaged away.
    """
    parts, recent = composite.parts, composite.recent
    sudden_edge, sustained_edge = weighing.edges
    for i in range(len(scores)):
        _credit_joint_view(weighing, factors[-1, i], blame[i], parts)
        total = weights = 0.0
        for k in range(len(parts)):
            factor = factors[k, i]
            weight = 0.0 if math.isnan(factor) else weighing.weights[k] * _trust(composite, weighing, k)
            loudness = factor**3 if math.isnan(parts[k]) else (factor**3 + parts[k]) / 2
            parts[k] = weight * (loudness + QUIET) if weight else 0.0
            total += parts[k]
            weights += weight
            if not (hold[i] or math.isnan(factor)):
                rose = factor > 1 and not composite.above[k]
                composite.excursions[k] += pace[i, RATE] * (rose - composite.excursions[k])
                composite.above[k] = factor > 1
        if not weights:
            continue
        mean = math.pow(total / weights, 1 / 3)
        composite.evidence[0] = accumulate(composite.evidence[0], mean, sustained_edge)
        sudden, sustained = mean / sudden_edge, composite.evidence[0] / sustained_edge
        scores[i] = max(sudden, sustained)
        remembered = 0.0
        for k in range(len(parts)):
            recent[k] += SMOOTHING * (mean * parts[k] / total - recent[k])
            remembered += recent[k]
        for k in range(len(parts)):
            shares[i, k] = parts[k] / total if sudden >= min(sustained, 1.0) else recent[k] / remembered


@step
def _trust(composite: Composite, weighing: Weighing, k: int) -> float:
    if not weighing.adaptive[k] or composite.excursions[k] <= NOISY:
        return 1.0
    return float(max((NOISY / composite.excursions[k]) ** 2, LEAST_TRUST))


@step
def _credit_joint_view(weighing: Weighing, factor: float, blame: Floats, parts: Floats) -> None:
    """Deal out the joint view's loudness to the instances whose fields drove it. The others get NaN."""
    total, joined = QUIET, 0
    for k in range(len(parts)):
        parts[k] = 0 if weighing.joined[k] else math.nan
        joined += weighing.joined[k]
    for m in range(len(weighing.members)):
        k, column = weighing.members[m, 0], weighing.members[m, 1]
        if not math.isnan(blame[column]):
            parts[k] += blame[column]
            total += blame[column]
    for k in range(len(parts)):
        parts[k] *= factor**3 * joined / total
