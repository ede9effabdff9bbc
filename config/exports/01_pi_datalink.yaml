# A PI DataLink workbook: one column for each tag, with the tank inside the tag.
readings:
  time: unnamed             # the time column has no header
  timezone: Asia/Shanghai
  tags:                     # pattern: asset/field
    '*\LI{asset}.PV': T{asset}/level
    '*\TI{asset}.PV': T{asset}/temperature
    '*\WY{asset}.PV': T{asset}/mass
    '*\XV{asset}A.ST': T{asset}/inlet_open
    '*\XV{asset}B.ST': T{asset}/outlet_open
    '*\DY{asset}.SP': T{asset}/density_20
    '*\KY{asset}.SP': T{asset}/density_coeff
instances:
  valves: {kind: state, fields: [inlet_open, outlet_open]}
  product: {kind: setting, fields: [density_20, density_coeff]}
  live: {kind: measurement, fields: [level, temperature, mass]}
inventory: {level: level, mass: mass, temperature: temperature, inlet: inlet_open, outlet: outlet_open,
            density: density_20, density_slope: density_coeff, buoyancy: 0.0011}
