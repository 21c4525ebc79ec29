// The losses against the paper's equations, worked out here in plain numbers for networks that act on each cell alone.
import { expect, it } from 'vitest';
import type { Program } from '../compute/index.js';
import { dynamicsGradient, imitationGradient, policyGradient } from './losses.js';
import type { Task } from './objective.js';
import type { PolicyDescription } from './policy.js';
import { objectiveSettings } from './settings.js';
import { runOnce } from '../../tests/support/numbers.js';

// Four cells, of which the modes are the first two.
const modes = Float32Array.of(1, 0, 0, 0, 0, 1, 0, 0);
const basis = { count: 2, actuatorsAcross: 2, commands: modes, analysers: modes };
const [observationScale, actionScale, actionLimit, actionPenalty] = [0.5, 0.25, 0.2, 0.3];
const binding = { actuatorMap: '1111', unitNm: 1000, delayFrames: 2, frameRateHz: 1000, pupilImages: 0 };
const description: PolicyDescription = {
  history: 2,
  filters: 1,
  layers: 2,
  kernel: 1,
  leak: 1,
  actionLimit,
  observationScale,
  actionScale,
  binding,
  calibration: '',
};
const taskWith = (lossFloorNm: number): Task => ({
  basis,
  unitNm: 1000,
  settings: objectiveSettings.parse({ batch: 1, horizon: 2, ensemble: 2, actionPenalty, lossFloorNm }),
});

// A weight for each plane and a bias, then one weight and a bias.
const policy = [0.9, -0.3, 0.2, 0.05, 1.1, -0.02];
const models = [
  [0.8, 0.1, -0.4, -0.5, 0.01, 0.9, 0.03],
  [1.1, -0.2, -0.1, -0.3, -0.02, 1.2, 0],
];
function network(weights: number[], planes: number[]): number {
  const sum = planes.reduce((total, plane, index) => total + weights[index] * plane, weights[planes.length]);
  return weights.at(-2)! * Math.max(sum, 0.01 * sum) + weights.at(-1)!;
}

interface Cell {
  now: number;
  before: number;
  lastAction: number;
}
const scaled = ({ now, before, lastAction }: Cell): number[] => [
  now / observationScale,
  before / observationScale,
  lastAction / actionScale,
];
const act = (weights: number[], cell: Cell): number =>
  Math.max(-actionLimit, Math.min(actionLimit, actionScale * network(weights, scaled(cell))));
const predict = (weights: number[], cell: Cell, action: number): number =>
  observationScale * network(weights, [...scaled(cell), action / actionScale]);

// The first meets the limit on the action. The last two cells are outside the modes, and must not count.
const cells = [
  { now: 0.6, before: 0.2, lastAction: 0.1, action: 0.15, next: 0.4 },
  { now: 0.2, before: -0.1, lastAction: -0.05, action: -0.1, next: 0.1 },
];
const planesOf = (...names: (keyof (typeof cells)[number])[]): Float32Array =>
  Float32Array.from(names.flatMap((name) => [...cells.map((cell) => cell[name]), 3, -2]));
const batch = { observations: planesOf('before', 'now'), actions: planesOf('lastAction', 'action') };
const over = (term: (cell: (typeof cells)[number]) => number): number => term(cells[0]) + term(cells[1]);

function rollOut(weights: number[], start: Cell): number {
  let [cell, cost] = [start, 0];
  for (let step = 0; step < 2; step++) {
    const action = act(weights, cell);
    const now = (predict(models[0], cell, action) + predict(models[1], cell, action)) / 2;
    cost += now ** 2 + actionPenalty * action ** 2;
    cell = { now, before: cell.now, lastAction: action };
  }
  return cost / 2;
}

const cases = {
  'the dynamics (Eq. 11)': {
    program: dynamicsGradient,
    weights: models[0],
    variance: (weights: number[]) => over((cell) => (predict(weights, cell, cell.action) - cell.next) ** 2),
  },
  'the policy (Eq. 12)': {
    program: policyGradient,
    weights: policy,
    variance: (weights: number[]) => over((cell) => rollOut(weights, cell)),
  },
  imitation: {
    program: imitationGradient,
    weights: policy,
    variance: (weights: number[]) => over((cell) => (act(weights, cell) - cell.action - cell.next) ** 2),
  },
};

it.each(Object.entries(cases))(
  'gives the loss of %s and its gradient, plain and above a floor',
  async (_, { program, weights, variance }) => {
    for (const floorNm of [0, 100]) {
      const lossOf = (at: number[]): number =>
        floorNm ? Math.log(1 + variance(at) / (floorNm / 1000) ** 2) : variance(at) / observationScale ** 2;
      const slopes = weights.map(
        (weight, index) =>
          (lossOf(weights.with(index, weight + 1e-6)) - lossOf(weights.with(index, weight - 1e-6))) / 2e-6,
      );
      const given = {
        ...batch,
        next: planesOf('next'),
        outcome: planesOf('next'),
        ensemble: Float32Array.from(models.flat()),
      };
      const { loss, gradient } = await runOnce(program(description, taskWith(floorNm)) as Program, {
        ...given,
        weights: Float32Array.from(weights),
      });
      expect([...loss, ...gradient]).toEqual([lossOf(weights), ...slopes].map((value) => expect.closeTo(value, 4)));
    }
  },
);
