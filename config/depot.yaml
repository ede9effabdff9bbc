# yaml-language-server: $schema=schema.json
# A depot with a level gauge on each tank and a meter on none. Its movements are known from tickets.

readings:
  time: time
  asset: tank
  every: 2h
  timezone: UTC               # of times that carry none, in readings and tickets alike

instances:
  switches: {kind: state, fields: [inlet_open, outlet_open]}
  live: {kind: measurement, fields: [level_mm, temperature_c]}

fields:
  level_mm: {unit: mm, range: [0, 25]}    # the range is in m
  water_mm: {unit: mm}
  density_kg_m3: {unit: kg/m3}

inventory:
  level: level_mm
  table: {path: "tables/{asset}.csv", level_unit: mm, volume_unit: m3}    # a capacity table for each tank
  water: water_mm
  temperature: temperature_c
  ambient: ambient_c
  shell: steel
  reference: 15 degC          # of the density, and of each ticket's volume
  liquid: refined
  density: density_kg_m3
  inlet: inlet_open           # with valves, a loss at rest is found without waiting for tickets
  outlet: outlet_open

assets:
  T203:
    inventory: {roof: {rests: 1.6, floats: 1.8, weight: 19100 kg}}
  T206:
    inventory: {liquid: crude, roof: {rests: 1.6, floats: 1.8, weight: 33900 kg}}

groups:
  RACK1: [T201, T202]         # a truck's ticket names the rack, so these balance together

movements:                    # the columns of a ticket
  id: ticket                  # the same one again is a correction
  start: start
  end: end
  from: from                  # a tank, a group, or anyone outside
  to: to
  quantity: quantity_m3
  posted: posted
  due: 36h                    # until then, a movement without a ticket is pending

sources:
  - {name: gauges, type: sql, url: "sqlite:///plant.db", table: readings, every: 2h}
  - {name: tickets, type: sql, url: "sqlite:///plant.db", table: tickets, every: 10min, carries: movements}
