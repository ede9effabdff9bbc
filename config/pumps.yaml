# yaml-language-server: $schema=schema.json
# Assets without a stock: pumps, from CSV files that a logger adds to a folder.

readings: {time: time, asset: pump, every: 10s}

instances:
  duty: {kind: state, fields: [mode]}
  vibration: {kind: measurement, fields: [bearing_mm_s, casing_mm_s], weight: 0.5}   # an expert's weight
  motor: {kind: measurement, fields: [current_a, winding_c]}
  water: {kind: measurement, fields: [pressure_bar, flow_m3_h]}

model:
  warmup: 8640                # one day
  adopt_after: 3d

sources:
  - {type: file, path: logs, every: 1min}
