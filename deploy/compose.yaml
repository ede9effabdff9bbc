# A simulated terminal, from Kafka to Grafana. docs/deployment.md says how to make the passwords in .env.
name: tankwatch

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-tankwatch: &tankwatch
  <<: *service
  build: {context: .., dockerfile: deploy/Dockerfile}
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]

services:
  tankwatch:
    <<: *tankwatch
    environment:
      CONSOLE_PASSWORD: ${CONSOLE_PASSWORD:?set it in deploy/.env}
      INFLUX_WRITE_PASSWORD: ${INFLUX_WRITE_PASSWORD:?set it in deploy/.env}
    volumes:
      - ./site.yaml:/etc/tankwatch/site.yaml:ro
      - tankwatch:/var/lib/tankwatch
      - feed:/var/lib/feed:ro
    ports: ["127.0.0.1:8080:8080"]
    stop_grace_period: 90s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/healthz')"]
      start_period: 2m
    depends_on:
      feed: {condition: service_healthy}
      kafka: {condition: service_healthy}
      influxdb: {condition: service_healthy}

  feed:
    <<: *tankwatch
    entrypoint: [python, -m, monitor.simulator.feed]
    command: ["kafka:9092", readings, /var/lib/tankwatch/feed.json]
    volumes: ["feed:/var/lib/tankwatch"]
    healthcheck:
      # It writes this file after the capacity tables.
      test: [CMD, test, -f, /var/lib/tankwatch/feed.json]
      start_period: 1m
    depends_on:
      kafka: {condition: service_healthy}

  kafka:
    <<: *service
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: STACK://:9092,HOST://:29092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: STACK://kafka:9092,HOST://127.0.0.1:29092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: STACK:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_NUM_PARTITIONS: 4
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    ports: ["127.0.0.1:29092:29092"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      start_period: 2m

  influxdb:
    <<: *service
    image: influxdb:1.8
    environment:
      INFLUXDB_DB: tanks
      INFLUXDB_HTTP_AUTH_ENABLED: "true"
      INFLUXDB_REPORTING_DISABLED: "true"
      INFLUXDB_ADMIN_USER: admin
      INFLUXDB_ADMIN_PASSWORD: ${INFLUX_ADMIN_PASSWORD:?set it in deploy/.env}
      INFLUXDB_WRITE_USER: tankwatch
      INFLUXDB_WRITE_USER_PASSWORD: ${INFLUX_WRITE_PASSWORD:?set it in deploy/.env}
      INFLUXDB_READ_USER: grafana
      INFLUXDB_READ_USER_PASSWORD: ${INFLUX_READ_PASSWORD:?set it in deploy/.env}
    volumes: ["influxdb:/var/lib/influxdb"]
    ports: ["127.0.0.1:8086:8086"]
    healthcheck:
      # By its name, because while it creates its users the server answers on loopback alone.
      test: [CMD, curl, --fail, --silent, "http://influxdb:8086/ping"]
      start_period: 1m

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    cap_drop: [ALL]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in deploy/.env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/site.json
      INFLUX_READ_PASSWORD: ${INFLUX_READ_PASSWORD:?set it in deploy/.env}
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    depends_on:
      influxdb: {condition: service_healthy}

volumes: {tankwatch: {}, feed: {}, kafka: {}, influxdb: {}, grafana: {}}
