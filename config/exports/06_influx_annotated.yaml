# The annotated CSV that a Flux query returns.
readings: {preset: influxdb, asset: tank}
instances:
  valves: {kind: state, fields: [inlet_open, outlet_open]}
  product: {kind: setting, fields: [density_20, density_coeff]}
  live: {kind: measurement, fields: [level, temperature, mass]}
inventory: {level: level, mass: mass, temperature: temperature, inlet: inlet_open, outlet: outlet_open,
            density: density_20, density_slope: density_coeff, buoyancy: 0.0011}
