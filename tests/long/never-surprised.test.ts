// Random calls, faults and restarts against a mirror that records all that it takes.
// PCLB_SEED and PCLB_RUNS choose other sequences, and more of them.
import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { brokenLimit } from '../support/broken-limit.js';
import { expectTrueStatus, LIMITS, Night, STEPS } from '../support/night.js';
import { closeOn } from '../support/recording-mirror.js';

const RUNS = Number(process.env.PCLB_RUNS ?? 3);

const names = [...Object.keys(STEPS), 'recover', 'recover', 'recover', 'fault', 'fault', 'open'];
const sequence = fc.array(fc.tuple(fc.constantFrom(...names), fc.nat(9999)), { minLength: 25, maxLength: 25 });

it('sends only safe commands, ends at the flat, and tells the truth', { timeout: RUNS * 200_000 }, async () => {
  await fc.assert(
    fc.asyncProperty(fc.subarray(LIMITS), sequence, async (limits, steps) => {
      const night = new Night(limits);
      await night.start();
      await closeOn(night.bench.client);
      for (const [index, [name, seed]] of [...steps, ['recover', 0] as const, ['open', 0] as const].entries()) {
        await STEPS[name](night, seed)
          .then(() => expectTrueStatus(night))
          .catch((cause) =>
            Promise.reject(new Error(`step ${index}, ${name}: ${JSON.stringify(night.status)}`, { cause })),
          );
      }
      await night.bench.stop();
      const [{ commands }, { mirror }] = [night.mirror, night.bench.system.bench];
      const broken = commands.slice(1).flatMap((command, last) => brokenLimit(command, commands[last], mirror) ?? []);
      expect([broken, night.isFlat]).toEqual([[], true]);
    }),
    // Real time does not repeat itself, so a failure is not shrunk.
    { numRuns: RUNS, seed: Number(process.env.PCLB_SEED ?? 1), endOnFailure: true, unbiased: true },
  );
});
