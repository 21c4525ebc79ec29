services:
  pclb:
    build: { target: gpu }
    gpus: all
