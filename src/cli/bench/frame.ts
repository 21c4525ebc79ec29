// One frame on one thread, back to back and paced at the bench's rate, where the core and its caches go cold in between.
import {
  describeTimings,
  FrameEngine,
  mapValues,
  median,
  type Quantiles,
  sizeOf,
  Timings,
} from '../../compute/index.js';
import { type Config, loadConfig } from '../../config/index.js';
import { buildNetwork, History, loadNetwork, type PolicyController } from '../../controllers/index.js';
import { block, type Frame, nowUs } from '../../hal/index.js';
import { policyOf } from '../../learning/index.js';
import {
  createTelemetry,
  Custody,
  GuardedMirror,
  Interlock,
  Loop,
  reconstructionProgram,
  soundBench,
} from '../../rtc/index.js';
import { collectorInSlack, takeRole } from '../../threads/index.js';
import { type CommonOptions, printResult } from '../output.js';
import { randomSetup } from './setup.js';

const WARM_UP_US = 400_000;
const TIMED_US = 1_200_000;

type Setup = ReturnType<typeof randomSetup>;
/** Runs a frame, and gives its µs up to the command and up to the end of the deferred work. */
type Work = () => Promise<Record<'toCommand' | 'whole', number>>;

const controllerOf = ({ agent, basis }: Setup, engine: FrameEngine): Promise<PolicyController> =>
  loadNetwork(buildNetwork(policyOf(agent), basis, engine.settings), engine);

/** The same work as benchmarks/po4ao_torch.py. */
async function fromObservation({ bench, random }: Setup, controller: PolicyController): Promise<Work> {
  const mirror = new GuardedMirror({ write: () => undefined }, bench.mirror);
  const history = new History(mirror.command.length);
  await controller.prepareNext(history);
  return async () => {
    const observation = random.normals(mirror.command.length, 0.01);
    const startUs = nowUs();
    mirror.apply(await controller.act({ observation }), controller.leak, 0);
    const toCommand = nowUs() - startUs;
    history.push(observation, mirror.action);
    await controller.prepareNext(history);
    return { toCommand, whole: nowUs() - startUs };
  };
}

/** The loop itself, with its reconstruction, guard and records, on a camera that always has a frame. */
async function fromPixels(
  setup: Setup,
  controller: PolicyController,
  engine: FrameEngine,
  { guard }: Config,
): Promise<Work> {
  const { bench: description, calibration, agent, random } = setup;
  const pixels = random.normals(sizeOf(description.camera.shape), 10).map((noise) => 1000 + noise);
  const frame: Frame = { number: -1, publishedUs: 0, pixels };
  const bench = {
    description,
    mirror: { write: () => undefined },
    camera: { next: () => frame, isOverdue: () => false },
  };
  const interlock = new Interlock(
    bench,
    soundBench(true),
    Custody.create(calibration.bundle.flat.length),
    () => undefined,
  );
  const parts = { bench, interlock, telemetry: createTelemetry(description, 2), flat: calibration.bundle.flat };
  const loop = new Loop({ ...parts, guard: { ...guard, saturatedShare: 1 } }, (trip) => {
    throw trip;
  });
  loop.reconstructor = await engine.compile(
    reconstructionProgram(calibration, description.camera, agent.reconstructor),
  );
  if (agent.reconstructor) loop.dither.plan = { shapes: [random.normals(parts.flat.length)], share: 0.1 };
  await loop.drive(controller);
  return async () => {
    pixels[++frame.number % pixels.length] += 1;
    const startUs = nowUs();
    await loop.step('closed');
    return { toCommand: loop.record.computeUs, whole: nowUs() - startUs };
  };
}

async function timed(work: Work, periodUs: number): Promise<Record<'toCommand' | 'whole', Quantiles>> {
  const timings = { toCommand: new Timings(), whole: new Timings() };
  const [collect, timedFromUs] = [collectorInSlack(), nowUs() + WARM_UP_US];
  for (let count = 0; count === 0 || nowUs() < timedFromUs + TIMED_US;) {
    const startUs = nowUs();
    const { toCommand, whole } = await work();
    const collectUs = collect();
    if (startUs > timedFromUs) {
      count++;
      timings.toCommand.add(toCommand);
      timings.whole.add(whole + collectUs);
    }
    block((startUs + periodUs - nowUs()) / 1000);
  }
  return mapValues(timings, (timing) => timing.quantiles());
}

export async function timeWarmUp(config: Config): Promise<Record<'firstUs' | 'laterUs', number>> {
  const setup = randomSetup(config);
  const runs = async (): Promise<number[]> => {
    const work = await fromObservation(setup, await controllerOf(setup, new FrameEngine(config.loop.engine)));
    const times: number[] = [];
    while (times.length < 50) times.push((await work()).toCommand);
    return times;
  };
  // The first policy also pays for compiling the JavaScript.
  await runs();
  const times = await runs();
  return { firstUs: Math.round(times[0]), laterUs: Math.round(median(times)) };
}

export async function benchFrame(options: CommonOptions): Promise<void> {
  const config = loadConfig(options);
  const setup = randomSetup(config);
  const engine = new FrameEngine(config.loop.engine);
  const controller = await controllerOf(setup, engine);
  const works = [await fromObservation(setup, controller), await fromPixels(setup, controller, engine, config)];
  const periodUs = 1e6 / config.bench.frameRateHz;
  takeRole('loop', 'lockstep');
  const [policy, pacedPolicy] = [await timed(works[0], 0), await timed(works[0], periodUs)];
  const [loop, pacedLoop] = [await timed(works[1], 0), await timed(works[1], periodUs)];

  const figures = (fromObserved: typeof policy, fromCamera: typeof loop) => ({
    frame: fromObserved.toCommand,
    withDeferredWork: fromObserved.whole,
    fromPixels: fromCamera.toCommand,
    wholeFrame: fromCamera.whole,
  });
  const lines = (
    title: string,
    { frame, withDeferredWork, fromPixels: fromCamera, wholeFrame }: ReturnType<typeof figures>,
  ): string[] => [
    title,
    `  observation to command:  ${describeTimings(frame)}`,
    `  with the deferred work:  ${describeTimings(withDeferredWork)}`,
    `  camera frame to command: ${describeTimings(fromCamera)}`,
    `  the loop's whole frame:  ${describeTimings(wholeFrame)}`,
  ];
  const [backToBack, paced] = [figures(policy, loop), figures(pacedPolicy, pacedLoop)];
  const { history, filters } = config.policy;
  const size = {
    grid: config.mirror.actuatorsAcross,
    actuators: setup.bench.mirror.actuators.length,
    history,
    filters,
  };
  const text = [
    `${size.grid} × ${size.grid} grid, ${size.actuators} actuators, history ${history}, ${filters} filters`,
    ...lines('Back to back', backToBack),
    ...lines(`Paced at ${config.bench.frameRateHz} Hz`, paced),
  ];
  printResult(options, { size, ...backToBack, paced }, text.join('\n'));
}
