# Temporal on PostgreSQL, with the Web UI, for a server that outlives the embedded one.
#
#   docker compose -f docker-compose.temporal.yml up --detach
#   export TEMPORAL_ADDRESS=127.0.0.1:7233
#   story-develop worker
#
# The server has no authentication, so its ports are published on loopback only. The Web UI is at http://127.0.0.1:8233.
name: story-develop-temporal

services:
  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: &password ${TEMPORAL_DB_PASSWORD:-temporal}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because during its first start PostgreSQL answers on its socket and then restarts.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]
      interval: 2s
      retries: 60

  schema:
    image: &admin-tools temporalio/admin-tools:1.31.0
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      SQL_PASSWORD: *password
    entrypoint: [/bin/sh, -ec]
    command:
      - |
        migrate() {
          tool="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u temporal --db $$1"
          $$tool create
          $$tool setup-schema -v 0.0
          $$tool update-schema -d "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        migrate temporal temporal
        migrate temporal_visibility visibility

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    depends_on:
      schema: { condition: service_completed_successfully }
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
    configs:
      - { source: dynamic, target: /etc/temporal/dynamic.yaml }
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      test: [CMD, nc, -z, localhost, "7233"]
      interval: 2s
      retries: 60

  namespace:
    image: *admin-tools
    restart: on-failure:10
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    entrypoint: [/bin/sh, -ec]
    command:
      - >-
        temporal operator namespace describe --namespace default
        || temporal operator namespace create --namespace default --retention 30d

  ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports:
      - 127.0.0.1:8233:8080

configs:
  # The server wants this file even when nothing is overridden.
  dynamic:
    content: "{}"

volumes:
  database:
