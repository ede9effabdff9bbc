# yaml-language-server: $schema=schema.json
# A tank terminal whose collector writes a row for each tank to a database every two hours.

readings:
  time: time
  asset: tank
  every: 2h
  timezone: UTC               # of times that carry none, and of those that people are shown

instances:                    # the bag: one instance for each meaning
  switches: {kind: state, fields: [inlet_open, outlet_open, heater_on]}
  settings: {kind: setting, fields: [density, expansion]}
  live: {kind: measurement, fields: [level_m, temperature_c, volume_m3]}

fields:
  level_m: {range: [0, 25]}   # outside it, the gauge is at fault

inventory:                    # only the volume is needed; each further role finds more
  level: level_m
  volume: volume_m3
  temperature: temperature_c
  density: density            # t/m³ at 20 °C
  expansion: expansion        # per °C
  received: received_m3       # meter totals at 20 °C
  shipped: shipped_m3
  inlet: inlet_open
  outlet: outlet_open

assets:
  T101:
    inventory: {density: 0.7918}    # a number stands for a constant
    model: {sensitivity: 1.5}

sources:
  - {name: plant, type: sql, url: "sqlite:///plant.db", table: readings, every: 2h}

outputs:
  influxdb: {url: "http://localhost:8086", api: v2, org: plant, bucket: tanks, token: "${INFLUX_TOKEN}"}
