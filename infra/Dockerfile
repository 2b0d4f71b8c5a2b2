# Build from the project's root: docker build -f infra/Dockerfile -t memory-platform .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY requirements/image.txt requirements/
RUN python -m venv /opt/memory-platform \
    && /opt/memory-platform/bin/pip install --no-cache-dir --no-deps -r requirements/image.txt
COPY . .
RUN /opt/memory-platform/bin/pip install --no-cache-dir --no-deps .
# The embedder is converted now, so that a container starts without the network.
ENV XDG_CACHE_HOME=/var/cache
RUN HF_HOME=/tmp/hub /opt/memory-platform/bin/python -c \
    "from memory_platform.models.embedder import local_embedder; local_embedder().embed(['Hello'])"

FROM python:3.11-slim-bookworm
RUN useradd --system --uid 10001 --user-group memory \
    && install -d -o memory -g memory -m 700 /var/lib/memory-platform
COPY --from=build /opt/memory-platform /opt/memory-platform
COPY --from=build --chown=memory:memory /var/cache/memory-platform /var/cache/memory-platform
ENV PATH=/opt/memory-platform/bin:$PATH \
    MEMORY_PLATFORM_HOME=/var/lib/memory-platform \
    XDG_CACHE_HOME=/var/cache \
    HF_HOME=/var/cache/memory-platform/hub
USER 10001
VOLUME /var/lib/memory-platform
EXPOSE 8765
ENTRYPOINT ["memory-platform"]
CMD ["serve", "--host", "0.0.0.0", "--workers", "0"]
