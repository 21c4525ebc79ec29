// Whole runs on each engine that works here, and the errors of those that do not.
import * as tf from '@tensorflow/tfjs';
import { expect, inject, it } from 'vitest';
import { Engine, ENGINES, mapValues, sizeOf } from '../src/compute/index.js';
import type { RunResult } from '../src/experiments/index.js';
import { policyGradient } from '../src/learning/losses.js';
import { preparedStore } from './support/folders.js';
import { pclb, pclbJson, TINY } from './support/pclb.js';
import { smallAgent, task } from './support/tiny.js';

const working = inject('engines');
const run = (engine: string, ...users: string[]): string[] => {
  const set = [
    'training.episodeFrames=100',
    'training.dynamicsSteps=2',
    'training.policySteps=1',
    ...users.map((user) => `${user}.engine.name=${engine}`),
  ];
  return [
    'run',
    '--config',
    TINY,
    '--data',
    preparedStore(),
    '--episodes',
    '2',
    '--r0',
    '0.15',
    ...set.flatMap((setting) => ['--set', setting]),
  ];
};

it.each(working.filter((name) => name !== 'cpu'))(
  'runs loop, trainer and simulator on %s as on the cpu',
  async (engine) => {
    const [reference, result] = [
      await pclbJson<RunResult>(...run('cpu')),
      await pclbJson<RunResult>(...run(engine, 'loop', 'training', 'simulator')),
    ];
    expect(result.strehl).toBeCloseTo(reference.strehl, 2);
    expect(result.learning!.swaps + result.learning!.refusals).toBeGreaterThan(0);
  },
  600_000,
);

it.each(ENGINES.filter((name) => !working.includes(name)))(
  'does not fall back from %s, and says what it needs',
  async (engine) => {
    const { code, stderr } = await pclb(...run(engine, 'loop'));
    expect([code, stderr]).toEqual([
      1,
      expect.stringMatching(new RegExp(`the ${engine} engine cannot start: .+; it needs`)),
    ]);
  },
);

it.runIf(working.includes('tensorflow'))('leaks no tensors on tensorflow', async () => {
  const program = policyGradient(smallAgent().description, task);
  const before = tf.memory().numTensors;
  const executable = await new Engine({ name: 'tensorflow', threads: 1 }).compile(program);
  const loaded = tf.memory().numTensors;
  for (let step = 0; step < 5; step++)
    await executable.run(mapValues(program.inputs, (shape) => new Float32Array(sizeOf(shape))));
  expect([loaded > before, tf.memory().numTensors]).toEqual([true, loaded]);
  await executable.release();
  expect([tf.memory().numTensors, tf.backend().numDataIds()]).toEqual([before, 0]);
});
