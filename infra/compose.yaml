# One host with one GPU. Copy example.env to .env first; docs/deploying.md has the steps.
name: memory-platform

x-service: &service
  restart: unless-stopped
  logging:
    driver: local

x-platform: &platform
  <<: *service
  image: memory-platform
  build:
    context: ..
    dockerfile: infra/Dockerfile
  init: true
  stop_grace_period: 30s
  environment:
    MEMORY_PLATFORM_DATABASE_URL: postgresql://memory:${POSTGRES_PASSWORD:?set it in .env}@postgres/memory
    MEMORY_PLATFORM_BROKER_URL: redis://redis:6379
    MEMORY_PLATFORM_LLM_URL: http://voice:8000/v1
    MEMORY_PLATFORM_LLM_MODEL: &voice ${VOICE_MODEL:-Qwen/Qwen2.5-1.5B-Instruct}
    MEMORY_PLATFORM_LLM_CONCURRENCY: ${CONCURRENCY:-64}
    MEMORY_PLATFORM_WEATHER_URL: http://weather:8000/v1
    MEMORY_PLATFORM_WEATHER_MODEL: &weather ${WEATHER_MODEL:-Qwen/Qwen2.5-0.5B}
    MEMORY_PLATFORM_ALLOWED_HOSTS: server,${ALLOWED_HOSTS:-}
    MEMORY_PLATFORM_BACKUP_PASSPHRASE: ${BACKUP_PASSPHRASE:-}
  volumes:
    # The signing key, the audit store and the backups.
    - home:/var/lib/memory-platform
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

x-vllm: &vllm
  <<: *service
  image: vllm/vllm-openai:v0.35.0
  ipc: host
  environment:
    VLLM_NO_USAGE_STATS: "1"
  volumes:
    - models:/root/.cache/huggingface
  deploy:
    resources:
      reservations:
        devices:
          - driver: nvidia
            device_ids: ["${GPU:-0}"]
            capabilities: [gpu]
  healthcheck:
    test: [CMD, python3, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health')"]
    interval: 10s
    start_period: 30m

services:
  server:
    <<: *platform
    command: [serve, --host, 0.0.0.0, --workers, "0"]
    ports:
      - ${LISTEN:-127.0.0.1:8765}:8765
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8765/healthz')"]
      interval: 10s
      start_period: 1m

  worker:
    <<: *platform
    command: [worker]
    deploy:
      replicas: ${WORKERS:-2}

  engine:
    <<: *platform
    command: [engine]

  postgres:
    <<: *service
    image: pgvector/pgvector:pg18
    shm_size: 1g
    stop_grace_period: 2m
    environment:
      POSTGRES_USER: memory
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    command:
      - postgres
      - --max_connections=300
      - --shared_buffers=1GB
      - --jit=off
      # These keep users' text out of recycled WAL files and out of the server's log.
      - --wal_recycle=off
      - --log_min_error_statement=panic
      - --log_error_verbosity=terse
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=memory]
      interval: 5s
      start_period: 5m

  redis:
    <<: *service
    image: redis:8
    # Nothing is lost with its contents.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  # A vLLM server has one model, so two of them divide the GPU's memory.
  voice:
    <<: *vllm
    command:
      - *voice
      - --gpu-memory-utilization=${VOICE_SHARE:-0.65}
      - --max-model-len=16384
      - --max-num-seqs=${CONCURRENCY:-64}
      - --enable-auto-tool-choice
      - --tool-call-parser=${TOOL_PARSER:-hermes}
      - --reasoning-parser=${REASONING_PARSER:-none}

  weather:
    <<: *vllm
    command:
      - *weather
      - --gpu-memory-utilization=${WEATHER_SHARE:-0.2}
      - --max-model-len=2048
      - --max-num-seqs=${CONCURRENCY:-64}
      - '--structured-outputs-config={"backend": "xgrammar", "disable_any_whitespace": true}'
    # Each measures the free memory as it starts, so they must not start together. Docker ignores depends_on when it
    # restarts containers, as after a reboot, so this one also waits by itself. If it gives up, it is restarted.
    entrypoint:
      - sh
      - -c
      - |
        for attempt in $$(seq 1800); do
          if python3 -c "import urllib.request; urllib.request.urlopen('http://voice:8000/health', timeout=5)" 2>/dev/null; then
            exec vllm serve "$$@"
          fi
          sleep 1
        done
        echo "The voice's server has not come up, so the weather's is not started." >&2
        exit 1
      - weather
    init: true
    depends_on:
      voice:
        condition: service_healthy

volumes:
  home:
  models:
  postgres:
