import re

import numpy as np
import pytest

from monitor.clock import HOUR, MINUTE, SECOND
from monitor.config.site import Site
from monitor.engine.fleet import Fleet
from monitor.ingest.readings import Readings
from tests.engine.running import START, IdleTank, incidents_of, kinds

RATES = pytest.mark.parametrize("every", [SECOND, MINUTE, 2 * HOUR])
INSTANCES = {
    "pump": {"kind": "measurement", "fields": ["current", "vibration"]},
    "line": {"kind": "measurement", "fields": ["flow", "pressure"]},
}


def pump(count):
    return 50 + np.random.default_rng(0).normal(size=(count, 4))


def readings(values, every=2 * HOUR):
    return Readings(START + every * np.arange(len(values)), np.full(len(values), "P1", object), values)


def fleet(**model):
    return Fleet(Site.model_validate({"instances": INSTANCES, "model": {"warmup": 360} | model}))


def alerts(values, every=2 * HOUR, **model):
    return incidents_of(fleet(**model).process(readings(values, every)))


@RATES
def test_healthy_readings_and_a_single_spike_raise_nothing(every):
    values = pump(50_000)
    values[1000, 0] += 12
    assert [alert for alert in alerts(values, every) if alert.kind == "outlier"] == []


@RATES
def test_a_lasting_shift_raises_one_alert_that_names_the_field(every):
    values = pump(2000)
    values[500:620, 2] -= 4
    (alert,) = alerts(values, every)
    (evidence,) = alert.evidence
    onset, raised, cleared = ((time - START) // every for time in (alert.onset, alert.raised, alert.cleared))
    assert (alert.kind, evidence.instance, evidence.field) == ("outlier", "line", "flow")
    assert 500 <= onset < 505 and raised < 545 and 620 < cleared < 670 + 10 * MINUTE // every
    assert evidence.observed == pytest.approx(46, abs=3) and evidence.expected == pytest.approx(50, abs=1)
    assert "Unusual readings in line" in alert.message and "flow is 4" in alert.message


def test_a_fault_that_comes_and_goes_is_one_incident():
    values = pump(2000)
    for start in range(500, 1100, 100):
        values[start : start + 80, 1] += 5
    assert len(alerts(values, MINUTE)) == 1


@RATES
@pytest.mark.parametrize(("column", "field"), [(2, "flow"), (3, "pressure"), (0, "current")])
def test_an_event_on_top_of_a_shift_gets_its_own_alert_and_the_return_none(every, column, field):
    values = pump(2400)
    start, event, end = (1500, 1600, 1660) if every > MINUTE else (1000, 1900, 2000)
    values[start:end, 2] += 20
    values[event : event + 20, column] += 15
    shift, on_top = alerts(values, every)
    assert (on_top.onset - START) // every == pytest.approx(event, abs=2)
    assert on_top.evidence[0].field == field
    assert on_top.evidence[0].expected == pytest.approx(70 if column == 2 else 50, abs=2)
    assert shift.cleared is None or shift.cleared >= START + end * every


def test_a_reason_never_expects_what_it_reads():
    values = pump(900).round()
    values[500:540:2, 1] += 12
    texts = [text for text in fleet().process(readings(values)).scores.explanations if text]
    assert texts and not [text for text in texts if re.search(r" is (\S+) \(expected \1\)", text)]


def test_a_shift_clears_when_it_is_adopted():
    values = pump(900)
    values[500:, 2] += 5
    (alert,) = alerts(values, adopt_after="5d")
    assert 560 <= (alert.cleared - START) // (2 * HOUR) < 580


def test_an_accepted_shift_clears_and_does_not_return():
    values, monitor = pump(900), fleet()
    values[500:, 2] += 5
    (alert,) = incidents_of(monitor.process(readings(values)[:540]))
    assert [change.state for change in monitor.accept("P1", alert.id)] == ["cleared"]
    assert incidents_of(monitor.process(readings(values)[540:])) == []


def test_more_sensitivity_alerts_sooner():
    values = pump(700)
    values[500:, 2] += 4
    slow, usual, quick = (alerts(values, sensitivity=each)[0].raised for each in (0.5, 1, 2))
    assert quick < usual < slow


def test_an_alert_is_the_same_across_restarts():
    values, monitor, outcomes = pump(620), fleet(), []
    values[500:560, [0, 2]] += 3
    for rows in [slice(490), *(slice(row, row + 1) for row in range(490, 620))]:
        outcomes.append(monitor.process(readings(values)[rows]))
        monitor.restore("P1", monitor.snapshot("P1"))
    assert incidents_of(*outcomes) == alerts(values) != []


@pytest.mark.parametrize(("swing", "expected"), [(0.25, []), (1.5, ["outlier"])])
def test_a_tanks_temperature_must_stray_by_an_amount_that_matters(swing, expected):
    tank = IdleTank()
    tank.temperature[300:360] += swing * np.minimum(np.arange(60) / 20, 1) * (-1) ** np.arange(60)
    assert kinds(tank.run()) == expected
    assert tank.outcome.scores.outlier[320:360].mean() > 0.5 or not expected
