# The site's image. It contains no Postgres, so it needs DATABASE_URL: see docker-compose.yml.

FROM rust:1.100-trixie AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --release --locked && cp target/release/votestone /votestone

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /data votestone \
    && install -d -o votestone -g votestone -m 0700 /data
COPY --from=build /votestone /usr/local/bin/votestone
USER 10001:10001
WORKDIR /data
VOLUME /data
ENV VOTESTONE_LISTEN=0.0.0.0:8080 VOTESTONE_DATA_DIR=/data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["curl", "-fsS", "--noproxy", "*", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["votestone"]
CMD ["serve"]
