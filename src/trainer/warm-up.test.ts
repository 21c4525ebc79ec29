import { expect, it } from 'vitest';
import { bench, task } from '../../tests/support/tiny.js';
import { Engine, Random } from '../compute/index.js';
import { initialWeights } from '../learning/index.js';
import { WarmUp } from './warm-up.js';

it('says why it cannot learn when every frame was missed', async () => {
  const description = { inputPlanes: 5, filters: 4, scale: 1 };
  const learned = { plan: description, start: { description, weights: initialWeights(description, new Random(1)) } };
  const warmUp = new WarmUp({
    bench,
    task,
    engine: new Engine(),
    random: new Random(1),
    capacity: 9,
    learned,
  } as never);
  await expect(Promise.try(() => warmUp.fitReconstructor(1e-3))).rejects.toThrow('the loop missed too many frames');
});
