"""Begin and end a finding."""

from monitor.compiled import step
from monitor.inventory.state import Finding, Tank


@step
def begin(tank: Tank, finding: Finding, onset: int, observed: float, expected: float) -> None:
    """Begin the finding, or keep it going."""
    finding.latest = tank.step.time
    if not finding.active:
        finding.active = tank.changed = True
        finding.count += 1
        finding.onset, finding.found = onset, tank.step.time
        finding.observed, finding.expected = observed, expected
        finding.lost = finding.error = finding.rate = 0.0
        finding.withdrawn = False


@step
def end(tank: Tank, finding: Finding) -> None:
    if finding.active:
        finding.active = False
        tank.changed = True
