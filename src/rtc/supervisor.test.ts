import { expect, it } from 'vitest';
import { Random } from '../compute/index.js';
import type { LoopRecord } from './records.js';
import { supervisionSettings } from './settings.js';
import { Supervisor, type Verdict } from './supervisor.js';
import { bench, CELLS } from '../../tests/support/tiny.js';

const HEALTHY = { residual: 0.05, diffractedLight: 0.3, saturated: 0, correction: new Float32Array(CELLS) };

function firstVerdict(
  supervisor: Supervisor,
  frames: number,
  signs: Partial<LoopRecord> = {},
): (Verdict & { after: number }) | undefined {
  for (let after = 1; after <= frames; after++) {
    const verdict = supervisor.judge({ ...HEALTHY, ...signs } as LoopRecord);
    if (verdict) return { ...verdict, after };
  }
  return undefined;
}

function inLock(): Supervisor {
  const supervisor = new Supervisor(supervisionSettings.parse({}), bench.mirror);
  expect(firstVerdict(supervisor, 1000)).toBeUndefined();
  return supervisor;
}

it.each([
  ['keeps a policy that is as good', {}, 'kept', 150],
  ['rolls back a somewhat worse one at the end of its trial', { residual: 0.07 }, 'rolledBack', 150],
  ['rolls back a much worse one at once', { residual: 0.2 }, 'rolledBack', 5],
  [
    'rolls back one that blurs the star while the sensor reads smaller',
    { residual: 0.02, diffractedLight: 0.05 },
    'rolledBack',
    12,
  ],
])('%s', (_, signs, kind, after) => {
  const supervisor = inLock();
  supervisor.beginTrial();
  expect(firstVerdict(supervisor, 1000, signs)).toMatchObject({ kind, after });
});

it('goes by the residual alone where there is only noise outside the pupil images', () => {
  const supervisor = new Supervisor(supervisionSettings.parse({}), bench.mirror);
  expect(firstVerdict(supervisor, 1000, { diffractedLight: 3e-5 })).toBeUndefined();
  supervisor.beginTrial();
  expect(firstVerdict(supervisor, 1000, { diffractedLight: 1e-6 })).toMatchObject({ kind: 'kept' });
  supervisor.beginTrial(false);
  expect(firstVerdict(supervisor, 1000, { diffractedLight: 1e-6, residual: 0.1 })).toMatchObject({
    kind: 'rolledBack',
  });
});

const cliff = Float32Array.from({ length: CELLS }, (_, cell) => (cell === 38 ? 5 : 0));

const terraces = cliff.map((_, cell) => 3 * Math.floor((cell % 9) / 2) - 6);

it.each([
  ['residual grew', { residual: 0.5 }],
  ['core fell', { diffractedLight: 0.01 }],
  ['end of their stroke', { saturated: 20 }],
  ['holds a step', { correction: cliff }],
  ['step of', { correction: terraces }],
])('says that lock is lost, with "%s"', (reason, signs) => {
  expect(firstVerdict(inLock(), 100, signs)).toMatchObject({
    kind: 'lostLock',
    reason: expect.stringContaining(reason),
  });
});

it('waits twice as long each time that lock is lost at once again', () => {
  const supervisor = inLock();
  const waits = [0, 1, 2, 3].map(() => {
    supervisor.restart();
    return firstVerdict(supervisor, 1000, { saturated: 20 })?.after;
  });
  expect(waits).toEqual([61, 121, 241, 481]);
});

it('takes steps that are large everywhere for turbulence', () => {
  const random = new Random(1);
  expect(firstVerdict(inLock(), 200, { correction: random.normals(CELLS, 1.5) })).toBeUndefined();
});
