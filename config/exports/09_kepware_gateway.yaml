# Kepware's IoT Gateway: a list of tags in each message, each with its own time.
readings: {preset: kepware, tags: "Farm.{asset}.{field}"}
instances:
  valves: {kind: state, fields: [inlet_open, outlet_open]}
  product: {kind: setting, fields: [density_20, density_coeff]}
  live: {kind: measurement, fields: [level, temperature, mass]}
inventory: {level: level, mass: mass, temperature: temperature, inlet: inlet_open, outlet: outlet_open,
            density: density_20, density_slope: density_coeff, buoyancy: 0.0011}
