// How much of a sensor offset the mirror holds on the simulated sky: `npx tsx benchmarks/offsets.ts STORE SEED R0 [integrator]`.
// Opposite offsets meet the same sky, so the atmosphere drops out of the difference of the mean commands.
import { dot, meanRow, rowsOf } from '../src/compute/index.js';
import { experimentConfig } from '../src/experiments/index.js';
import { ensureBootstrapped, onCalibratedSystem } from '../src/experiments/preparation.js';
import { policyOf } from '../src/learning/index.js';
import { learnOnline, OnlineAgent } from '../src/procedures/index.js';
import { Store } from '../src/store/index.js';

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
  return onCalibratedSystem(config, store, operation, async (system) => {
    const { count, analysers } = system.calibration!.basis;
    const { unitNm } = system.bench.mirror;
    await system.policy.use(policyOf(pretrained.state));
    await system.simulator.changeConditions({ skyName: 'offsets' });
    await system.light.select('sky');
    await system.dithering.hold(
      Float32Array.from({ length: count }, (_, mode) => (MODES.includes(mode) ? (sign * OFFSET_NM) / unitNm : 0)),
    );
    const agent = controller === 'policy' ? new OnlineAgent(system, pretrained) : undefined;
    await system.loop.close(
      agent ? { name: 'policy' } : { name: 'integrator', settings: config.integrator, reconstructor: 'linear' },
    );
    const means: Float32Array[] = [];
    async function* episodes(): AsyncGenerator<void> {
      while (means.length < EPISODES) {
        const span = await system.loop.call.passFrames(config.training.episodeFrames);
        means.push(
          meanRow(
            Array.from({ length: span.count }, (_, index) =>
              system.loop.telemetry.copy(span.first + index, 'command')!,
            ),
          ),
        );
        yield;
      }
      console.error(`optical gain ${system.dithering.opticalGain?.toFixed(2)}`);
    }
    if (agent) await learnOnline(system, agent, episodes());
    else for await (const _ of episodes()) await system.dithering.review();
    return rowsOf(analysers, system.loop.flat.length).map(
      (mode) => unitNm * dot(mode, meanRow(means.slice(SETTLING_EPISODES))),
    );
  });
}

const [up, down] = [await meanModesNm(1), await meanModesNm(-1)];
for (const mode of MODES) console.log(`mode ${mode}: ${((up[mode] - down[mode]) / (2 * OFFSET_NM)).toFixed(2)}`);
