import { expect, inject } from 'vitest';
import {
  type Arrays,
  Engine,
  type EngineName,
  mapValues,
  type Program,
  Random,
  runEagerly,
  sizeOf,
} from '../../src/compute/index.js';

type Numbers = Float32Array | number[];

export const sum = (values: Numbers): number => [...values].reduce((total, value) => total + value, 0);
export const norm = (values: Numbers): number => Math.sqrt(sum([...values].map((value) => value * value)));
export const difference = (a: Numbers, b: Numbers): number[] => [...a].map((value, index) => value - b[index]);
export const relativeError = (actual: Numbers, expected: Numbers): number =>
  norm(difference(actual, expected)) / norm(expected);

export async function runOnce<In extends string, Out extends string>(
  program: Program<In, Out>,
  inputs: Arrays<In>,
  name: EngineName = 'cpu',
): Promise<Arrays<Out>> {
  const executable = await new Engine({ name, threads: 1 }).compile(program);
  return executable.run(inputs).finally(() => executable.release());
}

/** On every engine that works here, and on random inputs, except those given. */
export async function expectEqualToEager<In extends string, Out extends string>(
  program: Program<In, Out>,
  given: Partial<Arrays<In>> = {},
  limits: Partial<Record<EngineName, number>> = {},
): Promise<void> {
  const random = new Random(1);
  const inputs = mapValues(program.inputs, (shape, name) => given[name] ?? random.normals(sizeOf(shape), 0.1));
  const eager = Object.entries<Float32Array>(runEagerly(program, inputs));
  for (const engine of inject('engines')) {
    const recorded = await runOnce(program, inputs, engine);
    for (const [name, expected] of eager)
      expect(relativeError(recorded[name as Out], expected), `${name} on ${engine}`).toBeLessThan(
        limits[engine] ?? 1e-4,
      );
  }
}
