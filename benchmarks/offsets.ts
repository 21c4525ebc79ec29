// How much of a sensor offset the mirror holds on the simulated sky: `npx tsx benchmarks/offsets.ts STORE SEED R0 [integrator]`.
// Opposite offsets meet the same sky, so the atmosphere drops out of the difference of the mean commands.
import { dot, meanRow, rowsOf } from '../src/compute/index.js';
import { policyOf } from '../src/learning/index.js';
import { experimentConfig, Store } from '../src/runtime/index.js';
import { ensureBootstrapped, onCalibratedRig } from '../src/runtime/preparation.js';
import { OnlineLearning } from '../src/runtime/procedures/online-learning.js';

const MODES = [2, 40, 100];
const OFFSET_NM = 30;
const [EPISODES, SETTLING_EPISODES] = [20, 4];

const [data, seed, r0M, controller = 'policy'] = process.argv.slice(2);
const [store, config] = [
  new Store(data),
  experimentConfig('pclb', { set: [`seed=${seed}`, `simulator.sky.r0M=${r0M}`] }),
];
const operation = { signal: new AbortController().signal, report: () => undefined };
const pretrained = await ensureBootstrapped(config, store, operation);

function meanModesNm(sign: number): Promise<number[]> {
  return onCalibratedRig(config, store, operation, async (rig) => {
    const { count, analysers } = rig.calibration!.basis;
    const { unitNm } = rig.bench.mirror;
    await rig.usePolicy(policyOf(pretrained.state));
    await rig.backend.changeConditions({ skyName: 'offsets' });
    await rig.selectSource('sky');
    await rig.dithering.hold(
      Float32Array.from({ length: count }, (_, mode) => (MODES.includes(mode) ? (sign * OFFSET_NM) / unitNm : 0)),
    );
    const learning = controller === 'policy' ? new OnlineLearning(rig, pretrained) : undefined;
    await rig.close(
      learning ? { name: 'policy' } : { name: 'integrator', settings: config.integrator, reconstructor: 'linear' },
    );
    const means: Float32Array[] = [];
    while (means.length < EPISODES) {
      const span = await rig.passFrames(config.training.episodeFrames);
      means.push(
        meanRow(Array.from({ length: span.count }, (_, index) => rig.telemetry.copy(span.first + index, 'command')!)),
      );
      await (learning?.update() ?? rig.dithering.review());
    }
    console.error(`optical gain ${rig.dithering.opticalGain?.toFixed(2)}`);
    await learning?.stop();
    return rowsOf(analysers, rig.flat.length).map(
      (mode) => unitNm * dot(mode, meanRow(means.slice(SETTLING_EPISODES))),
    );
  });
}

const [up, down] = [await meanModesNm(1), await meanModesNm(-1)];
for (const mode of MODES) console.log(`mode ${mode}: ${((up[mode] - down[mode]) / (2 * OFFSET_NM)).toFixed(2)}`);
