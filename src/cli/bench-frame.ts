// The loop's own controller and guard, timed back to back on one thread, over the same work as benchmarks/po4ao_torch.py.
import { Engine, Random } from '../compute/index.js';
import { nowUs } from '../hal/index.js';
import { policyOf, policyPrograms, untrainedAgent } from '../learning/index.js';
import { actuatorCells, type ModalBasis } from '../optics/index.js';
import { bindingOf, GuardedMirror, History, PolicyController } from '../rtc/index.js';
import { loadConfig } from '../runtime/index.js';
import { describeSimulatedBench } from '../sim-backend/index.js';
import { type CommonOptions, printResult } from './output.js';
import { Timings } from './timings.js';

const WARM_UP_FRAMES = 1000;
const TIMED_FRAMES = 5000;

export async function benchFrame(options: CommonOptions): Promise<void> {
  const config = loadConfig(options);
  const bench = describeSimulatedBench(config);
  const { actuatorMap, actuatorsAcross } = bench.mirror.geometry;
  const random = new Random(config.seed, 'benchmark');
  // The time does not depend on the values, so weights and modes are random and nothing needs calibrating.
  const matrix = (): Float32Array => random.normals(config.calibration.modes * actuatorMap.length, 1 / actuatorsAcross);
  const basis: ModalBasis = {
    count: config.calibration.modes,
    actuatorsAcross,
    commands: matrix(),
    analysers: matrix(),
  };
  const description = {
    ...config.policy,
    observationScale: 1,
    actionScale: 1,
    binding: bindingOf(bench),
    calibration: '',
  };
  const { recall, act } = policyPrograms(policyOf(untrainedAgent(description, 1, random)), basis);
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
  for (let frame = -WARM_UP_FRAMES; frame < TIMED_FRAMES; frame++) {
    const observation = random.normals(actuatorMap.length, 0.01);
    const startUs = nowUs();
    mirror.apply(await controller.act({ observation }), controller.leak, frame);
    const sentUs = nowUs();
    history.push(observation, mirror.action);
    await controller.prepareNext(history);
    if (frame < 0) continue;
    whole.add(nowUs() - startUs);
    toCommand.add(sentUs - startUs);
  }

  const size = {
    grid: actuatorsAcross,
    actuators: actuatorCells(actuatorMap).length,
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
