# From the repository's root: docker build -f deploy/kubernetes/Dockerfile -t IMAGE .
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /wave ./examples/wave

# celer loads drivers at run time, so its programs need glibc: not Alpine, and not scratch.
FROM debian:bookworm-slim
COPY --from=build /wave /usr/local/bin/wave
USER 65534
WORKDIR /tmp
ENTRYPOINT ["wave"]
