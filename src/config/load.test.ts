import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { expect, it } from 'vitest';
import { InputError } from '../errors.js';
import { experimentConfig } from '../experiments/index.js';
import { loadConfig } from './load.js';
import { emptyFolder } from '../../tests/support/folders.js';

function saved(content: string | Uint8Array): string {
  const path = join(emptyFolder(), 'bench.toml');
  writeFileSync(path, content);
  return path;
}

it('puts --set over the file, and the file over the preset', () => {
  const config = saved('[bench]\ndiameterM = 7\ndelayFrames = 3\n');
  const { bench } = loadConfig({ preset: 'vlt', config, set: ['bench.delayFrames=4', 'bench.obstruction=.2'] });
  expect(bench).toMatchObject({ clock: 'lockstep', diameterM: 7, delayFrames: 4, obstruction: 0.2 });
});

it('reads a file from Windows like a clean one', () => {
  const text = '# Côte d’Azur\n[simulator.sky]\nr0M = 0.07\n';
  expect(loadConfig({ config: saved(`\uFEFF${text.replaceAll('\n', '\r\n')}`) })).toEqual(
    loadConfig({ config: saved(text) }),
  );
});

it('reads back what `pclb config` prints', () => {
  const config = loadConfig({ preset: 'vlt' });
  expect(loadConfig({ config: saved(stringify(config)) })).toEqual(config);
});

it("blows each of GHOST's nine layers at its published speed", () => {
  const { layers, windMPerS } = loadConfig({ preset: 'ghost-sim' }).simulator.sky;
  const moment = layers.reduce((sum, { weight, relativeSpeed }) => sum + weight * relativeSpeed ** (5 / 3), 0);
  expect([layers.length, moment ** (3 / 5)]).toEqual([9, expect.closeTo(windMPerS, 2)]);
});

it.each([
  ['simulator.sky.r0=0.1', 'unknown setting "simulator.sky.r0"; the nearest is simulator.sky.r0M'],
  ['simulater.sky.magnitude=3', 'the nearest is simulator.sky.magnitude'],
  ['magnitude=3', 'the nearest is'],
  ['__proto__.seed=3', 'unknown setting'],
  ['simulator.sky.r0M=-1', 'simulator.sky.r0M is -1: Too small'],
  ['simulator.sky.r0M=nan', 'simulator.sky.r0M is NaN'],
  ['simulator.sky.r0M=0,07', 'simulator.sky.r0M is "0,07"'],
  ['bench.clock=fast', '"realtime"|"lockstep"'],
  ['simulator.sensor.binning=5', 'not a multiple of simulator.sensor.binning 5'],
  ['hardware.backend=streams', "needs the real mirror's mirror.strokeMin, mirror.strokeMax, mirror.unitNm"],
  ['simulator.sensor.separation=1.9', 'whole detector pixels'],
  ['mirror.actuatorsAcross=65', 'mirror.actuatorsAcross is 65: Too big'],
  ['training.replayEpisodes', 'needs path.to.key=VALUE'],
])('refuses --set %s by name', (setting, message) => {
  expect(() => loadConfig({ set: [setting] })).toThrow(InputError);
  expect(() => loadConfig({ set: [setting] })).toThrow(message);
});

it('takes a mirror of 64 across, unless its calibration would be too large to read again', () => {
  const large = (pixels: number): string[] => [
    ...['actuatorsAcross=64', 'unitNm=3500', 'strokeMin=-1', 'strokeMax=1'].map((setting) => `mirror.${setting}`),
    'calibration.modes=2600',
    'hardware.backend=streams',
    `hardware.frameShape=[${pixels},${pixels}]`,
  ];
  expect(loadConfig({ set: large(240) }).mirror.actuatorsAcross).toBe(64);
  expect(() => loadConfig({ set: large(400) })).toThrow('2600 modes needs 3256 MiB, over the limit of 2047');
});

it('names the line of a TOML mistake, and a file that is missing or not UTF-8', () => {
  expect(() => loadConfig({ config: saved('seed = 1\nseed = = 2') })).toThrow('bench.toml, line 2');
  expect(() => loadConfig({ config: 'nowhere.toml' })).toThrow('cannot read nowhere.toml: no such file');
  expect(() => loadConfig({ config: saved(Buffer.from('\uFEFFseed = 1', 'utf16le')) })).toThrow('not UTF-8');
});

it("gives the paper's method with a linear reconstructor, under what the user set", () => {
  const { bootstrap, supervision, training } = experimentConfig('pclb-linear', { set: ['training.policySteps=3'] });
  expect([bootstrap.rounds, bootstrap.expertGain, supervision.enabled, training.policySteps]).toEqual([
    1,
    [0, 1],
    false,
    3,
  ]);
});

it('does not tune an integrator setting that the user gave', () => {
  const { tuning } = loadConfig({ set: ['integrator.gain=0.4'] }).experiment;
  expect(tuning.gains).toEqual([0.4]);
  expect(tuning.leaks.length).toBeGreaterThan(1);
});

it("supervises the paper's method on a server, though not in an experiment", () => {
  const sources = { set: ['reconstructor.kind=linear'] };
  expect(
    [
      loadConfig(sources),
      experimentConfig('pclb', sources),
      experimentConfig('po4ao', {}),
      experimentConfig('pclb', {}),
    ].map(({ supervision }) => supervision.enabled),
  ).toEqual([true, false, false, true]);
});

it('keeps the default limit and noise the same in nm on a mirror with another unit, unless they are given', () => {
  const { policy, bootstrap } = loadConfig({ set: ['mirror.unitNm=5000', 'bootstrap.policyNoise=[0,0.01]'] });
  expect([policy.actionLimit, bootstrap.expertNoise, bootstrap.policyNoise]).toEqual([0.04, [0, 0.008], [0, 0.01]]);
  expect(loadConfig({ set: ['mirror.unitNm=2000', 'simulator.sensor.kind=zernike'] }).policy.actionLimit).toBe(0.02);
});
