"""What each field of a reading was expected to be, and how far it is from that."""

import math

from monitor.anomaly.stream.view import NumericView
from monitor.arrays import Floats, Ints
from monitor.compiled import step

EXPECTED, DEVIATION, BLAME = range(3)  # the layers of an explanation
NOTABLE = 0.5  # the factor from which it is worth asking whether a field disagrees with the others


@step
def explain(
    view: NumericView, columns: Ints, factor: float, leaning: bool, explanation: Floats, i: int
) -> None:
    """Tell the worst of three: a field is far from its prediction, at odds with the others, or leaning.

    Of the views that hold a field, the one that finds it strangest explains it. The last one blames.
    """
    placed, reference = view.placed, view.keys.reference
    for j in range(len(columns)):
        track, lean, column = view.tracks[j], view.leans[j], columns[j]
        if math.isnan(track.departure):
            continue
        excess = placed.residual[j] - placed.excused[j]
        deviation = excess / view.predictor.spread[j]
        if factor > NOTABLE and not placed.slack[j]:
            slope = curvature = 0.0
            for k in range(len(columns)):
                slope += view.predictor.whitener[j, k] * placed.point[k]
                curvature += view.predictor.whitener[j, k] * view.predictor.whitener[j, k]
            if slope * slope > deviation * deviation * curvature:
                excess, deviation = slope / curvature, slope / math.sqrt(curvature)
        if leaning and factor < 1 and lean.mean * lean.mean > deviation * deviation * lean.variance:
            excess, deviation = track.departure, lean.mean / math.sqrt(lean.variance)
        if not abs(deviation) <= abs(explanation[DEVIATION, i, column]):
            explanation[DEVIATION, i, column] = deviation
            explanation[EXPECTED, i, column] = track.level + track.departure - excess
        gap = placed.point[j] - reference.points[j, reference.nearest[0]]
        explanation[BLAME, i, column] = gap * gap
