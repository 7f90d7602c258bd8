# Needs TANGENCY_API_KEYS and REDIS_PASSWORD, in the environment or in .env: see docs/operations.md.
name: tangency

x-service: &service
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    redis:
      condition: service_healthy

x-redis-url: &redis-url
  TANGENCY_REDIS_URL: "redis://:${REDIS_PASSWORD:?set it to the output of openssl rand -hex 24}@redis:6379/0"

services:
  api:
    <<: *service
    environment:
      <<: *redis-url
      TANGENCY_API_KEYS: "${TANGENCY_API_KEYS:?set it to owner:secret}"
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *service
    command: [tangency, worker]
    environment:
      <<: *redis-url
      TANGENCY_WORKERS: "${TANGENCY_WORKERS:-2}"
    healthcheck:
      disable: true  # a worker has no port; the API's /readyz counts the live ones

  redis:
    image: valkey/valkey:9.1
    restart: unless-stopped
    command:
      - valkey-server
      - --requirepass
      - "${REDIS_PASSWORD:?}"
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --save
      - ""
      - --maxmemory
      - "${TANGENCY_REDIS_MAX_BYTES:-4294967296}"
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: "${REDIS_PASSWORD:?}"
    healthcheck:
      test: [CMD-SHELL, "valkey-cli ping | grep -q PONG"]
      interval: 2s
      start_period: 120s
    volumes: ["redis:/data"]

volumes:
  redis:
