x-headrace: &headrace
  build:
    context: ../..
    dockerfile: deploy/docker/Dockerfile
  env_file: .env
  environment:
    HEADRACE_DATABASE_URL: postgresql://headrace:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/headrace
    HEADRACE_REDIS_URL: redis://valkey:6379/0
  # The File Stores on disk and the generated key, which every process needs.
  volumes: [data:/data]
  depends_on:
    postgres: {condition: service_healthy}
    valkey: {condition: service_healthy}
  restart: unless-stopped
  init: true
  # Steps in flight get 65 s to finish.
  stop_grace_period: 90s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  web:
    <<: *headrace
    command: [serve, --host, 0.0.0.0, --web-only]
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *headrace
    command: [worker, --health-port, "8000"]
    deploy: {replicas: 2}

  postgres:
    image: postgres:17
    command: [postgres, -c, max_connections=300, -c, default_toast_compression=lz4]
    environment:
      POSTGRES_USER: headrace
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    shm_size: 256mb
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, headrace]
      interval: 2s
      retries: 60

  # It carries only hints, so it stores nothing.
  valkey:
    image: valkey/valkey:8
    command: [valkey-server, --save, ""]
    restart: unless-stopped
    healthcheck:
      test: [CMD, valkey-cli, ping]
      interval: 2s
      retries: 30

volumes:
  data:
  postgres:
