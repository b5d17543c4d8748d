# See docs/deployment.md.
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
  # Each is passed on only if it is set.
  environment:
    - FIELDSENSE_API_KEY
    - FIELDSENSE_CORS_ORIGINS
    - FIELDSENSE_WORKERS
    - FIELDSENSE_THREADS
    - FIELDSENSE_LOG_LEVEL
  volumes:
    - ${MODELS:-models}:/models:ro

services:
  fieldsense:
    <<: *service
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
    volumes:
      - ${MODELS:-models}:/models
      - ${DATA:-./data}:/data:ro

  replica:
    <<: *service
    profiles: [replicas]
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
