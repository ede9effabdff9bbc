# A KingView report, with a title and a row of totals.
readings: {date: 日期, time: 时间, asset: 罐号, encoding: gbk, timezone: Asia/Shanghai}
fields:
  level: {column: 液位(mm), unit: mm, missing: 32767}
  temperature: {column: 温度(℃)}
  mass: {column: 质量(t), derived_from: level}    # reads 0 while the gauge is dead
  inlet_open: {column: 进料阀, states: {开: 1, 关: 0}}
  outlet_open: {column: 出料阀, states: {开: 1, 关: 0}}
  density_20: {column: 标准密度}
  density_coeff: {column: 密度温度系数}
instances:
  valves: {kind: state, fields: [inlet_open, outlet_open]}
  product: {kind: setting, fields: [density_20, density_coeff]}
  live: {kind: measurement, fields: [level, temperature, mass]}
inventory: {level: level, mass: mass, temperature: temperature, inlet: inlet_open, outlet: outlet_open,
            density: density_20, density_slope: density_coeff, buoyancy: 0.0011}
