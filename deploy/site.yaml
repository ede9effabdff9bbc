# The simulated terminal of compose.yaml.
readings: {time: time, asset: tank, every: 2h}
instances:
  switches: {kind: state, fields: [inlet_open, outlet_open]}
  live: {kind: measurement, fields: [level_mm, temperature_c]}
fields:
  level_mm: {unit: mm, range: [0, 25]}
  water_mm: {unit: mm}
  density_kg_m3: {unit: kg/m3}
inventory:
  level: level_mm
  table: {path: "/var/lib/feed/tables/{asset}.csv", level_unit: mm, volume_unit: m3}
  water: water_mm
  temperature: temperature_c
  ambient: ambient_c
  shell: steel
  reference: 15 degC
  liquid: refined
  density: density_kg_m3
  inlet: inlet_open
  outlet: outlet_open
  received: received_m3
  shipped: shipped_m3
assets:
  T101: &diesel {inventory: {product: diesel}}
  T102: &roofed {inventory: {product: gasoline, roof: {rests: 1.6, floats: 1.8, weight: 19100 kg}}}
  T103: &jet {inventory: {product: jet fuel}}
  T104: {inventory: {product: crude, liquid: crude, roof: {rests: 1.6, floats: 1.8, weight: 33900 kg}}}
  T105: &heated {inventory: {product: fuel oil, insulated: true}}
  T106: &gasoline {inventory: {product: gasoline}}
  T107: *diesel
  T108: *roofed
  T109: *jet
  T110: *jet
  T111: *heated
  T112: *gasoline

sources:
  - {type: kafka, servers: "kafka:9092", topic: readings}
outputs:
  influxdb:
    url: http://influxdb:8086
    api: v1
    database: tanks
    username: tankwatch
    password: ${INFLUX_WRITE_PASSWORD}

# Relative paths would start at this file, which is mounted read-only.
store: sqlite:////var/lib/tankwatch/tankwatch.db
reports: {folder: /var/lib/tankwatch/reports}

# A container's host name changes whenever it is made anew.
daemon: {worker: compose}

# Every address of the container; Compose publishes the port on the host's loopback alone.
console:
  host: 0.0.0.0
  port: 8080
  users:
    operator: ${CONSOLE_PASSWORD}
