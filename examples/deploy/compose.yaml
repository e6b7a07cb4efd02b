# Untried: no Docker engine has run this file. See README.md beside it.
name: onset

services:
  onset:
    build: {context: ../.., dockerfile: examples/deploy/Dockerfile}
    init: true
    restart: unless-stopped
    stop_grace_period: 1m
    ports: ["127.0.0.1:8080:8080"]
    environment:
      ONSET_DATABASE_URL: postgres://onset@postgres/onset
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      ONSET_SECRET_KEY: ${ONSET_SECRET_KEY:?set it in .env}
      ONSET_API_KEY: ${ONSET_API_KEY:?set it in .env}
      ONSET_METRICS_LISTEN: ":9464" # for Prometheus on this network; it is not published
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: onset
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, onset]
      interval: 2s
      retries: 30

volumes:
  postgres:
