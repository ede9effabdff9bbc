"""Evidence over time: a moving average of factors that rises in a few readings and falls in a few."""

from monitor.compiled import step

TYPICAL = 0.18  # the mean factor in health
SMOOTHING = 0.12
LOUDEST = 5.0  # edges: one reading counts for no more, so its echo is short
CEILING = 1.5  # edges: nor does evidence pile up beyond this, so it is gone soon after a long fault


@step
def accumulate(evidence: float, factor: float, edge: float) -> float:
    return min(evidence + SMOOTHING * (min(factor, LOUDEST * edge) - evidence), CEILING * edge)
