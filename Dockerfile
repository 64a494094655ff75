FROM python:3.12-slim-trixie AS build
WORKDIR /src
COPY requirements/base.lock requirements/
RUN python -m venv /opt/limina \
    && /opt/limina/bin/pip install --no-cache-dir --no-deps --require-hashes -r requirements/base.lock
COPY . .
RUN /opt/limina/bin/pip install --no-cache-dir --no-deps --no-build-isolation .

FROM python:3.12-slim-trixie
# tini reaps git's helpers, and passes signals on.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home limina \
    && install -d -o limina -m 700 /var/lib/limina /var/cache/limina
COPY --from=build /opt/limina /opt/limina
ENV PATH=/opt/limina/bin:$PATH LIMINA_STATE_DIR=/var/lib/limina LIMINA_CACHE_DIR=/var/cache/limina
USER 10001
WORKDIR /home/limina
EXPOSE 7433
HEALTHCHECK --start-period=30s CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 7433); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["tini", "--", "limina"]
CMD ["serve", "--host", "0.0.0.0"]
