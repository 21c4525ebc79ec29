services:
  pclb:
    build: { args: { FLAVOUR: gpu } }
    command: [serve, --host, 0.0.0.0, --set, training.engine.name=cuda]
    gpus: all
