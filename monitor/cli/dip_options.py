"""The options of `tankwatch gauge`, read in the site's units and checked against the tank."""

from collections.abc import Collection, Mapping

from connectors.errors import UserError
from connectors.words import printable, some_of
from monitor.config.detection import InventorySettings
from monitor.config.inventory_rules import possible_range
from monitor.config.site import Site
from monitor.config.units import read_quantity, to_metric
from monitor.ingest.cells import number_in
from monitor.inventory.stock import Gauging
from monitor.reporting.dip import Dip

_QUANTITIES = dict.fromkeys(("level", "ullage", "water"), "length") | {
    "volume": "volume",
    "density": "density",
}
_QUANTITIES |= dict.fromkeys(("temperature", "ambient", "density_temperature"), "temperature")
# Between the two, a bare density could as well be an API gravity.
_MOST_IN_TONNES, _LEAST_IN_KILOGRAMS = 2, 300


def read_dip(site: Site, asset: str | None, written: Mapping[str, str]) -> tuple[Gauging, Dip]:
    """`written` has the text of each option that was given. What is left out is the config's constant."""
    if asset is None and not site.inventory_of(None) and site.assets:
        raise UserError(f"name the tank with --asset: {printable(some_of(list(site.assets), 8))}")
    gauging = Gauging.of(site, asset)
    constants = {role: site.constant(value) for role, value in site.inventory_of(asset).items()}
    values = {role: value for role, value in constants.items() if value is not None}
    units = {
        "length": site.units.level.unit,
        "volume": site.units.volume_unit,
        "temperature": site.units.temperature_unit,
        "density": site.field(gauging.tank.density or "", asset).unit,
    }
    density_unit = "kg/m3"
    for name, text in written.items():
        try:
            values[name], unit = _read(name, text, units)
        except ValueError as error:
            raise UserError(f"--{name.replace('_', '-')} {printable(text)}: {error}") from None
        density_unit = unit if name == "density" else density_unit
    if "expansion" in written:
        values.pop("density_slope", None)
        tank = gauging.tank.changed_by(InventorySettings(expansion=written["expansion"], density_slope=None))
        gauging = Gauging(tank, gauging.table, by_gravity=gauging.by_gravity)
    _check_gauge(gauging, values, written)
    _check_corrections(gauging.tank, values, written)
    observed_at, sediment = values.pop("density_temperature", None), values.pop("sediment_and_water", 0)
    return gauging, Dip(values, density_unit, observed_at, sediment)


def _read(name: str, text: str, units: Mapping[str, str | None]) -> tuple[float, str]:
    """The value in m, °C, m³ or t/m³, and the unit in which it was written."""
    if name not in _QUANTITIES:
        low, high = possible_range(name) if name == "expansion" else (0, 100)
        number = number_in(text if name == "expansion" else text.removesuffix("%"))
        if number is None or not low <= number <= high:
            raise ValueError(f"write a number from {low} to {high}, with a point for decimals")
        return number, ""
    number, unit = read_quantity(text, _QUANTITIES[name])
    if not (unit := unit or units[_QUANTITIES[name]]):
        if _MOST_IN_TONNES < number < _LEAST_IN_KILOGRAMS:
            raise ValueError(f"add its unit, as in '{number:g} API'")
        unit = "t/m3" if number <= _MOST_IN_TONNES else "kg/m3"
    value, (low, high) = to_metric(number, unit), possible_range(name.removeprefix("density_"))
    if not low <= value <= high or (value < 0 and name in ("volume", "water")):
        raise ValueError(f"{number:g} {unit} is impossible; check the number, and write its unit")
    return value, unit


def _check_gauge(gauging: Gauging, known: Collection[str], written: Collection[str]) -> None:
    if sum(name in written for name in ("level", "ullage", "volume")) != 1:
        raise UserError("give one of --level, --ullage and --volume")
    if "ullage" in written and not gauging.tank.gauge_height:
        raise UserError("--ullage needs inventory.gauge_height in the config; add it, or give --level")
    if "volume" in written and "water" in written:
        raise UserError("--water needs --level or --ullage; --volume is that of the product alone")
    if "volume" not in written and gauging.table is None and "area" not in known:
        raise UserError(
            "the config has no table, shape or constant area for this tank; add one, or give --volume"
        )


def _check_corrections(tank: InventorySettings, known: Collection[str], written: Collection[str]) -> None:
    if "density_temperature" in written and "density" not in written:
        raise UserError("--density-temperature needs the observed --density")
    needs = {
        "temperature": ("liquid", "expansion", "density_slope", "shell"),
        "density": ("liquid", "density_slope", "roof"),
    }
    for role, keys in needs.items():
        if role not in known and (key := next((key for key in keys if key in tank.stated()), None)):
            raise UserError(f"give --{role}; the config's {key} needs it")
    for key in tank.stated() & {"expansion", "density_slope"}:
        if key not in known:
            raise UserError(f"give --expansion, per °C; the config takes {key} from the readings")
