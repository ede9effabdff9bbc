"""What each field of a reading was expected to be, and how far it is from that.

These are reconstruction-based contributions (Alcala and Qin, 2009): how much of the distance to a healthy
point would go if that one field had another value.
"""

import math

from monitor.anomaly.stream.charts import WHITE
from monitor.anomaly.stream.interface import Findings
from monitor.anomaly.stream.recent import IN_DEVIATIONS
from monitor.anomaly.stream.view import View
from monitor.anomaly.stream.whitening import dot
from monitor.arrays import Ints
from monitor.compiled import step

NOTABLE = 0.5  # limits: from here on it is worth asking whether a field disagrees with the others
PLAUSIBLE = 8.0  # times a field's residual and deviation together: the most that it can be off by
AS_LIKELY = 0.9  # a field that contributes this part of what the leading one does may as well be the cause


@step
def explain(view: View, columns: Ints, is_joint: bool, findings: Findings, i: int) -> None:
    """Of the views that hold a field, the one that finds it strangest explains it."""
    placed, chart, leader, most = view.placed, view.charts.charts[0], -1, 0.0
    is_shift = chart.shifted > chart.single
    if max(chart.single, chart.lasting, chart.shifted) > NOTABLE:
        _measure_gap(view, is_shift)
        for j in range(len(columns)):
            size = 0.0 if placed.missing[j] else _contribution(view, j, j, 0.0)
            if abs(size) > abs(most):
                leader, most = j, size
    for j in range(len(columns)):
        if placed.missing[j]:
            continue
        column, excess, deviation = columns[j], placed.residual[j], placed.whitened[j]
        if leader >= 0:
            deviation = _contribution(view, j, j, 0.0)
            if abs(deviation) < AS_LIKELY * abs(most):
                deviation = _contribution(view, j, leader, most)
            if not is_shift:
                excess = deviation / math.sqrt(dot(view.metric.whitener[j], view.metric.whitener[j]))
        if is_joint:
            findings.blame[i, column] = abs(deviation)
        if not abs(deviation) <= abs(findings.deviations[i, column]):
            findings.deviations[i, column], findings.expected[i, column] = (
                deviation,
                placed.values[j] - excess,
            )


@step
def _measure_gap(view: View, is_shift: bool) -> None:
    """From a healthy place: the mean of the mode or, where that is none, the nearest key instance."""
    placed, reference = view.placed, view.keys.reference
    nearest = reference.nearest[0]
    is_hollow = dot(placed.whitened, placed.whitened) < reference.squares[nearest]
    for k in range(len(placed.gap)):
        if is_shift:
            placed.gap[k] = view.charts.coordinates[k].mewma / math.sqrt(WHITE)
        else:
            placed.gap[k] = (
                placed.point[k] - reference.points[k, nearest] if is_hollow else placed.whitened[k]
            )


@step
def _contribution(view: View, j: int, other: int, its: float) -> float:
    """In standard deviations, once another field's contribution has been taken out of the gap."""
    own, others = view.metric.whitener[j], view.metric.whitener[other]
    taken = its * dot(own, others) / math.sqrt(dot(others, others)) if its else 0.0
    length = math.sqrt(dot(own, own))
    # A counter weighs next to nothing, so only an absurd value of it could explain anything.
    most = PLAUSIBLE * (abs(view.placed.residual[j]) + math.sqrt(view.metric.covariance[j, j])) * length
    return float(min(max((dot(own, view.placed.gap) - taken) / length, -most), most))


@step
def explain_by_the_recent_past(view: View, columns: Ints, findings: Findings, i: int) -> None:
    for j in range(len(columns)):
        if not view.placed.missing[j]:
            field = view.recent.fields[j]
            findings.expected[i, columns[j]] = field.median
            findings.deviations[i, columns[j]] = (
                IN_DEVIATIONS * (view.placed.values[j] - field.median) / field.scale
            )
