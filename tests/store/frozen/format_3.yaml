# The config that format_3.sql was written under. The test adds the source and the notification.
readings: {time: time, asset: tank, every: 2h}
instances:
  switches:
    kind: state
    fields: [inlet_open, outlet_open, heater_on]
  settings:
    kind: setting
    fields: [density, expansion, product]
  live:
    kind: measurement
    fields: [level_m, temperature_c, volume_m3]
fields:
  level_m:
    range: [0, 25]
inventory: {level: level_m, volume: volume_m3, temperature: temperature_c, density: density,
  expansion: expansion, inlet: inlet_open, outlet: outlet_open, received: received_m3,
  shipped: shipped_m3}
