// Entry point of the process that runs a network on made-up frames, and times it.
import { FrameEngine, type FrameEngineSettings, Random, sizeOf } from '../../compute/index.js';
import { History, loadNetwork } from '../../controllers/index.js';
import { type BenchDescription, nowUs } from '../../hal/index.js';
import type { PolicyBuild } from '../../rtc/index.js';
import { flushDenormals } from '../../threads/index.js';

const FRAMES = 400;
const LONGEST_US = 1e6;
const OBSERVATION_NM = 50;
// Other threads share the cores, and the loop's would not wait for them.
const TIME_QUANTILE = 0.05;

export interface CheckRequest {
  build: PolicyBuild;
  bench: BenchDescription;
  engine: FrameEngineSettings;
}

export type CheckResult = { frameUs: number } | { problem: string };

async function check({ build, bench, engine: settings }: CheckRequest): Promise<CheckResult> {
  const engine = new FrameEngine(settings);
  const controller = await loadNetwork(build.network, engine);
  const reconstructor = await engine.load(build.reconstructor as Exclude<PolicyBuild['reconstructor'], 'same'>);
  const cells = bench.mirror.geometry.actuatorMap.length;
  const [history, random, times] = [new History(cells), new Random(1), [] as number[]];
  const pixels = random.normals(sizeOf(bench.camera.shape), 10).map((noise) => 10_000 + noise);
  for (let spentUs = 0; times.length < FRAMES && (times.length < 3 || spentUs < LONGEST_US); spentUs += times.at(-1)!) {
    // The first is that of a perfect wavefront, by whose size a network might divide.
    const observation = random.normals(cells, times.length === 0 ? 0 : OBSERVATION_NM / bench.mirror.unitNm);
    const startUs = nowUs();
    await reconstructor.run({ pixels });
    await controller.prepareNext(history);
    const action = await controller.act({ observation });
    times.push(nowUs() - startUs);
    if (!action.every(Number.isFinite))
      return { problem: `its action is not finite, in frame ${times.length} of a trial run` };
    // No mirror answers these actions, so they are kept from building up.
    history.push(observation, random.normals(cells, OBSERVATION_NM / bench.mirror.unitNm));
  }
  for (const executable of [reconstructor, ...controller.executables]) await executable.release();
  return { frameUs: times.sort((a, b) => a - b)[Math.floor(TIME_QUANTILE * times.length)] };
}

flushDenormals();
process.on('message', (request: CheckRequest) => {
  const failed = (error: Error): CheckResult => {
    const { message } = (error.cause as Error | undefined) ?? error;
    return { problem: `it cannot be run: ${message.replaceAll(/\/onnxruntime_src\S*|\s+/g, ' ').slice(0, 400)}` };
  };
  void check(request)
    .catch(failed)
    .then((result) => process.send!(result));
});
