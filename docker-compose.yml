# Set PARTITA_API_KEYS and POSTGRES_PASSWORD first; see docs/deployment.md.

x-partita: &partita
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 30s
  volumes:
    - blobs:/blobs
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

x-shared-settings: &shared-settings
  PARTITA_DATA_DIR: /data
  PARTITA_BLOB_URL: file:///blobs
  PARTITA_BROKER_URL: redis://redis:6379/0
  PARTITA_DATABASE_URL: postgresql://partita@postgres:5432/partita
  PGPASSWORD: ${POSTGRES_PASSWORD:?choose a database password}
  PARTITA_WORKER_MEMORY: ${PARTITA_WORKER_MEMORY:-}
  PARTITA_JOB_TIME_LIMIT_SECONDS: ${PARTITA_JOB_TIME_LIMIT_SECONDS:-}

services:
  api:
    <<: *partita
    command: [partita, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *shared-settings
      PARTITA_API_KEYS: ${PARTITA_API_KEYS:?choose at least one API key}
      PARTITA_CORS_ORIGINS: ${PARTITA_CORS_ORIGINS:-}
      PARTITA_WEBHOOK_HOSTS: ${PARTITA_WEBHOOK_HOSTS:-}
      PARTITA_WEBHOOK_SECRET: ${PARTITA_WEBHOOK_SECRET:-}
      PARTITA_RETENTION_DAYS: ${PARTITA_RETENTION_DAYS:-}
    ports:
      - ${PARTITA_PUBLISH:-127.0.0.1:8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *partita
    command: [partita, worker, --workers, "${PARTITA_WORKERS:-2}"]
    environment: *shared-settings
    healthcheck:
      # Touched each time that a worker reports to the database.
      test: [CMD-SHELL, "find /data/alive -mmin -1 | grep -q ."]
      interval: 10s
      start_period: 5m

  redis:
    image: redis:7
    # It carries only wake-up calls, so it has nothing worth saving.
    command: [redis-server, --save, "", --appendonly, "no"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: partita
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a database password}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, partita]
      interval: 5s

volumes:
  blobs:
  database:
