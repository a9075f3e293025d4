services:
  forgettable:
    build: .
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    ports:
      # Before you publish this beyond loopback, set a token and remove FORGETTABLE_ALLOW_OPEN.
      - "127.0.0.1:8080:8080"
    environment:
      FORGETTABLE_REDIS_URL: redis://redis:6379
      FORGETTABLE_CONFIG: /etc/forgettable/forgettable.toml
      # Where the links in alerts lead.
      FORGETTABLE_PUBLIC_URL: ${FORGETTABLE_PUBLIC_URL:-http://localhost:8080}
      # It needs no token here, where the port is published on loopback alone.
      FORGETTABLE_ALLOW_OPEN: "true"
      # The name by which other services in this file reach it.
      FORGETTABLE_ALLOW_HOST: forgettable
      # Passed on if they are set where compose runs.
      FORGETTABLE_HALF_LIFE:
      FORGETTABLE_WRITE_TOKEN:
      FORGETTABLE_READ_TOKEN:
      # For the [[alert]] tables of the config file.
      ALERT_WEBHOOK:
      ALERT_SECRET:
      ALERT_ROUTING_KEY:
    volumes:
      # The folder, because a mounted file would not show what an editor has saved over it.
      - ./deploy/config:/etc/forgettable:ro,z
    depends_on:
      redis:
        condition: service_healthy

  redis:
    image: redis:7.4-bookworm
    restart: unless-stopped
    user: redis
    command: [redis-server, --appendonly, "yes", --save, "", --maxmemory-policy, noeviction, --lazyfree-lazy-expire, "yes"]
    volumes:
      - data:/data
    healthcheck:
      # While it loads its data, Redis answers with an error and redis-cli still exits with 0.
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      timeout: 3s
      start_period: 5m

volumes:
  data:
