# Everything on one machine, with a simulated load. Ports are published on loopback only.
#
#   docker/passwords.sh
#   docker compose -f docker/compose.yaml up --build
name: stayscan

x-stayscan: &stayscan
  image: stayscan:local
  pull_policy: never
  init: true
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  # A worker drains for up to 24 s, and so does the gateway.
  stop_grace_period: 30s
  depends_on: &after-topics
    topics: {condition: service_completed_successfully}

x-after-store: &after-store
  <<: *after-topics
  redis: {condition: service_healthy}

x-kafka: &kafka
  STAYSCAN_KAFKA: kafka:19092

x-store: &store
  STAYSCAN_STORE: redis://:${REDIS_PASSWORD:?run docker/passwords.sh first}@redis:6379

x-ready: &ready
  test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9100/readyz')"]
  interval: 5s
  timeout: 5s
  start_period: 2m

services:
  kafka:
    image: apache/kafka:4.2.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://0.0.0.0:19092,HOST://0.0.0.0:9092,CONTROLLER://127.0.0.1:19093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:19093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 20s
      start_period: 1m

  redis:
    image: redis:8
    restart: unless-stopped
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 2s
      start_period: 1m

  topics:
    <<: *stayscan
    # Built once, here. The others start after this one.
    build: {context: .., dockerfile: docker/Dockerfile}
    pull_policy: build
    command: [topics]
    restart: "no"
    environment: *kafka
    depends_on:
      kafka: {condition: service_healthy}

  worker:
    <<: *stayscan
    command: [worker, --metrics, "0.0.0.0:9100"]
    environment:
      <<: [*kafka, *store]
    depends_on: *after-store
    healthcheck: *ready

  gateway:
    <<: *stayscan
    command: [gateway, --listen, "0.0.0.0:7325", --metrics, "0.0.0.0:9100"]
    environment:
      <<: *kafka
      STAYSCAN_GATEWAY__PLATFORMS: '{"simulator": "${PLATFORM_PASSWORD:?}"}'
    ports: ["127.0.0.1:7325:7325"]
    healthcheck: *ready

  dashboard:
    <<: *stayscan
    command: [dashboard, --listen, "0.0.0.0:8325"]
    environment:
      <<: [*kafka, *store]
      STAYSCAN_DASHBOARD__USERS: '{"shops": "${SHOPS_PASSWORD:?}"}'
      STAYSCAN_DASHBOARD__FLEET_USERS: '{"fleet": "${FLEET_PASSWORD:?}"}'
      STAYSCAN_DASHBOARD__AUDIT_FILE: /var/lib/stayscan/audit.jsonl
    ports: ["127.0.0.1:8325:8325"]
    volumes: ["audit:/var/lib/stayscan"]
    depends_on: *after-store
    healthcheck:
      <<: *ready
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8325/readyz')"]

  load:
    <<: *stayscan
    entrypoint: [with-cache, python, /opt/stayscan/load.py]
    command: [--gateway, "gateway:7325"]
    restart: "no"
    environment:
      <<: *kafka
      PLATFORM_PASSWORD: ${PLATFORM_PASSWORD:?}
    depends_on:
      gateway: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../deploy/helm/stayscan/monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/boards/stayscan.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/stayscan.yml:ro
      - ./grafana/boards.yml:/etc/grafana/provisioning/dashboards/stayscan.yml:ro
      - ../deploy/helm/stayscan/monitoring/grafana.json:/etc/grafana/boards/stayscan.json:ro

volumes:
  audit:
  kafka:
  prometheus:
  redis:
