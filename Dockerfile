FROM --platform=$BUILDPLATFORM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /gateway ./cmd/gateway

# Not scratch or Alpine: the program links to glibc, through which it loads libssl for Kerberos.
FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl libssl3 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group gateway \
 && install -d -o gateway -g gateway -m 700 /var/lib/kudu-gateway
COPY --from=build /gateway /usr/local/bin/gateway
USER 10001:10001
# The default --data-dir is gateway-data, under this volume.
WORKDIR /var/lib/kudu-gateway
VOLUME /var/lib/kudu-gateway
EXPOSE 8080 8081
ENTRYPOINT ["gateway"]
CMD ["serve"]
