# For a bench's ImageStreamIO streams. PCLB_BENCH is a folder with bench.toml and the files that it names.
services:
  pclb:
    command: [serve, --host, 0.0.0.0, --preset, '${PCLB_PRESET:-ghost}', --config, /bench/bench.toml]
    environment:
      MILK_SHM_DIR: ${MILK_SHM_DIR:-/milk/shm}
    volumes:
      # At the same path, because named semaphores are named after it.
      - ${MILK_SHM_DIR:-/milk/shm}:${MILK_SHM_DIR:-/milk/shm}
      - ${PCLB_BENCH:?name the folder with bench.toml}:/bench:ro
    # Named semaphores lie in the host's /dev/shm, and readers claim them by process id.
    ipc: host
    # The group that may write the streams.
    group_add: ['${PCLB_GROUP:-1000}']
    pid: host
