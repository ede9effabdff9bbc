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
