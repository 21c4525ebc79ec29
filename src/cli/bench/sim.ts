// Closed-loop frames on one thread, over the work of benchmarks/hcipy_fps.py and the Strehl ratio besides.
import { FrameEngine } from '../../compute/index.js';
import { loadConfig } from '../../config/index.js';
import { createIntegrator, integratorProgram } from '../../controllers/index.js';
import { GuardedMirror, reconstructionProgram } from '../../rtc/index.js';
import { Simulator } from '../../sim-backend/index.js';
import { takeRole } from '../../threads/index.js';
import { type CommonOptions, printResult } from '../output.js';
import { randomSetup } from './setup.js';

const [WARM_UP_MS, TIMED_MS] = [500, 3000];

export async function benchSim(options: CommonOptions): Promise<void> {
  const config = loadConfig(options);
  const { bench, calibration, basis } = randomSetup(config);
  const [simulator, engine] = [await Simulator.create(config), new FrameEngine(config.loop.engine)];
  const reconstructor = await engine.compile(reconstructionProgram(calibration, bench.camera));
  const step = await engine.compile(integratorProgram(basis));
  const integrator = createIntegrator(config.integrator, { step }, { modes: basis.count });
  const mirror = new GuardedMirror({ write: () => undefined }, bench.mirror);
  await simulator.change({ source: 'sky' });
  takeRole('simulator', 'lockstep');

  async function rateOver(milliseconds: number): Promise<number> {
    const startMs = performance.now();
    let frames = 0;
    for (; performance.now() - startMs < milliseconds; frames++) {
      const observed = await reconstructor.run(await simulator.expose(mirror.command));
      mirror.apply(await integrator.act(observed), integrator.leak, frames);
    }
    return (1000 * frames) / (performance.now() - startMs);
  }
  await rateOver(WARM_UP_MS);
  const framesPerS = await rateOver(TIMED_MS);
  printResult(options, { sim: { framesPerS } }, `${framesPerS.toFixed(1)} frames/s`);
}
