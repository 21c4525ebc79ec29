// The loop's own controller and guard, timed back to back on one thread, over the same work as benchmarks/po4ao_torch.py.
import { Engine } from '../compute/index.js';
import { nowUs } from '../hal/index.js';
import { policyOf, policyPrograms } from '../learning/index.js';

import { GuardedMirror, History, PolicyController } from '../rtc/index.js';
import { loadConfig } from '../runtime/index.js';
import { randomSetup } from './bench-setup.js';
import { type CommonOptions, printResult } from './output.js';
import { Timings } from './timings.js';

const WARM_UP_MS = 500;
const TIMED_MS = 1500;

export async function benchFrame(options: CommonOptions): Promise<void> {
  const config = loadConfig(options);
  const { bench, random, basis, agent } = randomSetup(config);
  const { actuatorMap, actuatorsAcross } = bench.mirror.geometry;
  const { description } = agent;
  const { recall, act } = policyPrograms(policyOf(agent), basis);
  const engine = new Engine({ ...config.loop.engine, threads: 1 });
  const controller = new PolicyController(
    description.leak,
    description.history,
    await engine.compile(recall),
    await engine.compile(act),
  );
  const mirror = new GuardedMirror({ write: () => undefined }, bench.mirror);
  const history = new History(actuatorMap.length);

  const [toCommand, whole] = [new Timings(), new Timings()];
  await controller.prepareNext(history);
  const timedFromMs = performance.now() + WARM_UP_MS;
  for (let frame = 0, timed = 0; timed === 0 || performance.now() < timedFromMs + TIMED_MS; frame++) {
    const observation = random.normals(actuatorMap.length, 0.01);
    const startUs = nowUs();
    mirror.apply(await controller.act({ observation }), controller.leak, frame);
    const sentUs = nowUs();
    history.push(observation, mirror.action);
    await controller.prepareNext(history);
    if (frame === 0 || performance.now() < timedFromMs) continue;
    timed++;
    whole.add(nowUs() - startUs);
    toCommand.add(sentUs - startUs);
  }

  const size = {
    grid: actuatorsAcross,
    actuators: bench.mirror.actuators.length,
    history: description.history,
    filters: description.filters,
  };
  printResult(
    options,
    { size, frame: toCommand.quantiles(), withDeferredWork: whole.quantiles() },
    [
      `${size.grid} × ${size.grid} grid, ${size.actuators} actuators, history ${size.history}, ${size.filters} filters`,
      `observation to command: ${toCommand.describe()}`,
      `with the deferred work: ${whole.describe()}`,
    ].join('\n'),
  );
}
