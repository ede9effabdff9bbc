# From the project's root: docker build -f deploy/Dockerfile -t tankwatch .
FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml README.md ./
COPY connectors connectors
COPY monitor monitor
RUN python -m venv /opt/tankwatch \
 && /opt/tankwatch/bin/pip install --no-cache-dir ".[modbus,mysql,opcua,postgres]"

FROM python:3.13-slim
RUN useradd --uid 10001 --user-group --home-dir /var/lib/tankwatch --shell /usr/sbin/nologin tankwatch \
 && install -d -o tankwatch -g tankwatch /var/lib/tankwatch
COPY --from=build /opt/tankwatch /opt/tankwatch
ENV PATH=/opt/tankwatch/bin:$PATH PYTHONUNBUFFERED=1
# Machine code is used only on the kind of processor it was made for, so it is made for the plainest.
ENV NUMBA_CACHE_DIR=/opt/tankwatch/compiled NUMBA_CPU_NAME=generic
RUN python -m monitor.engine.rehearsal
USER 10001:10001
WORKDIR /var/lib/tankwatch
VOLUME /var/lib/tankwatch
EXPOSE 8080
ENTRYPOINT ["tankwatch"]
CMD ["run", "-c", "/etc/tankwatch/site.yaml"]
