FROM --platform=$BUILDPLATFORM golang:1.26-alpine AS build
WORKDIR /src
ENV CGO_ENABLED=0 GOTOOLCHAIN=auto
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/console ./cmd/console

# Alpine brings the public CA certificates, and wget for health checks.
FROM alpine:3.22
RUN adduser -D -H -u 10001 tidemark && mkdir -m 700 /data && chown tidemark:tidemark /data
COPY --from=build /out/console /usr/local/bin/console
USER 10001:10001
ENV TIDEMARK_LISTEN=0.0.0.0:8080 TIDEMARK_DATA_DIR=/data
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["console"]
CMD ["serve"]
