import { expect, it, onTestFinished } from 'vitest';
import { ERROR_CODES } from '../protocol/index.js';
import { codeOf } from './failures.js';
import { startSystem } from '../../tests/support/tiny.js';

it("blames the user for a worker's failed check, but not for JavaScript's own RangeError", async () => {
  const numerics = startSystem().workers.startNumerics();
  onTestFinished(() => numerics.stop());
  const codeOfFailure = (work: Promise<unknown>): Promise<unknown> => work.catch(codeOf);
  expect(await codeOfFailure(numerics.call.invertInteraction([new Float32Array(3)], 100))).toBe(
    ERROR_CODES.invalidParams,
  );
  const ragged = [new Float32Array(3), new Float32Array(2)];
  await expect(numerics.call.invertInteraction(ragged, 100)).rejects.toBeInstanceOf(RangeError);
  expect(await codeOfFailure(numerics.call.invertInteraction(ragged, 100))).toBe(ERROR_CODES.internal);
});
