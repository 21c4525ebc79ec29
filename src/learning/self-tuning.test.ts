import { expect, it } from 'vitest';
import { FrameEngine, mean, Random } from '../compute/index.js';
import { FEATURES, isStable, SERIES } from './predictive-filter.js';
import { momentsProgram, SelfTuner } from './self-tuning.js';

const MODES = 3;
const FRAMES = 6000;

interface Plant {
  /** Of an autoregression with unit innovations. */
  poles: number[];
  delayFrames: number;
  opticalGain: number;
}

/** The residual's variance over the last third. Each mode has a disturbance of its own. */
async function closedOn({ poles, delayFrames, opticalGain }: Plant): Promise<number> {
  const tuning = { gain: 0.2, leak: 0.95, regularisation: 1e-4, memoryFrames: 1200, delayFrames };
  const tuner = new SelfTuner(MODES, await new FrameEngine().compile(momentsProgram(MODES)), tuning);
  const [random, series] = [new Random(1), new Float32Array(SERIES * MODES)];
  const [observation, action] = [series.subarray(0, MODES), series.subarray(MODES, 2 * MODES)];
  const [disturbances, corrections] = [poles.length, delayFrames].map((length) =>
    Array.from({ length }, () => new Float32Array(MODES)),
  );
  const squares: number[] = [];
  for (let frame = 0; frame < FRAMES; frame++) {
    const past = (mode: number): number => poles.reduce((sum, pole, lag) => sum + pole * disturbances[lag][mode], 0);
    disturbances.unshift(random.normals(MODES).map((innovation, mode) => innovation + past(mode)));
    const residual = disturbances[0].map((value, mode) => value - corrections[delayFrames - 1][mode]);
    observation.set(residual.map((value) => opticalGain * value));
    tuner.act(observation, action);
    corrections.unshift(action.map((step, mode) => tuning.leak * corrections[0][mode] + step));
    [disturbances.length, corrections.length] = [poles.length, delayFrames];
    await tuner.learn(series);
    if (frame >= (2 * FRAMES) / 3) squares.push(...residual.map((value) => value ** 2));
  }
  return mean(squares);
}

/** No controller can take away the innovations that came within the delay. */
function leastVariance({ poles, delayFrames }: Plant): number {
  const response = [1];
  while (response.length < delayFrames)
    response.unshift(poles.reduce((sum, pole, lag) => sum + pole * (response.at(lag) ?? 0), 0));
  return response.reduce((sum, value) => sum + value ** 2, 0);
}

// 48 Hz at 1 kHz.
const VIBRATION = [2 * 0.99 * Math.cos(0.3), -(0.99 ** 2)];

// The ridge costs most where the weights must be large.
it.each<[string, Plant, number]>([
  ['a drift', { poles: [0.99], delayFrames: 2, opticalGain: 1 }, 1.05],
  ['a drift, with a delay of 4', { poles: [0.99], delayFrames: 4, opticalGain: 1 }, 1.05],
  ['a vibration', { poles: VIBRATION, delayFrames: 2, opticalGain: 1 }, 1.35],
  ['a vibration that the sensor under-reads', { poles: VIBRATION, delayFrames: 2, opticalGain: 0.6 }, 1.35],
])('comes near the least variance for %s', async (_, plant, most) => {
  const excess = (await closedOn(plant)) / leastVariance(plant);
  expect(excess).toBeGreaterThan(0.95);
  expect(excess).toBeLessThan(most);
});

it.each([1, 2, 3, 5])("finds an integrator's limit of stability for a delay of %i", (delayFrames) => {
  // For the optical gain of 0.7 that it is held to.
  const limit = (2 * Math.sin(Math.PI / (4 * delayFrames - 2))) / 0.7;
  const holds = (gain: number) => isStable(new Float64Array(FEATURES).with(0, gain), { leak: 1, delayFrames });
  expect([holds(0.95 * limit), holds(1.05 * limit)]).toEqual([true, false]);
});
