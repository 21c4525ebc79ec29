# From the repository's root: docker build -f docker/Dockerfile [--target gpu] .

FROM node:24-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts
# The runtime ships every platform's binaries, and TensorFlow.js every build of itself.
RUN find node_modules/onnxruntime-node/bin -mindepth 3 -maxdepth 3 ! -path "*/linux/$(node -p process.arch)" -exec rm -r {} + \
    && find node_modules \( -name '*.map' -o -name '*.d.ts' -o -path '*/@tensorflow/*' -name '*.fesm*' \) -type f -delete
RUN mkdir -p out/data && mv package.json bin dist presets node_modules out/

FROM build AS build-cuda
RUN cd out && npm run install:cuda

FROM nvidia/cuda:12.6.3-cudnn-runtime-ubuntu24.04 AS gpu
COPY --from=build /usr/local/bin/node /usr/local/bin/node
COPY --from=build-cuda /app/out /app
COPY --from=build --chown=1000:1000 /app/out/data /pclb-data
RUN ln -s /app/bin/pclb.js /usr/local/bin/pclb
USER 1000
HEALTHCHECK --interval=10s --start-period=20s CMD ["node", "-e", "fetch('http://127.0.0.1:8470/healthz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["pclb"]
CMD ["serve", "--host", "0.0.0.0", "--set", "training.engine.name=cuda"]

FROM node:24-bookworm-slim AS cpu
COPY --from=build /app/out /app
COPY --from=build --chown=1000:1000 /app/out/data /pclb-data
RUN ln -s /app/bin/pclb.js /usr/local/bin/pclb
USER 1000
HEALTHCHECK --interval=10s --start-period=20s CMD ["node", "-e", "fetch('http://127.0.0.1:8470/healthz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["pclb"]
CMD ["serve", "--host", "0.0.0.0"]
