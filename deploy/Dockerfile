# From the top of the checkout: docker build -f deploy/Dockerfile -t caravan .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build make build agents

FROM debian:13-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 7170 --user-group --home-dir /var/lib/caravan caravan \
    && install -d -o caravan -g caravan -m 700 /var/lib/caravan /var/lib/caravan/images
COPY --from=build /src/bin/caravan* /usr/local/bin/
USER 7170:7170
ENV CARAVAN_HOME=/var/lib/caravan
EXPOSE 7170 7173
ENTRYPOINT ["caravan-worker"]
