# Standing workers on one machine, with Temporal on PostgreSQL. Its UI is at http://localhost:8080.
#
#   ANTHROPIC_API_KEY=... docker compose up --detach --build --scale worker=3
#   docker compose run --rm cli run "What changed in EU battery rules?" --task-queue longhaul
#   docker compose run --rm --volume "$PWD:/app/jobs" cli batch jobs.csv --task-queue longhaul
#
# Temporal has no authentication here, so every published port is on loopback.
name: longhaul

x-longhaul-environment: &longhaul-environment
  TEMPORAL_ADDRESS: temporal:7233
  TEMPORAL_NAMESPACE: default
  LONGHAUL_HOME: /var/lib/longhaul
  LONGHAUL_STORE: /var/lib/longhaul/store

x-longhaul: &longhaul
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  volumes: ['store:/var/lib/longhaul/store']
  depends_on:
    namespace: { condition: service_completed_successfully }

services:
  worker:
    <<: *longhaul
    command: [worker, --health, '0.0.0.0:8080', --metrics, '0.0.0.0:9464']
    environment:
      <<: *longhaul-environment
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
    # Each replica gets a free port: `docker compose port --index 1 worker 9464` names it.
    ports: ['127.0.0.1::9464']
    healthcheck:
      test:
        - CMD
        - node
        - --eval
        - "fetch('http://127.0.0.1:8080/healthz').then((reply) => process.exit(reply.ok ? 0 : 1))"
      interval: 15s
      timeout: 5s
      start_period: 30s
    # Longer than the worker's drain of 10 minutes, so that no model call is cut short by a kill.
    stop_grace_period: 11m
    restart: unless-stopped

  # The command line, on the workers' store. It needs no key.
  cli:
    <<: *longhaul
    profiles: [cli]
    command: [--help]
    environment: *longhaul-environment

  postgres:
    image: postgres:16
    environment:
      POSTGRES_USER: &database-user temporal
      # Not a secret: the database has no published port, and Temporal itself asks for no password.
      POSTGRES_PASSWORD: &database-password temporal
    volumes: ['postgres:/var/lib/postgresql/data']
    healthcheck:
      # Over TCP, because the image's first start briefly runs a server on a socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, *database-user]
      interval: 5s
      retries: 30
    restart: unless-stopped

  schema:
    image: &admin-tools temporalio/admin-tools:1.30.1
    entrypoint: [sh, /deploy/set-up-schema.sh]
    environment:
      SQL_HOST: postgres
      SQL_USER: *database-user
      SQL_PASSWORD: *database-password
    volumes: ['./deploy:/deploy:ro']
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.30.1
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: *database-user
      POSTGRES_PWD: *database-password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /deploy/dynamic-config.yaml
    # Not 7233, which the embedded server may hold.
    ports: ['127.0.0.1:7234:7233']
    volumes: ['./deploy:/deploy:ro']
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, '7233']
      interval: 5s
      retries: 30
    depends_on:
      schema: { condition: service_completed_successfully }
    restart: unless-stopped

  namespace:
    image: *admin-tools
    entrypoint: [sh, /deploy/set-up-namespace.sh]
    environment: *longhaul-environment
    volumes: ['./deploy:/deploy:ro']
    depends_on:
      temporal: { condition: service_healthy }

  ui:
    image: temporalio/ui:2.34.0
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NOTIFY_ON_NEW_VERSION: 'false'
    ports: ['127.0.0.1:8080:8080']
    depends_on:
      temporal: { condition: service_healthy }
    restart: unless-stopped

volumes:
  postgres:
  store:
