FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /usr/local

FROM debian:bookworm-slim
# curl is for the health check, and the certificates for rediss:// to a hosted Redis.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 forgettable
COPY --from=build /usr/local/bin/forgettable /usr/local/bin/forgettable
USER 10001
# On this address the server starts only with a token, or with FORGETTABLE_ALLOW_OPEN=true.
ENV FORGETTABLE_LISTEN=0.0.0.0:8080
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=8s --start-period=10s \
    CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["forgettable"]
CMD ["serve"]
