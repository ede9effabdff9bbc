# yaml-language-server: $schema=schema.json
# A reading a minute from Kafka, shared by several workers. Start each worker with this same file.

readings: {time: time, asset: tank, every: 1min}

instances:
  switches: {kind: state, fields: [inlet_open, outlet_open]}
  live: {kind: measurement, fields: [level_m, temperature_c]}

inventory:
  level: level_m
  temperature: temperature_c
  density: 0.9006
  density_slope: 0.0012       # t/m³ per °C
  inlet: inlet_open
  outlet: outlet_open

assets:                       # with no volume in the readings, each tank needs its area in m²
  T101: {inventory: {area: 300}}
  T102: {inventory: {area: 250}}

model:
  warmup: 2880                # two days, so that the warm-up sees day and night

sources:                      # key the messages by tank
  - {type: kafka, servers: "localhost:9092", topic: readings, group: tankwatch}

store: "postgresql://tankwatch:${STORE_PASSWORD}@localhost/tankwatch"
