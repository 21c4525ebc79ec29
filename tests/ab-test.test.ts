// A/B tests on a served bench.
import { expect, it, vi } from 'vitest';
import { serveBench, UNTRAINED } from './support/bench.js';
import { proportional } from './support/models.js';

it('decides by the light, and not by the residual that the reconstructor reads', async () => {
  const bench = await serveBench([UNTRAINED, 'simulator.sky.r0M=10', 'loop.controller=integrator']);
  const { id } = await bench.client.upload('policies', proportional(0));
  const race = () => bench.call('ab.run', { a: 'integrator', b: id, rounds: 3, frames: 50 });

  // The integrator nulls what only the sensor sees, and so puts it on the star.
  await bench.call('config.set', { path: 'simulator.errors.sensorNm', value: [0, 0, 0, 100] });
  const { a, b, verdict } = await race();
  expect(a.residualNm).toBeLessThan(b.residualNm / 2);
  expect(verdict).toMatchObject({
    better: 'b',
    measure: 'strehl',
    difference: expect.closeTo(a.strehl! - b.strehl!, 9),
  });
  // By Maréchal, 100 nm at 1650 nm cost 0.135.
  expect(verdict.difference).toBeCloseTo(-0.135, 1);

  vi.spyOn(bench.system.science, 'strehl').mockReturnValue(undefined);
  await bench.call('config.set', { path: 'simulator.errors.sensorNm', value: [] });
  await bench.call('config.set', { path: 'simulator.errors.telescopeNm', value: [0, 0, 0, 100] });
  expect((await race()).verdict).toMatchObject({ better: 'a', measure: 'diffractedLight' });
});
