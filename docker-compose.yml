# See docs/guides/deployment.md.
name: fieldsense

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-service: &service
  <<: *confined
  build: .
  init: true
  restart: unless-stopped
  # Time for the scans in flight.
  stop_grace_period: 10m

# A variable without a value is passed on only if it is set. The host and port are the container's own.
x-settings: &settings
  FIELDSENSE_MODELS: ${FIELDSENSE_MODELS:-/models}
  FIELDSENSE_WITH_SHIPPED: ${FIELDSENSE_WITH_SHIPPED:-true}
  FIELDSENSE_WORKSPACE: ${FIELDSENSE_WORKSPACE:-/workspace}
  FIELDSENSE_CACHE: ${FIELDSENSE_CACHE:-/opt/fieldsense/cache}
  FIELDSENSE_FEATURE_CACHE: ${FIELDSENSE_FEATURE_CACHE:-/tmp/features}
  FIELDSENSE_BIRDNET: ${FIELDSENSE_BIRDNET:-/weights/birdnet}
  FIELDSENSE_ENCODERS:
  FIELDSENSE_API_KEY:
  FIELDSENSE_ALLOWED_HOSTS:
  FIELDSENSE_CORS_ORIGINS:
  FIELDSENSE_PROJECTS:
  FIELDSENSE_WORKERS:
  FIELDSENSE_THREADS:
  FIELDSENSE_QUEUE:
  FIELDSENSE_LOG_LEVEL:
  FIELDSENSE_MAX_UPLOAD_BYTES:
  FIELDSENSE_MAX_SCAN_BYTES:
  FIELDSENSE_MAX_TEMPORARY_BYTES:
  FIELDSENSE_MAX_SCAN_SECONDS:
  FIELDSENSE_MAX_PARTS:
  FIELDSENSE_MAX_AUDIO_SECONDS:
  FIELDSENSE_MAX_PIXELS:
  FIELDSENSE_MAX_ROWS:
  FIELDSENSE_MAX_PROJECTS:
  FIELDSENSE_MAX_PROJECT_FILES:
  FIELDSENSE_MAX_WORKSPACE_BYTES:
  FIELDSENSE_MAX_CONNECTIONS:
  FIELDSENSE_MAX_UPLOADS:
  FIELDSENSE_UPLOAD_IDLE_SECONDS:

services:
  fieldsense:
    <<: *service
    environment: *settings
    volumes:
      - ${MODELS:-models}:/models:ro
      - ${WEIGHTS:-weights}:/weights
      - ${WORKSPACE:-workspace}:/workspace
    ports:
      - 127.0.0.1:${HOST_PORT:-8000}:8000

  train:
    <<: *confined
    profiles: [train]
    build: .
    init: true
    user: ${TRAIN_USER:-10001}
    network_mode: none
    shm_size: 2gb
    healthcheck:
      disable: true
    entrypoint: [fieldsense, train]
    command: [--help]
    environment: *settings
    volumes:
      - ${WEIGHTS:-weights}:/weights:ro
      - ${MODELS:-models}:/models
      - ${DATA:-./data}:/data:ro

  replica:
    <<: *service
    profiles: [replicas]
    # Projects live on one instance. Replicas serve what it publishes.
    environment:
      <<: *settings
      FIELDSENSE_PROJECTS: "false"
    volumes:
      - ${MODELS:-models}:/models:ro
      - ${WEIGHTS:-weights}:/weights:ro
      - ${WORKSPACE:-workspace}:/workspace:ro
    deploy:
      replicas: ${REPLICAS:-2}

  nginx:
    <<: *confined
    profiles: [replicas]
    image: nginx:1.28-alpine
    user: nginx
    entrypoint: [nginx, -g, daemon off;]
    restart: unless-stopped
    stop_grace_period: 10m
    depends_on:
      replica:
        condition: service_healthy
        # nginx looks the replicas up when it starts.
        restart: true
    ports:
      - 127.0.0.1:${NGINX_PORT:-8080}:8080
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/nginx.conf:ro
      - /tmp

volumes:
  models:
  weights:
  workspace:
