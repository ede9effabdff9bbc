import pytest

from monitor.config.site import Site
from tests.engine.running import IdleTank

US = {"level": "ft_in", "volume": "bbl", "temperature": "degF", "mass": "lb"}


@pytest.mark.parametrize(
    ("units", "words"),
    [
        ({}, "level reads 25.4 m, outside its range of 0 m to 20 m."),
        ({"level": "mm"}, "level reads 25400 mm, outside its range of 0 mm to 20000 mm."),
        (US, "level reads 83 ft 4 in, outside its range of 0 in to 65 ft 7 3/8 in."),
    ],
)
def test_a_message_is_in_the_sites_units_and_its_evidence_in_metres(units, words):
    tank = IdleTank(units=units)
    columns = tank.columns()
    columns["level"][300:310] = 25.4
    (fault,) = tank.run(columns)
    assert fault.message.startswith(words)
    assert fault.evidence[0].observed == 25.4


@pytest.mark.parametrize(
    ("field", "unit", "value", "words"),
    [
        ("temperature", None, 20, "68 °F"),
        ("received", "L", 0.158987294928, "1 bbl"),
        ("density", "kg/m3", 0.8, "800 kg/m³"),
        ("density", "API", 0.999016, "10 °API"),
        ("other", "degC", 100, "212 °F"),
        ("other", "mm", 0.00002, "0.02 mm"),
        ("other", None, 1, None),
        ("inlet", None, 1, None),
    ],
)
def test_a_field_has_the_unit_of_its_role_or_of_its_data(field, unit, value, words):
    config = IdleTank(units=US, assets={"B": {"fields": {field: {"unit": unit}}}}).config
    config["instances"]["live"]["fields"].append("other")
    shown = Site.model_validate(config).unit_of(field, "B")
    assert (shown and shown.in_full(value)) == words
