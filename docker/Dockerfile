# From the top of the repository: docker build -f docker/Dockerfile -t stayscan .
ARG PYTHON_VERSION=3.11

FROM python:${PYTHON_VERSION}-bookworm AS build
COPY . /source
RUN /source/docker/install.sh /source /opt/stayscan

FROM python:${PYTHON_VERSION}-slim-bookworm
LABEL org.opencontainers.image.title="stayscan" \
      org.opencontainers.image.description="Vehicle residences and POS terminal quality"
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp stayscan \
    && install -d -m 700 -o stayscan -g stayscan /var/lib/stayscan
COPY --from=build /opt/stayscan /opt/stayscan
# Only /tmp need be writable.
ENV PATH=/opt/stayscan/bin:$PATH \
    NUMBA_CACHE_DIR=/tmp/numba \
    NUMBA_CPU_NAME=generic \
    PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /tmp
# The gateway, the dashboard and the metrics.
EXPOSE 7325 8325 9100
ENTRYPOINT ["with-cache", "stayscan"]
CMD ["--help"]
