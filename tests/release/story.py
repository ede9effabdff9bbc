"""Five tanks over 26 days, with faults so plain that any sound detector must agree on them.

The tests read a pin's own copy of the readings, but these names and times hold for every pin.
"""

import math
import random
from datetime import UTC, datetime, timedelta

TANKS = LEAKING, RESET, DEAD_PROBE, SILENT, ROBBED = "T1", "T2", "T3", "T4", "T5"
LEAK_BEGINS, LEAK_M3_A_DAY, THEFT_M3 = 18, 3.0, 20.0
_AREA_M2, _EXPANSION, _TRANSFER_M3 = 100.0, 0.001, 60.0
_READINGS_A_DAY = 12


def time_of(day):
    """Days count from the first reading."""
    return f"{datetime(2025, 3, 1, tzinfo=UTC) + timedelta(hours=round(24 * day)):%Y-%m-%dT%H:%M:%SZ}"


# The release stops at noon, so that one day's report spans the upgrade.
UPGRADE, END = 23.5, 25.5
SHELVED_UNTIL = 30

CONFIG = """\
readings: {time: time, asset: tank, every: 2h}
instances:
  switches: {kind: state, fields: [inlet_open, outlet_open]}
  settings: {kind: setting, fields: [density]}
  live: {kind: measurement, fields: [level_m, temperature_c, volume_m3]}
fields:
  temperature_c: {range: [-30, 80]}
inventory:
  level: level_m
  volume: volume_m3
  temperature: temperature_c
  density: density
  expansion: 0.001
  received: received_m3
  shipped: shipped_m3
  inlet: inlet_open
  outlet: outlet_open
sources:
  - {name: plant, type: sql, url: "sqlite:///plant.db", table: readings, every: 2h}
daemon: {worker: pinned}
"""


def readings():
    rows = [row for tank in TANKS for row in _healthy_but_for_losses(tank)]
    for row in rows:
        tank, time = row["tank"], row["time"]
        if (tank == RESET and time >= time_of(21)) or (tank == ROBBED and time >= time_of(16)):
            row["density"] = 0.86
        if tank == DEAD_PROBE and time_of(22.5) <= time < time_of(24):
            row["temperature_c"] = 850
        if tank == SILENT and time == time_of(3):
            row["level_m"] = "gauge busy"
    rows.append(rows[0] | {"time": time_of(2).replace("T00", "T25")})
    heard = [row for row in rows if row["tank"] != SILENT or row["time"] < time_of(21)]
    return sorted(heard, key=lambda row: row["time"])


def _healthy_but_for_losses(tank):
    noise, stock, received, shipped = random.Random(tank), 800.0, 0.0, 0.0
    for step in range(round(END * _READINGS_A_DAY) + 1):
        days, hour = step / _READINGS_A_DAY, 2 * (step % _READINGS_A_DAY)
        inflow, outflow = (_TRANSFER_M3 * noise.uniform(0.8, 1.2) * (hour == at) for at in (8, 16))
        stock, received, shipped = stock + inflow - outflow, received + inflow, shipped + outflow
        if tank == LEAKING and days > LEAK_BEGINS:
            stock -= LEAK_M3_A_DAY / _READINGS_A_DAY
        if (tank, days) in ((DEAD_PROBE, 16), (ROBBED, 25)):
            stock -= THEFT_M3
        temperature = 15 + 1.5 * math.sin(2 * math.pi * days) + math.sin(days)
        level = round(stock * (1 + _EXPANSION * (temperature - 20)) / _AREA_M2 + noise.gauss(0, 0.001), 4)
        yield {
            "time": time_of(days),
            "tank": tank,
            "inlet_open": int(inflow > 0),
            "outlet_open": int(outflow > 0),
            "density": 0.84,
            "level_m": level,
            "temperature_c": round(temperature + noise.gauss(0, 0.02), 2),
            "volume_m3": round(level * _AREA_M2, 2),
            "received_m3": round(received, 2),
            "shipped_m3": round(shipped, 2),
        }
