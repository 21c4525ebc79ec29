import { describe, expect, it } from 'vitest';
import { TINY } from '../../tests/support/pclb.js';
import { InputError } from '../errors.js';
import { type GridOptions, gridOf } from './grid.js';
import { parseAxes } from './vary.js';

const grid = (vary: string[], more: Partial<GridOptions> = {}) =>
  gridOf({ config: TINY, data: '', controllers: ['integrator'], r0: [0.1], seeds: [1], vary, ...more });

it('crosses every axis, and gives each run the settings that its value implies', () => {
  const runs = grid(['simulator.sensor.modulation=0,3', 'reconstructor.kind=auto,linear'], { seeds: [1, 2] });
  expect(
    runs.map(({ config }) => [config.seed, config.bootstrap.expertGain[0] === 0, config.simulator.sensor.modulation]),
  ).toEqual([1, 2].flatMap((seed) => [false, true].flatMap((isPapers) => [0, 3].map((by) => [seed, isPapers, by]))));
  expect(runs[1].file).toBe('integrator_reconstructor.kind-auto_simulator.sensor.modulation-3_r0-0.1_seed-1.json');
});

it('names the files of a plain comparison as it always has, so that one resumes', () => {
  expect(grid([]).map(({ file }) => file)).toEqual(['integrator_r0-0.1_seed-1.json']);
});

it('takes r0 and the seeds from --vary in place of the defaults', () => {
  const runs = grid(['simulator.sky.r0M=0.2,.3', 'seed=7'], { r0: undefined, seeds: undefined });
  expect(runs.map(({ file }) => file)).toEqual(['integrator_r0-0.2_seed-7.json', 'integrator_r0-0.3_seed-7.json']);
});

it.each([
  ['[0, 1],[0.5,0]', ['[0, 1]', '[0.5,0]']],
  ['[],[{episode = 2, r0M = 0.1}]', ['[]', '[{episode = 2, r0M = 0.1}]']],
  [`"a,b].fits", 'c,d.fits',""`, ['"a,b].fits"', `'c,d.fits'`, '""']],
  ["ann's.fits,bob's=1.fits", ["ann's.fits", "bob's=1.fits"]],
])('splits %s only between its values', (text, values) => {
  expect(parseAxes([`seed=${text}`], [])[0].values).toEqual(values);
});

it('gives every value and name a short, plain file name of its own, even where case is ignored', () => {
  const texts = ['a', 'A', 'a/b', 'a b', '../a-b', 'é', 'è', `x${'z'.repeat(70)}`, `y${'z'.repeat(70)}`];
  const long = ['simulator.errors.telescopeNm', 'simulator.errors.scienceNm', 'simulator.errors.sensorNm'].map(
    (key) => `${key}=[${'10, '.repeat(20)}10]`,
  );
  const files = [
    ...texts.flatMap((name) => grid([], { name })),
    ...grid([...long, 'training.replayEpisodes=10,20'], { name: texts.at(-1) }),
  ].map(({ file }) => file);
  expect(new Set(files.map((file) => file.toLowerCase())).size).toBe(texts.length + 2);
  for (const file of files) expect(file).toMatch(/^\w[\w.-]{1,210}$/);
});

describe('bad input', () => {
  const hundred = Array.from({ length: 100 }, (_, value) => value).join();
  it.each<[string[], Partial<GridOptions>, string]>([
    [['modulation=0,3'], {}, 'the nearest is simulator.sensor.modulation'],
    [['policy.filters'], {}, 'needs path.to.key=A,B,C'],
    [['policy.filters=8,many'], {}, 'policy.filters is "many"'],
    [['policy.filters=8,,16'], {}, 'an empty value'],
    [['bootstrap.r0M=[0.1,0.2],[0.1'], {}, 'a bracket without its partner'],
    [['policy.leak=0.9,0.90'], {}, 'the same runs for policy.leak=0.9 as for policy.leak=0.90'],
    [['bench.clock=realtime,lockstep'], {}, 'the same runs'],
    [['seed=1,1.0'], { seeds: undefined }, 'has 1.0 twice'],
    [['seed=one'], { seeds: undefined }, 'needs numbers'],
    [['policy.filters=8', 'policy.filters=16'], {}, 'given twice'],
    [['policy.filters=8,16'], { set: ['policy.filters = 8'] }, 'both --vary and --set'],
    [['policy.filters=8,16'], { set: ['policy={filters=8}'] }, 'both --vary and --set'],
    [['simulator.sky.r0M=0.2'], {}, 'both --vary and --r0'],
    [['seed=2'], {}, 'both --vary and --seeds'],
    [['experiment.episodes=2'], { episodes: 3 }, 'both --vary and --episodes'],
    [['simulator.sensor.kind=pyramid,ideal'], {}, 'only for --controller ideal'],
    [['experiment.episodes=4,2'], { set: ['experiment.changes=[{episode=3}]'] }, 'the run has 2'],
    [['calibration.basisFile="",lost.fits'], {}, 'lost.fits does not exist'],
    [[`policy.filters=${hundred}`, `training.policySteps=${hundred}`], {}, '10000 runs, over the limit'],
    [[], { name: 'red \u001b[31m' }, '--name must be'],
  ])('is refused with its cause: case %#', (vary, more, cause) => {
    expect(() => grid(vary, more)).toThrow(expect.toSatisfy((error) => error instanceof InputError));
    expect(() => grid(vary, more)).toThrow(cause);
  });
});
