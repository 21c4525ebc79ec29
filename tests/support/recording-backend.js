// A linear bench without noise, which appends each command that its mirror takes to a file.
// Its faults are read from another file at every call, so that a test can set them from any thread or process.
import { appendFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const sleep = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
const nowUs = () => Number(process.hrtime.bigint()) / 1000;

export function connect({ frameRateHz, mirror: { geometry } }, { folder }) {
  const { actuatorMap, actuatorsAcross } = geometry;
  const faults = () => JSON.parse(readFileSync(join(folder, 'faults.json'), 'utf8'));
  const hangIn = (part) => {
    while (faults().hangs === part) sleep(10);
    return faults();
  };
  const lastTaken = () => {
    const bytes = readFileSync(join(folder, 'commands')).subarray(-4 * actuatorMap.length);
    return new Float32Array(Uint8Array.from(bytes).buffer);
  };
  const { isOff, isExclusive, isMute } = faults();
  if (isOff) throw new Error('the device is off');
  writeFileSync(join(folder, 'camera in use'), '', { flag: isExclusive ? 'wx' : 'w' });
  let [shape, writes] = [lastTaken(), 0];
  let [exposed, pixels, number, dueUs] = [shape, shape, 0, 0];

  return {
    mirror: {
      acquire: () => (isMute ? undefined : (shape = lastTaken())),
      write(command) {
        const { mostTotal = Infinity, mostStep = Infinity, busyEvery, says } = hangIn('mirror');
        if (says) console.log(says);
        if (++writes % busyEvery === 0) throw new Error('busy');
        if (command.reduce((sum, value) => sum + Math.abs(value), 0) > mostTotal) throw new Error('too much current');
        if (command.some((value, cell) => Math.abs(value - shape[cell]) > mostStep)) throw new Error('too fast');
        appendFileSync(join(folder, 'commands'), (shape = command.slice()));
      },
    },
    camera: {
      next(timeoutMs) {
        const { camera, tilt = 0.5 } = hangIn('camera');
        if (camera === 'throws') throw new Error('the camera is unplugged');
        if (camera === 'overstays') return void sleep(500);
        if (camera === 'spins') while (nowUs() < dueUs + 1e6 / frameRateHz);
        else sleep(camera === 'stops' ? timeoutMs : Math.min(timeoutMs, (dueUs - nowUs()) / 1000));
        if (camera === 'stops' || nowUs() < dueUs) return undefined;
        dueUs = nowUs() + 1e6 / frameRateHz;
        const error = (cell) => tilt * ((cell % actuatorsAcross) / (actuatorsAcross - 1) - 0.5);
        if (camera !== 'freezes') pixels = exposed.map((value, cell) => -actuatorMap[cell] * (value + error(cell)));
        exposed = shape;
        number += camera === 'spins' ? 2 : 1;
        return { number, publishedUs: nowUs(), pixels: camera === 'nan' ? pixels.map(() => NaN) : pixels };
      },
      isOverdue: () => false,
      close: () => rmSync(join(folder, 'camera in use'), { force: true }),
    },
  };
}
