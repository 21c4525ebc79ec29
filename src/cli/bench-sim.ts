// The simulator's frames, back to back on one thread: sky, mirror, sensor, noise and Strehl ratio.
import { loadConfig } from '../runtime/index.js';
import { Simulator } from '../sim-backend/index.js';
import { type CommonOptions, printResult } from './output.js';

const [WARM_UP_MS, TIMED_MS] = [500, 3000];

export async function benchSim(options: CommonOptions): Promise<void> {
  const config = loadConfig(options);
  const simulator = await Simulator.create(config);
  const command = new Float32Array(config.mirror.actuatorsAcross ** 2);
  await simulator.change({ source: 'sky' });
  async function rateOver(milliseconds: number): Promise<number> {
    const startMs = performance.now();
    let frames = 0;
    for (; performance.now() - startMs < milliseconds; frames++) await simulator.expose(command);
    return (1000 * frames) / (performance.now() - startMs);
  }
  await rateOver(WARM_UP_MS);
  const framesPerS = await rateOver(TIMED_MS);
  printResult(options, { sim: { framesPerS } }, `${framesPerS.toFixed(1)} frames/s`);
}
