# The simulated terminal of compose.yaml.
readings: {time: time, asset: tank, every: 2h}
instances:
  switches: {kind: state, fields: [inlet_open, outlet_open, heater_on]}
  settings: {kind: setting, fields: [density, expansion]}
  live: {kind: measurement, fields: [level_m, temperature_c, volume_m3]}
fields:
  level_m: {range: [0, 25]}
inventory:
  level: level_m
  volume: volume_m3
  temperature: temperature_c
  density: density
  expansion: expansion
  inlet: inlet_open
  outlet: outlet_open
  received: received_m3
  shipped: shipped_m3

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
