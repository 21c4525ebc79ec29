# From the repository's root: docker build -f docker/Dockerfile [--build-arg FLAVOUR=gpu] .
ARG FLAVOUR=cpu

FROM node:26-bookworm-slim AS build-cpu
WORKDIR /app
COPY . .
RUN npm ci

FROM build-cpu AS build-gpu
RUN npm run install:cuda

FROM build-${FLAVOUR} AS build
# The package has the runtime for two processors, and TensorFlow.js every build of itself.
RUN npm prune --omit=dev --ignore-scripts \
    && find vendor/onnxruntime/bin -mindepth 3 -maxdepth 3 ! -path "*/linux/$(node -p process.arch)" -exec rm -r {} + \
    && find node_modules \( -name '*.map' -o -name '*.d.ts' -o -path '*/@tensorflow/*' -name '*.fesm*' \) -type f -delete \
    && mkdir -p out/data && mv package.json bin dist presets vendor node_modules out/

FROM node:26-bookworm-slim AS base-cpu

FROM nvidia/cuda:12.6.3-cudnn-runtime-ubuntu24.04 AS base-gpu
# Node links against it.
RUN apt-get update && apt-get install -y --no-install-recommends libatomic1 && rm -r /var/lib/apt/lists
COPY --from=build /usr/local/bin/node /usr/local/bin/node

FROM base-${FLAVOUR}
COPY --from=build /app/out /app
COPY --from=build --chown=1000:1000 /app/out/data /pclb-data
RUN ln -s /app/bin/pclb.js /usr/local/bin/pclb
USER 1000
HEALTHCHECK --interval=10s --start-period=20s CMD ["node", "-e", "fetch('http://127.0.0.1:8470/healthz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["pclb"]
CMD ["serve", "--host", "0.0.0.0"]
