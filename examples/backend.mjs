// A backend of your own: here a toy bench with one fixed aberration, whose sensor delivers observations.
//   pclb serve --config examples/backend.toml
const sleeper = new Int32Array(new SharedArrayBuffer(4));
const nowUs = () => Number(process.hrtime.bigint()) / 1000;

/** Called on the loop's thread, and on another if that dies or hangs. */
export function connect({ frameRateHz, delayFrames, mirror: { geometry } }, { tilt = 0 }) {
  const { actuatorMap, actuatorsAcross } = geometry;
  const aberration = Float32Array.from(
    actuatorMap,
    (present, cell) => present * tilt * ((cell % actuatorsAcross) / (actuatorsAcross - 1) - 0.5),
  );
  let shape = new Float32Array(actuatorMap.length);
  const onTheirWay = Array.from({ length: delayFrames - 1 }, () => shape);
  let [number, dueUs] = [0, nowUs()];

  return {
    mirror: {
      // The array is reused, so keep a copy. It is finite and within the stroke.
      write(command) {
        shape = command.slice();
      },
    },
    camera: {
      next(timeoutMs) {
        Atomics.wait(sleeper, 0, 0, Math.min(timeoutMs, (dueUs - nowUs()) / 1000));
        if (nowUs() < dueUs) return undefined;
        dueUs = nowUs() + 1e6 / frameRateHz;
        onTheirWay.push(shape);
        const pixels = onTheirWay.shift().map((value, cell) => -(value + aberration[cell]));
        return { number: number++, publishedUs: nowUs(), pixels };
      },
      isOverdue: () => nowUs() > dueUs,
    },
  };
}
