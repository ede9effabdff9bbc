"""Learn how the tank really answers to temperature: the stated coefficient may be off, or absent."""

import math

from monitor.clock import DAY
from monitor.compiled import step
from monitor.inventory.noise import MEMORY, USUAL_EXPANSION
from monitor.inventory.state import Tank

# Changes over about a day are regressed, since from one reading to the next the probe's noise is as large.
WINDOW = DAY
LEAST_SWING_C = 0.3
# The probe never quite shows the mean temperature, so some doubt stays.
LASTING_DOUBT = 0.03 * USUAL_EXPANSION
LAYERING, MIXING_TIME = USUAL_EXPANSION, 2 * DAY


@step
def forget_expansion(tank: Tank) -> None:
    fit = tank.expansion
    fit.correction = fit.precision = fit.evidence = fit.recent_exposure = fit.recent_error = 0.0
    fit.doubt = fit.prior_doubt


@step
def learn_expansion(tank: Tank) -> None:
    """Bayesian regression of the recent book error on the recent change of temperature."""
    fit, this = tank.expansion, tank.step
    fresh = this.length / (WINDOW + this.length)
    fit.recent_exposure = (1 - fresh) * fit.recent_exposure + this.exposure
    fit.recent_error = (1 - fresh) * fit.recent_error + this.error + fit.correction * this.exposure
    if abs(fit.recent_exposure) > LEAST_SWING_C * abs(this.stock):
        kept, weight = MEMORY / (MEMORY + this.length), min(fresh, tank.every / WINDOW) / (2 * this.variance)
        fit.precision = kept * fit.precision + weight * fit.recent_exposure**2
        fit.evidence = kept * fit.evidence + weight * fit.recent_exposure * fit.recent_error
        precision = fit.precision + 1 / fit.prior_doubt**2
        fit.correction = fit.evidence / precision
        fit.doubt = math.sqrt(1 / precision + LASTING_DOUBT**2)


@step
def note_receipt(tank: Tank) -> None:
    fit, this = tank.expansion, tank.step
    fit.unmixed *= math.exp(-this.length / MIXING_TIME)
    if this.moving and this.change > 0 and this.stock > 0:
        fit.unmixed = min(fit.unmixed + this.change / this.stock, 1.0)


@step
def thermal_doubt(tank: Tank) -> float:
    """Per °C. A receipt lies in layers at first, and the probe shows only one of them."""
    return tank.expansion.doubt + LAYERING * tank.expansion.unmixed
