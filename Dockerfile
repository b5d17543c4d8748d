FROM python:3.11-slim-bookworm AS build

# The one extra is dask.
ARG EXTRAS=
ENV PATH=/opt/fieldsense/venv/bin:$PATH \
    FIELDSENSE_CACHE=/opt/fieldsense/cache
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY app app
COPY models models
RUN python -m venv /opt/fieldsense/venv \
    && pip install --no-cache-dir --constraint constraints.txt ".${EXTRAS:+[$EXTRAS]}"
# Only the cut-down encoders land in the cache. The full downloads stay behind in this stage.
RUN fieldsense fetch && chmod -R a+rX /opt/fieldsense


FROM python:3.11-slim-bookworm

# rasterio's wheel takes libexpat from the system.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libexpat1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin fieldsense \
    && install --directory --owner fieldsense /models /weights /workspace
COPY --from=build /opt/fieldsense /opt/fieldsense
ENV PATH=/opt/fieldsense/venv/bin:$PATH \
    FIELDSENSE_CACHE=/opt/fieldsense/cache \
    FIELDSENSE_FEATURE_CACHE=/tmp/features \
    FIELDSENSE_HOST=0.0.0.0 \
    FIELDSENSE_PORT=8000 \
    FIELDSENSE_MODELS=/models \
    FIELDSENSE_WITH_SHIPPED=true \
    FIELDSENSE_WORKSPACE=/workspace \
    HF_HUB_OFFLINE=1
USER 10001
# Large uploads wait here, so it stays open to writing on a read-only root.
VOLUME /tmp
VOLUME /workspace
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['FIELDSENSE_PORT']), 4); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["fieldsense"]
CMD ["serve"]
