# From the repository's root: docker build -f deploy/Dockerfile -t tailwater .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    GOOS=$TARGETOS GOARCH=$TARGETARCH make build VERSION=$VERSION && mkdir /data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /src/bin/tailwater /usr/local/bin/tailwater
COPY --from=build --chown=65532:65532 /data /var/lib/tailwater
USER 65532:65532
WORKDIR /var/lib/tailwater
EXPOSE 8470
ENTRYPOINT ["/usr/local/bin/tailwater"]
CMD ["run"]
