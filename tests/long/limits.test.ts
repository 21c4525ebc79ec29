// A mirror with limits beside its stroke, from its calibration to its closed loop.
import { expect, it } from 'vitest';
import { dot, mixRows, norm, Random, rowsOf } from '../../src/compute/index.js';
import { coefficientsOf, commandOf } from '../../src/optics/index.js';
import { serveBench, UNTRAINED, WAITING } from '../support/bench.js';
import { emptyFolder } from '../support/folders.js';

const INTEGRATOR = [WAITING, UNTRAINED, 'loop.controller=integrator', 'reconstructor.kind=linear'];

it.each(['mirror.maxFrameStep=0.02', 'mirror.maxNeighbourStep=0.03', 'mirror.maxTotalStroke=0.4'])(
  'measures the same matrix and delay under %s, which would cut its pokes',
  async (limit) => {
    const [free, limited] = await Promise.all(
      [[], [limit]].map(async (limits) => {
        const bench = await serveBench([...INTEGRATOR, ...limits], emptyFolder());
        await bench.call('calibration.run');
        return bench.system.calibration!.bundle;
      }),
    );
    // The modes themselves may differ, so it is the response to one shape that is compared.
    const shape = commandOf(free.modes!, new Random(1).normals(20));
    const [wanted, measured] = [free, limited].map(({ interaction, modes, reference }) =>
      mixRows(rowsOf(interaction!, reference!.length), coefficientsOf(modes!, shape)),
    );
    expect(dot(measured, wanted) / norm(wanted) ** 2).toBeCloseTo(1, 1);
    expect(dot(measured, wanted) / norm(wanted) / norm(measured)).toBeGreaterThan(0.98);
    expect(limited.delayFrames).toBeCloseTo(2, 1);
  },
);

it('refuses a flat or an offset beyond them, by name', async () => {
  const bench = await serveBench([WAITING, 'mirror.maxNeighbourStep=0.5', 'mirror.maxTotalStroke=20']);
  const shaping = (channel: 'flat' | 'offset', valueOf: (cell: number) => number): Promise<unknown> =>
    bench.call('mirror.shape', { channel, command: Array.from({ length: 81 }, (_, cell) => valueOf(cell)) });
  await expect(shaping('flat', (cell) => Number(cell === 40))).rejects.toThrow(
    'differ by 1.00, over mirror.maxNeighbourStep',
  );
  await shaping('flat', () => 0.2);
  await expect(shaping('offset', () => 0.1)).rejects.toThrow('add up to 20.7, over mirror.maxTotalStroke');
});
