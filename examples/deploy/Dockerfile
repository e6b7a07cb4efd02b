# Untried: no Docker engine has built or run this file. See README.md beside it.

FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN make build VERSION="$VERSION"

FROM debian:bookworm-slim
# PostgreSQL 15 is for the private database, and for onset backup and restore.
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl postgresql-15 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --system --uid 10001 --home-dir /var/lib/onset onset \
 && install -d -o onset -m 0700 /var/lib/onset
COPY --from=build /src/bin/onset /usr/local/bin/onset
USER 10001
ENV ONSET_DATA_DIR=/var/lib/onset ONSET_LISTEN=:8080 ONSET_LOG_FORMAT=json
VOLUME /var/lib/onset
EXPOSE 8080
HEALTHCHECK --start-period=1m CMD ["curl", "-fsS", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["onset"]
CMD ["serve"]
