# A WinCC tag log from a German panel.
readings:
  preset: wincc
  tags: "{asset}_{field}"
  encoding: cp1252
  date_order: dmy
  timezone: Asia/Shanghai
fields:
  level: {column: Füllstand}
  temperature: {column: Temperatur}
  mass: {column: Masse}
  inlet_open: {column: Zulauf_auf, states: {-1: 1}}
  outlet_open: {column: Ablauf_auf, states: {-1: 1}}
  density_20: {column: Dichte20}
  density_coeff: {column: Dichtekoeff}
instances:
  valves: {kind: state, fields: [inlet_open, outlet_open]}
  product: {kind: setting, fields: [density_20, density_coeff]}
  live: {kind: measurement, fields: [level, temperature, mass]}
inventory: {level: level, mass: mass, temperature: temperature, inlet: inlet_open, outlet: outlet_open,
            density: density_20, density_slope: density_coeff, buoyancy: 0.0011}
